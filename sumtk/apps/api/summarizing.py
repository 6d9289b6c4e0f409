"""`sumtk.summarize`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from sumtk.apps.api.calling import public_call
from sumtk.summarizing import Summarizer
from sumtk.summarizing.briefs.brief import Brief


def summarize(source: str | Path | Sequence[str | Path], words: int | None = None, focus: str | None = None) -> Brief:
    """A checked brief, as `sumtk summarize` writes it. `Summarizer.brief` does the same with any model.

    A string is a text, and a `Path` a document or a folder. Several documents give one digest.
    """
    with public_call():
        return _default().brief(source, words, focus)


@cache
def _default() -> Summarizer:
    """So that calls in a loop load the models once."""
    return Summarizer.default()
