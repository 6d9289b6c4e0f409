"""The settings of a ROUGE score, and the named sets of them that papers use."""

import dataclasses
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal

from sumtk.core.errors import SumtkError
from sumtk.core.options import build, fields, option


@dataclasses.dataclass(frozen=True)
class RougeSettings:
    tokens: Literal["ascii", "characters", "unicode"] = option(
        "ascii", "Runs of a-z and 0-9 as in the Perl script, single characters, or words of any script."
    )
    stem: bool = option(
        True,
        "Stem English words as the Perl script does.",
        needs=("tokens that are words", lambda settings: settings.tokens != "characters" or not settings.stem),
    )
    wordnet: bool = option(
        False,
        "Look irregular forms (went, children) up in WordNet before stemming.",
        needs=("--stem", lambda settings: settings.stem or not settings.wordnet),
    )
    byte_limit: int = option(0, "Cut summaries and references at this many bytes; 0 is no limit.", min=0)
    word_limit: int = option(0, "Cut summaries and references at this many words; 0 is no limit.", min=0)
    multi_ref: Literal["pooled", "best", "mean"] = option(
        "pooled", "Add up the counts of several references, take the one of best recall, or average their scores."
    )
    split_sentences: bool = option(False, "Find the sentences of texts that have no <t> tags or line breaks.")
    language: str = option(
        "en",
        "The language code, for splitting sentences and for the case of unicode tokens.",
        needs=("--split-sentences or unicode tokens", lambda s: s.split_sentences or s.tokens == "unicode"),
    )
    alpha: float = option(0.5, "The weight of precision in F: 1 gives precision, 0 recall.", min=0, max=1)
    report: Literal["f1", "recall", "precision"] = option("f1", "The figure that tables show and tests compare.")


PROTOCOLS: Mapping[str, RougeSettings] = MappingProxyType(
    {
        "gigaword": RougeSettings(),
        "duc2004": RougeSettings(byte_limit=75, report="recall"),
        "cnndm": RougeSettings(wordnet=True, split_sentences=True),
        "lcsts": RougeSettings(tokens="characters", stem=False),
        "unicode": RougeSettings(tokens="unicode", stem=False, split_sentences=True),
    }
)


def resolve(protocol: str, overrides: Mapping[str, Any]) -> RougeSettings:
    """A protocol's settings with single ones replaced."""
    if protocol not in PROTOCOLS:
        raise SumtkError(f"There is no protocol {protocol!r}. Choose one of {', '.join(PROTOCOLS)}.")
    for name in overrides:
        if name not in fields(RougeSettings):
            raise SumtkError(f"There is no scoring setting {name!r}. Choose among {', '.join(fields(RougeSettings))}.")
    values = dataclasses.asdict(PROTOCOLS[protocol])
    # What a new value makes meaningless in the protocol gives way to it.
    if overrides.get("tokens") == "characters":
        values["stem"] = False
    if not overrides.get("stem", values["stem"]):
        values["wordnet"] = False
    if overrides.get("word_limit"):
        values["byte_limit"] = 0
    settings = build(RougeSettings, {**values, **overrides}, overrides)
    if settings.byte_limit and settings.word_limit:
        raise SumtkError("Give --byte-limit or --word-limit, not both.")
    return settings
