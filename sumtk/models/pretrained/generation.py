"""The settings of search, between transformers' names and sumtk's.

transformers counts the tokens that the decoder starts with, its `prefix`, in every length. sumtk does not.
"""

import logging
from dataclasses import dataclass, replace
from typing import Any

from sumtk.core.options import option
from sumtk.models.pretrained.published import Published
from sumtk.models.pretrained.segmenter import WholeTextSegmenter

# Settings that sumtk's search does not have, with the values at which they do nothing.
_NOT_FOLLOWED = {
    "repetition_penalty": 1,
    "encoder_no_repeat_ngram_size": 0,
    "num_beam_groups": 1,
    "typical_p": 1,
    "bad_words_ids": [],
    "suppress_tokens": [],
}
# T5 and Flan-T5 were published with no settings, and their greedy search loops.
_FOR_T5 = {"num_beams": 4, "no_repeat_ngram_size": 3, "early_stopping": True}


@dataclass(frozen=True)
class _Settings:
    """With the meaning that transformers gives to a setting that is left out, but for the length."""

    num_beams: int = option(1, "", min=1)
    length_penalty: float = 1.0
    no_repeat_ngram_size: int = option(0, "", min=0)
    min_length: int = 0
    min_new_tokens: int | None = None
    max_length: int | None = None
    max_new_tokens: int | None = None
    do_sample: bool = False
    temperature: float = 1.0
    top_k: int = 50
    top_p: float = 1.0


def search_defaults(published: Published, prefix: int) -> dict[str, Any]:
    """By the names of generate's options."""
    if published.family == "t5" and published.generation.get("num_beams") is None:
        stated = {name: value for name, value in published.generation.items() if value is not None}
        published = replace(published, generation=_FOR_T5 | stated)
    settings = published.read_generation(_Settings)
    forced = prefix - 1  # BART's forced start of text counts as a new token
    defaults: dict[str, Any] = {
        "beam": settings.num_beams,
        "lenpen": settings.length_penalty,
        "lenpen_offset": forced,
        "no_repeat_ngram_size": settings.no_repeat_ngram_size,
        "early_stopping": published.generation.get("early_stopping") is True,
    }
    if settings.do_sample:
        defaults["sampling"] = True
        defaults["temperature"] = settings.temperature
        defaults["sampling_topk"] = settings.top_k
        defaults["sampling_topp"] = settings.top_p

    shortest = settings.min_length - prefix if settings.min_new_tokens is None else settings.min_new_tokens - forced
    defaults["min_len"] = max(1, shortest)
    longest = settings.max_length if settings.max_new_tokens is None else settings.max_new_tokens + 1
    if longest is None:
        defaults["max_len"] = max(100, defaults["min_len"])
    else:
        if published.generation.get("forced_eos_token_id") is not None:
            longest -= 1
        defaults["max_len"] = max(1, longest - prefix)
        defaults["min_len"] = min(defaults["min_len"], defaults["max_len"])

    for name, idle in _NOT_FOLLOWED.items():
        if published.generation.get(name) not in (None, idle):
            logging.getLogger("sumtk").warning("The model's generation setting %s is not followed.", name)
    return defaults


def published_search(text: WholeTextSegmenter, source_len: int) -> dict[str, Any]:
    """The defaults of generate for a model as published."""
    defaults = search_defaults(text.published, len(text.controls.decoder_prefix))
    if longest := text.longest_target:
        defaults["max_len"] = min(defaults["max_len"], longest)
        defaults["min_len"] = min(defaults["min_len"], longest)
    return defaults | {"max_source_len": source_len, "shorten": True, "block_repeats": True}


def for_transformers(search: dict[str, Any], prefix: int) -> dict[str, Any]:
    """A stored model's search defaults, as a generation_config.json has them."""
    settings = {
        "num_beams": search["beam"],
        "no_repeat_ngram_size": search["no_repeat_ngram_size"],
        "min_length": search["min_len"] + prefix,
        "max_length": search["max_len"] + prefix,
    }
    if search["beam"] > 1:
        settings["length_penalty"] = search["lenpen"]
        settings["early_stopping"] = search["early_stopping"]
    return settings
