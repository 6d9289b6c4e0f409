"""What a key means when a stored model, export or run lacks it, whatever its default has become since.

Never change a value. A new option needs an entry: the value that gives what sumtk did before it had the option.
Those of the search stand beside their options, in `IF_ABSENT`.
"""

from collections.abc import Mapping
from typing import Any

from sumtk.core.options import fields
from sumtk.models.search_options import IF_ABSENT, SearchOptions

# Of architectures, criteria and train. They are stored in full, so only those that a release lacked are here.
OPTIONS: dict[str, Any] = {
    "source_convolution": False,
    "decoder_init": "bert",
    "search_defaults": "paper",
    "cuda_graphs": False,
    "short_source_len": None,
    "short_source_share": 0.5,
}


def changed_search_defaults() -> dict[str, Any]:
    """Today's defaults, where a missing key would mean something else. A new model has to store these."""
    today = fields(SearchOptions)
    return {name: today[name].default for name in IF_ABSENT if today[name].default != IF_ABSENT[name]}


def stored_search(stored: Mapping[str, Any]) -> dict[str, Any]:
    """`stored`, with the keys that it lacks and that today's defaults would get wrong."""
    return {name: IF_ABSENT[name] for name in changed_search_defaults()} | dict(stored)
