"""The keys of `pipeline.json` in each format, and what their values may be."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sumtk.core.errors import SumtkError

FORMAT = 2
LANGUAGE = re.compile("[a-z]{2,3}")
CURE = "Copy the folder again from where it was written."


class _Kind(NamedTuple):
    name: str
    accepts: Callable[[Any], object]


def _one_of(*values: str | None) -> _Kind:
    return _Kind("one of " + ", ".join(map(json.dumps, values)), values.__contains__)


def _is_table(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(entry, str) and len(entry) <= 2 for entry in value.values())


_BOOLEAN = _Kind("true or false", lambda value: isinstance(value, bool))
_FORMAT_1 = {
    "bpe": _BOOLEAN,
    "tokenizer": _one_of("moses", "ptb", "char", "none"),
    "language": _Kind("a code such as en", lambda value: isinstance(value, str) and LANGUAGE.fullmatch(value)),
    "lowercase": _BOOLEAN,
    "mask_digits": _BOOLEAN,
    "split_sentences": _BOOLEAN,
    "tags": _one_of("files", "spacy", None),
    "script": _one_of("latin", "han", "other"),
    "multi_sentence": _BOOLEAN,
    "arrived_masked": _BOOLEAN,
    "casing": _Kind("text", lambda value: isinstance(value, str)),
}
_FORMAT_2 = {**_FORMAT_1, "tokenizer": _one_of("moses", "ptb", "char", "none", "verbatim")}
_FOR_FINISHING = {"habits": _Kind("a table of spaces and marks", _is_table), "spaced_thousands": _BOOLEAN}


def keys(format_number: int, tokenizer: object) -> Mapping[str, _Kind]:
    """Every key but `format`."""
    if format_number == 1:
        return _FORMAT_1
    return _FORMAT_2 if tokenizer in ("none", "verbatim") else _FORMAT_2 | _FOR_FINISHING


def check(header: Mapping[str, Any], path: Path) -> None:
    def damaged(fault: str) -> SumtkError:
        return SumtkError(f"{path} is damaged: {fault}. {CURE}")

    if type(header["format"]) is not int or header["format"] < 1:
        raise damaged("its key format must be a number from 1")
    expected = keys(header["format"], header.get("tokenizer"))
    for key, kind in expected.items():
        if key not in header:
            raise damaged(f"its key {key} is missing")
        if not kind.accepts(header[key]):
            raise damaged(f"its key {key} must be {kind.name}")
    for key in header:
        if key != "format" and key not in expected:
            raise damaged(f"its key {key[:40]!r} is not known")
