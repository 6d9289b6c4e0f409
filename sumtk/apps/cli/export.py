"""`sumtk export`."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from sumtk.apps.cli.common.flags import UserDir
from sumtk.core.errors import SumtkError
from sumtk.core.files import require_new
from sumtk.core.registry import ARCHITECTURES, import_user_dir
from sumtk.engines.onnx.export import writing
from sumtk.models.checkpoint import Checkpoint
from sumtk.models.pretrained import to_transformers
from sumtk.models.pretrained.published import Published
from sumtk.summarizing.loading import search_defaults

log = logging.getLogger("sumtk")


def command(
    to: Annotated[
        Literal["huggingface", "onnx"],
        typer.Option(
            help="onnx: a folder that generate runs without torch. huggingface: t5 or bart, for transformers."
        ),
    ],
    output: Annotated[Path, typer.Option(help="The folder to write.")],
    model: Annotated[
        Path | None, typer.Argument(help="A model's or a run's folder.", show_default="checkpoints")
    ] = None,
    precision: Annotated[
        Literal["float32", "int8"], typer.Option(help="With --to onnx: int8 is smaller and faster.")
    ] = "float32",
    pretrained: Annotated[
        str | None, typer.Option(help="With --to onnx: export a T5 or BART model as published, by name or folder.")
    ] = None,
    prompt: Annotated[
        str | None, typer.Option(help="With --pretrained: what the model reads, with {text} for each input.")
    ] = None,
    revision: Annotated[str | None, typer.Option(help="With --pretrained: a branch, tag or commit on the hub.")] = None,
    user_dir: UserDir = None,
) -> None:
    """Write a trained model in another tool's format."""
    if to == "huggingface" and (precision != "float32" or pretrained is not None):
        raise SumtkError("--precision and --pretrained are for --to onnx.")
    if pretrained is None and (prompt is not None or revision is not None):
        raise SumtkError("--prompt and --revision have no effect without --pretrained. A trained model has its own.")
    if pretrained is not None and model is not None:
        raise SumtkError(f"Give a model's folder ({model}) or --pretrained, not both.")
    require_new(output)
    if user_dir:
        import_user_dir(user_dir)

    if pretrained is not None:
        published = Published.fetch(pretrained, revision)
        network = ARCHITECTURES.built_in(published.family).as_published(published, prompt)
        writing.export(published.family, network, network.text.pipeline, network.published_search(), precision, output)
    else:
        checkpoint = Checkpoint.load(model or Path("checkpoints"))
        if to == "huggingface":
            _for_transformers(checkpoint, output)
            return
        search = search_defaults(checkpoint)
        writing.export(checkpoint.arch, checkpoint.model, checkpoint.pipeline, search, precision, output)
    log.info("Wrote %s, in %s. Give that folder to generate, serve or Summarizer.load.", output, precision)


def _for_transformers(checkpoint: Checkpoint, output: Path) -> None:
    exported = to_transformers.export(checkpoint, output)
    if not checkpoint.pipeline.verbatim:
        log.warning(
            "The model learnt from tokenized, lowercased or masked text. Give the export its input in that form."
        )
    log.info("Wrote %s. In transformers, give it each text inside the prompt %r.", output, exported.text.prompt)
