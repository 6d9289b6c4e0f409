"""Abstractive summarization. The public names are those in `__all__` and in docs/generation.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sumtk.errors import SumtkError

if TYPE_CHECKING:
    from sumtk.scoring import score
    from sumtk.summarizer import Summarizer

__version__ = "0.1.0"
__all__ = ["Summarizer", "SumtkError", "score"]

# Loaded on first use, so that `sumtk --help` and scoring never wait for torch.
_HOMES = {"Summarizer": "sumtk.summarizer", "score": "sumtk.scoring"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sumtk' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
