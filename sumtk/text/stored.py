"""The keys of `pipeline.json` in each format, and what their values may be."""

from typing import Any

from sumtk.core.schema import Matching, OrNull, Table

FORMAT = 2
LANGUAGE = "[a-z]{2,3}"
CURE = "Copy the folder again from where it was written."
_FORMAT_1 = {
    "bpe": bool,
    "tokenizer": Matching("moses|ptb|char|none", "moses, ptb, char or none"),
    "language": Matching(LANGUAGE, "a code such as en"),
    "lowercase": bool,
    "mask_digits": bool,
    "split_sentences": bool,
    "tags": OrNull(Matching("files|spacy", "files, spacy or null")),
    "script": Matching("latin|han|other", "latin, han or other"),
    "multi_sentence": bool,
    "arrived_masked": bool,
    "casing": str,
}
_FORMAT_2 = _FORMAT_1 | {"tokenizer": Matching("moses|ptb|char|none|verbatim", "moses, ptb, char, none or verbatim")}
_FOR_FINISHING = {"habits": Table(str, Matching("(?s).{0,2}", "a space or a mark")), "spaced_thousands": bool}


def shape(format_number: int, tokenizer: object) -> dict[str, Any]:
    """Of every key but `format`."""
    if format_number == 1:
        return _FORMAT_1
    return _FORMAT_2 if tokenizer in ("none", "verbatim") else _FORMAT_2 | _FOR_FINISHING
