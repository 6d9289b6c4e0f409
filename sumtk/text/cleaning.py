"""The few changes that every text undergoes before it is cut into words."""

import re
import unicodedata
from itertools import groupby
from typing import Literal

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\ufeff\ud800-\udfff]")
_PLAIN_GAP = re.compile(r"\s{2,}|[^\S\xa0\u2000-\u200a\u202f\u3000]")
_MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32,}")  # the two half-width kana marks count as letters


def clean(text: str) -> str:
    """Composed accents, single spaces, and no terminal colours, control or zero-width characters."""
    return " ".join(_visible(text).split())


def clean_keeping_spaces(text: str) -> str:
    """As `clean`, but a lone no-break, thin or wide space stays what it is."""
    if text.isascii():
        return clean(text)
    return _PLAIN_GAP.sub(" ", _visible(text).strip())


def _visible(text: str) -> str:
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return normalize("NFC", text)


def normalize(form: Literal["NFC", "NFKC"], text: str) -> str:
    """In time that grows with the text, however many combining marks stand in a row."""
    if unicodedata.is_normalized(form, text):  # which gives up at the first marks that are out of order
        return text
    apart: Literal["NFD", "NFKD"] = "NFD" if form == "NFC" else "NFKD"

    def in_canonical_order(marks: re.Match[str]) -> str:
        """Sort the marks as normalizing would. Its own sort takes quadratic time, unless they are in order."""
        decomposed = "".join(unicodedata.normalize(apart, character) for character in marks[0])
        runs = groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
        return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)

    return unicodedata.normalize(form, _MANY_MARKS.sub(in_canonical_order, text))
