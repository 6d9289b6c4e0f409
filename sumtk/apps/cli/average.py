"""`sumtk average`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from sumtk.apps.cli.common.flags import UserDir
from sumtk.core.errors import SumtkError
from sumtk.core.files import require_new
from sumtk.core.registry import import_user_dir
from sumtk.training.average import average
from sumtk.training.folder import RunFolder


def command(
    models: Annotated[
        list[Path] | None,
        typer.Argument(help="Model folders, or the folder of one run with --keep-last.", show_default="checkpoints"),
    ] = None,
    output: Annotated[Path, typer.Option(help="Where to write the new model.")] = Path("averaged"),
    user_dir: UserDir = None,
) -> None:
    """Average the weights of several models of one run."""
    require_new(output)
    if user_dir:
        import_user_dir(user_dir)
    paths = models or [Path("checkpoints")]
    if len(paths) == 1:
        paths = RunFolder(paths[0]).kept()
    if len(paths) < 2:
        raise SumtkError(
            "Averaging needs two models or more. Name them, or name a run that was trained with --keep-last."
        )
    average(paths).save(output)
    logging.getLogger("sumtk").info("Wrote %s, the mean of %d models.", output, len(paths))
