"""`sumtk binarize`."""

from pathlib import Path
from typing import Annotated

import typer

from sumtk.apps.api.binarizing import binarize


def command(
    text_dir: Annotated[Path, typer.Argument(help="The folder that preprocess wrote.")] = Path("text"),
    destdir: Annotated[Path, typer.Option(help="Where to write the corpus.")] = Path("data-bin"),
) -> None:
    """Turn a text folder into a memory-mapped corpus, which serves every architecture and vocabulary size."""
    binarize(text_dir, destdir)
