"""`sumtk.binarize`."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sumtk.apps.api.calling import Data, PathLike, as_given, as_path, public_call
from sumtk.data.binarize import binarize as write_corpus


def binarize(text_dir: Data = "text", destdir: PathLike = "data-bin", **options: Any) -> Path:
    """Turn a text folder into a memory-mapped corpus, and return the corpus's folder.

    In place of the text folder it takes a list of (text, summary), which it preprocesses with `min_count=1`.
    """
    as_given("binarize", options, known=())
    destination = as_path(destdir, "destdir")
    with public_call():
        if isinstance(text_dir, str | os.PathLike):
            write_corpus(Path(text_dir), destination)
        else:
            binarize_pairs(text_dir, destination, like=None)
    return destination


def binarize_pairs(pairs: Data, destination: Path, like: Path | None) -> None:
    """Every word is kept, since a model cuts its own vocabulary and may learn to copy the rest."""
    from sumtk.apps.api.preprocessing import preprocess

    with TemporaryDirectory(prefix="sumtk-") as folder:
        text = preprocess(pairs, destdir=Path(folder, "text"), like=like, min_count=None if like else 1)
        write_corpus(text, destination)
