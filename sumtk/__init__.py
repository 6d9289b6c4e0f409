"""Abstractive summarization. The public names are those in `__all__` and in docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sumtk.core.errors import SumtkError

if TYPE_CHECKING:
    from sumtk.apps.api.binarizing import binarize
    from sumtk.apps.api.checking import check
    from sumtk.apps.api.preprocessing import preprocess
    from sumtk.apps.api.summarizing import summarize
    from sumtk.apps.api.training import train
    from sumtk.scoring import score
    from sumtk.summarizing import Summarizer

__version__ = "0.3.0"
__all__ = ["Summarizer", "SumtkError", "binarize", "check", "preprocess", "score", "summarize", "train"]

# Loaded on first use, so that `sumtk --help` and scoring never wait for torch.
_HOMES = {
    "Summarizer": "sumtk.summarizing",
    "binarize": "sumtk.apps.api.binarizing",
    "check": "sumtk.apps.api.checking",
    "preprocess": "sumtk.apps.api.preprocessing",
    "score": "sumtk.scoring",
    "summarize": "sumtk.apps.api.summarizing",
    "train": "sumtk.apps.api.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sumtk' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    """So that a notebook completes the names that are not loaded yet."""
    return sorted({*globals(), *_HOMES})
