"""The names that plug-ins and outside models may rely on. docs/extending.md describes them."""

# ruff: noqa: F403, F405
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES, ATTENTION, CRITERIA, READERS
from sumtk.documents.document import Place
from sumtk.documents.file import File
from sumtk.documents.paragraphs import Paragraph

if TYPE_CHECKING:
    from sumtk.apps.api.extending import *

__all__ = [
    "ARCHITECTURES", "ATTENTION", "BOS", "CRITERIA", "EOS", "FIRST_WORD", "GRU", "LSTM", "PAD", "READERS", "UNK",
    "Attention", "AttentionOptions", "Batch", "CopyOptions", "Criterion", "Embedding", "Encoder", "File", "Memory",
    "Model", "ModelOptions", "Output", "Paragraph", "Place", "PointerCore", "PointerHead", "SearchOptions", "Step",
    "Term", "Vocabulary", "make_head", "option", "search", "unroll",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """The rest are loaded on first use, so that a plug-in that only adds a reader does not import torch."""
    if name not in __all__:
        raise AttributeError(f"module 'sumtk.plugin' has no attribute {name!r}")
    return getattr(import_module("sumtk.apps.api.extending"), name)
