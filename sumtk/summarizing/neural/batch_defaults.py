"""Batches that suit a model. A search holds keys and values for each token that it reads or writes, in every layer."""

from collections.abc import Mapping
from typing import Any

from sumtk.summarizing.options import GenerateOptions

# In numbers of 4 bytes. The second is for summaries that are all as long as the search allows, which few are.
_FOR_SOURCES = 104_000_000
_FOR_SUMMARIES = 160_000_000


def batch_defaults(numbers_per_token: int, search: Mapping[str, Any]) -> dict[str, int]:
    """Those limits on a batch that must be lower than the usual ones, for a model with these defaults of `search`."""
    if not numbers_per_token:
        return {}
    usual = GenerateOptions()
    written = search.get("beam", usual.beam) * search.get("max_len", usual.max_len)
    limits = {
        "max_tokens": _FOR_SOURCES // numbers_per_token,
        "batch_size": _FOR_SUMMARIES // (numbers_per_token * written),
    }
    return {name: max(1, limit) for name, limit in limits.items() if limit < getattr(usual, name)}
