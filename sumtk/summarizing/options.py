"""The options of `generate`, and how a user's meet a model's defaults."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sumtk.core.errors import SumtkError
from sumtk.core.options import build, fields, option
from sumtk.models.search_options import SearchOptions

_USUAL_HYPOTHESES = 16  # for each input. With more, a batch takes fewer inputs, so that its memory stays the same


@dataclass(frozen=True)
class GenerateOptions(SearchOptions):
    replace_unk: bool = option(False, "Replace UNK by the most attended input word. Finished text always has this.")
    bare: bool = option(False, "Give the model's own tokens, with UNK and masked digits, instead of finished text.")
    max_source_len: int = option(400, "Most tokens that the model reads at a time.", min=1)
    long: Literal["whole", "chunks", "cut"] | None = option(
        None,
        "For a longer input: one summary of the whole, one of each piece, or one of its start. "
        "whole for documents and published models, and otherwise cut.",
    )
    max_words: int | None = option(None, "Most words in the finished summary, counted between spaces.", min=1)
    max_chars: int | None = option(None, "Most characters in the finished summary, spaces included.", min=1)
    sentences: int | None = option(
        None, "With --baseline: most sentences. By default 3, or as many as fit --max-words or --max-chars.", min=1
    )
    batch_size: int = option(
        32, "Most inputs in a batch. With 1, each line is answered before the next is read.", min=1
    )
    max_tokens: int = option(8192, "Most source tokens in a batch, padding included.", min=1)
    allow_new_numbers: bool = option(False, "Let t5 and bart write amounts that the input does not have.")
    allow_new_names: bool = option(
        False, "Take a pretrained model's best summary even if the input lacks a name in it."
    )
    check: bool = option(False, "Take the best candidate whose sentences all pass the checker, or else the nearest.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.long == "chunks" and self.nbest > 1:
            raise SumtkError("--long chunks gives one summary for each input. Leave out --nbest.")

    @property
    def reads_whole(self) -> bool:
        return self.long in ("whole", "chunks")

    def batch_limits(self) -> tuple[int, int]:
        """The most inputs in a batch, and the most source tokens."""
        hypotheses = max(_USUAL_HYPOTHESES, self.nbest if self.sampling else self.beam)
        share = _USUAL_HYPOTHESES / hypotheses
        return max(1, int(self.batch_size * share)), max(1, int(self.max_tokens * share))


def over_defaults(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> GenerateOptions:
    """`given` over a model's `defaults`, which give way where they would contradict it."""
    checked = {name: fields(GenerateOptions)[name].check(value) for name, value in given.items()}
    values = {name: field.default for name, field in fields(GenerateOptions).items()} | dict(defaults)
    if "max_len" in checked:
        values["min_len"] = min(values["min_len"], checked["max_len"])
    if "min_len" in checked:
        if 1 < checked["min_len"] == values["min_len"]:  # the model's own minimum is asked for, so must not give way
            values["shorten"] = False
        values["max_len"] = max(values["max_len"], checked["min_len"])
    if "beam" in checked:
        values["sampling"] = False
    elif checked.get("nbest", 1) > values["beam"] and not checked.get("sampling", values["sampling"]):
        values["beam"] = checked["nbest"]
        logging.getLogger("sumtk").warning(
            "The beam is widened to %d for --nbest, which may change the first result.", values["beam"]
        )
    return build(GenerateOptions, values | checked, given)
