"""What a key means when a stored model, export or run lacks it, whatever its default has become since.

Never change a value. A new option needs an entry: the value that gives what sumtk did before it had the option.
"""

from collections.abc import Mapping
from typing import Any

from sumtk.core.options import fields
from sumtk.models.search_options import SearchOptions

# Of architectures, criteria and train. They are stored in full, so only those that a release lacked are here.
OPTIONS: dict[str, Any] = {
    "source_convolution": False,
    "decoder_init": "bert",
    "search_defaults": "paper",
    "cuda_graphs": False,
}
# A search is stored only in part, so every option that shapes a model's summaries is here.
SEARCH: dict[str, Any] = {
    "beam": 5,
    "lenpen": 1.0,
    "lenpen_offset": 0.0,
    "no_repeat_ngram_size": 0,
    "shortlist": 0,
    "extractive_weights": (),
    "sampling": False,
    "temperature": 1.0,
    "sampling_topk": 0,
    "sampling_topp": 1.0,
    "early_stopping": False,
    "unkpen": 0.0,
}


def changed_search_defaults() -> dict[str, Any]:
    """Today's defaults, where a missing key would mean something else. A new model has to store these."""
    today = fields(SearchOptions)
    return {name: today[name].default for name in SEARCH if today[name].default != SEARCH[name]}


def stored_search(stored: Mapping[str, Any]) -> dict[str, Any]:
    """`stored`, with the keys that it lacks and that today's defaults would get wrong."""
    return {name: SEARCH[name] for name in changed_search_defaults()} | dict(stored)
