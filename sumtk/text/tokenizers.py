"""Tokenizers only cut: laid end to end, the words have the length of the text without its spaces.

That is what lets each word be traced to its place in the input, for its case, its digits and its tags.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from sumtk.text.tokens import UNKNOWN

SPACE = "▁"  # a space that the character tokenizer keeps
HASH = "&num;"  # a literal # of raw text, where # stands for a digit
NUMBER = r"\d+(?:[.,]\d+)*"
# Han, kana and their punctuation: scripts written without spaces.
UNSPACED = "\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff"
TREEBANK = {
    **{"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"},
    **{"“": "``", "”": "''", "—": "--", "–": "--"},
}

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\ufeff\ud800-\udfff]")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_OPENING_QUOTE = re.compile(r'(?<![^\s(\[{])"')
_TREEBANK_JOINT = re.compile(r"(?<=\d):(?=\d)|(?<=\w)[&/](?=\w)")
_TREEBANK_DASH = re.compile("[—–]|-{2,}")
_IDLE_SPACE = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")
_UNKNOWN = rf"{UNKNOWN}|(?<![A-Za-z])UNK(?![A-Za-z])"
_CHARACTER, _CHARACTER_OR_NUMBER = re.compile(f"{_UNKNOWN}|."), re.compile(f"{_UNKNOWN}|{NUMBER}|.")


def clean(text: str) -> str:
    """Composed accents, single spaces, and no terminal colours, control or zero-width characters."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return " ".join(unicodedata.normalize("NFC", text).split())


@cache
def moses_tokenizer(language: str) -> Any:
    from sacremoses import MosesTokenizer

    # Under these codes Moses keeps a whole run of Han characters as one word; under "en" it separates them.
    tokenizer = MosesTokenizer("en" if language in ("zh", "ja") else language)
    # The library builds these sets anew at every full stop, which is most of its running time.
    lower, letters = frozenset(tokenizer.IsLower), frozenset(tokenizer.IsAlpha)
    tokenizer.islower = lower.issuperset
    tokenizer.isanyalpha = lambda text: not letters.isdisjoint(text)
    return tokenizer


def cut_like(text: str, words: Iterable[str]) -> Iterator[str]:
    letters, start = text.replace(" ", ""), 0
    for word in words:
        yield letters[start : start + len(word)]
        start += len(word)


def _moses_words(text: str, stand_in: str, language: str) -> list[str]:
    """Cut `text` where Moses cuts `stand_in`, in which letters replace whatever must not be cut."""
    stand_in = stand_in.replace(UNKNOWN, " Xxxxx ").replace("DOTMULTI", "DOTMULTx")  # the latter is Moses's own marker
    return list(cut_like(text, moses_tokenizer(language).tokenize(stand_in, escape=False)))


def moses(text: str, language: str) -> list[str]:
    text = text.translate(_STRAIGHT_QUOTES)
    return _moses_words(text, text, language)


def treebank(text: str, language: str) -> list[str]:
    """Penn Treebank words as Gigaword has them. sacremoses's own `penn_tokenize` fails on every input."""
    text = _OPENING_QUOTE.sub("“", text.translate(_STRAIGHT_QUOTES)).replace('"', "”")
    words = _moses_words(text, _TREEBANK_DASH.sub(r" \g<0> ", _TREEBANK_JOINT.sub("0", text)), language)
    for index, word in enumerate(words[1:]):
        before = words[index]
        if word in ("'t", "'T") and len(before) > 1 and before[-1] in "nN":
            words[index : index + 2] = before[:-1], before[-1] + word
    return words


def characters(text: str, whole_numbers: bool) -> list[str]:
    text = _IDLE_SPACE.sub("", text).replace(SPACE, "_").replace(" ", SPACE)
    return (_CHARACTER_OR_NUMBER if whole_numbers else _CHARACTER).findall(text)
