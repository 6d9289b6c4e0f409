"""Count the headlines with bracketed text that their source does not have in brackets, and those with a doubled word.

Usage: python recipes/reuters/count_faults.py SOURCES HEADLINES...
"""

import re
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

_BRACKETED = re.compile(r"[<(\[]([^<>()\[\]]*)[>)\]]")
_BRACKET = re.compile(r"[<>()\[\]]")
_WORD = re.compile(r"\w+(?:[-.,'/]\w+)*")


def _bracketed(text: str) -> set[str]:
    return {"".join(inside.casefold().split()) for inside in _BRACKETED.findall(text)}


def invents_brackets(headline: str, source: str) -> bool:
    """A bracket without its partner counts too."""
    return not _bracketed(headline) <= _bracketed(source) or bool(_BRACKET.search(_BRACKETED.sub("", headline)))


def doubles_a_word(headline: str) -> bool:
    """As in "to dividend dividend". A name that comes again as its own ticker, "Nui <Nui>", is a fault of brackets."""
    words = _WORD.findall(_BRACKETED.sub(" ", headline.casefold()))
    return any(word == following for word, following in pairwise(words))


def count_faults(headlines: Sequence[str], sources: Sequence[str]) -> tuple[int, int]:
    pairs = zip(headlines, sources, strict=True)
    return sum(invents_brackets(*pair) for pair in pairs), sum(map(doubles_a_word, headlines))


def _lines(path: str) -> list[str]:
    return Path(path).read_text(encoding="utf-8").removesuffix("\n").split("\n")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for path in sys.argv[2:]:
        headlines = _lines(path)
        brackets, doubled = count_faults(headlines, _lines(sys.argv[1]))
        print(f"{path}: of {len(headlines)} headlines, {brackets} invent bracketed text and {doubled} double a word")
