"""Unicode normalization in time that grows with the text, however many combining marks stand in a row."""

import re
import unicodedata
from itertools import groupby
from typing import Literal

_MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32,}")  # the two half-width kana marks count as letters


def normalize(form: Literal["NFC", "NFKC"], text: str) -> str:
    if text.isascii():
        return text
    apart: Literal["NFD", "NFKD"] = "NFD" if form == "NFC" else "NFKD"

    def in_canonical_order(marks: re.Match[str]) -> str:
        """Sort the marks as normalizing would. Its own sort takes quadratic time, unless they are in order."""
        decomposed = "".join(unicodedata.normalize(apart, character) for character in marks[0])
        runs = groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
        return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)

    return unicodedata.normalize(form, _MANY_MARKS.sub(in_canonical_order, text))
