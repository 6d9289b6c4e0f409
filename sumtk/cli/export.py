import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from sumtk.checkpoint import Checkpoint
from sumtk.exporting.huggingface import export
from sumtk.files import require_new

log = logging.getLogger("sumtk")


def command(
    to: Annotated[Literal["huggingface"], typer.Option(help="huggingface: a folder for transformers, of t5 or bart.")],
    output: Annotated[Path, typer.Option(help="The folder to write.")],
    model: Annotated[Path, typer.Argument(help="A model's or a run's folder.")] = Path("checkpoints"),
) -> None:
    """Write a trained model in another tool's format."""
    require_new(output)
    checkpoint = Checkpoint.load(model)
    exported = export(checkpoint, output)
    if not checkpoint.pipeline.verbatim:
        log.warning(
            "The model learnt from tokenized, lowercased or masked text. Give the export its input in that form."
        )
    log.info("Wrote %s. In transformers, give it each text inside the prompt %r.", output, exported.text.prompt)
