"""`sumtk export`."""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sumtk.apps.cli.common.flags import with_flags
from sumtk.apps.cli.common.model_flags import MODEL
from sumtk.core.errors import SumtkError
from sumtk.core.files import require_new
from sumtk.core.registry import import_user_dir
from sumtk.engines.onnx.export import writing
from sumtk.engines.onnx.export.published import write_published
from sumtk.models.checkpoint import Checkpoint
from sumtk.models.pretrained import to_transformers
from sumtk.models.pretrained.published import Published
from sumtk.summarizing.choice import ModelChoice
from sumtk.summarizing.neural.loading import search_defaults

log = logging.getLogger("sumtk")


@with_flags(("Choosing a model", [MODEL[name] for name in ("pretrained", "prompt", "revision", "user_dir")]))
def command(
    given: dict[str, Any],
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
) -> None:
    """Write a trained model in another tool's format."""
    choice = ModelChoice.of([model] if model else [], **given)
    if to == "huggingface" and (precision != "float32" or choice.pretrained is not None):
        raise SumtkError("--precision and --pretrained are for --to onnx.")
    require_new(output)
    if choice.user_dir:
        import_user_dir(choice.user_dir)

    if choice.pretrained is not None:
        published = Published.fetch(choice.pretrained, choice.revision)
        with writing.new_folder(output) as folder:
            write_published(published, choice.prompt, precision, folder)
    else:
        checkpoint = Checkpoint.load(Path(choice.folders[0]))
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
