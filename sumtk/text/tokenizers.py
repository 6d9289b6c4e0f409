"""Tokenizers only cut: laid end to end, the words have the length of the text without its spaces.

That is what lets each word be traced to its place in the input, for its case, its digits and its tags.

Each takes `mended`, which is false only for a pipeline of format 1: a mended tokenizer cuts no word or numeral apart.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import regex

from sumtk.text import unbroken
from sumtk.text.tokens import UNKNOWN

SPACE = "▁"  # a space that the character tokenizer keeps
HASH = "&num;"  # a literal # of raw text, where # stands for a digit
# Han, kana and their punctuation: scripts written without spaces.
_CJK = "\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff"
TREEBANK = {
    **{"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"},
    **{"“": "``", "”": "''", "—": "--", "–": "--"},
}

STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_OPENING_QUOTE = re.compile(r'(?<![^\s(\[{])"')
_TREEBANK_JOINT = re.compile(r"(?<=\d):(?=\d)|(?<=\w)[&/](?=\w)")
_TREEBANK_DASH = re.compile("[—–]|-{2,}")
_UNSPACED = re.compile(f"[{_CJK}]")
_IDLE_SPACE = re.compile(f"(?<=[{_CJK}]) | (?=[{_CJK}])")
_UNKNOWN = rf"{UNKNOWN}|(?<![A-Za-z])UNK(?![A-Za-z])"
_CHARACTER = re.compile(f"{_UNKNOWN}|.")
_CHARACTER_OR_NUMBER = re.compile(rf"{_UNKNOWN}|\d+(?:[.,]\d+)*|.")
_NO_WORD_SPACES = r"[\p{Line_Break=SA}\p{Hiragana}\p{Katakana}]"
_EDGE_OF_NUMBER = regex.compile(rf"(?<=\d)(?={_NO_WORD_SPACES})|(?<={_NO_WORD_SPACES})(?=\d)")
_INNER_APOSTROPHE = regex.compile(r"(?<=[\p{L}\p{M}\d])'(?=\p{L})")
MOSES_KNOWS_APOSTROPHES = ("en", "fr", "it", "zh", "ja")  # under any other code it cuts on both sides of each


def is_unspaced(character: str) -> bool:
    return bool(_UNSPACED.match(character))


@cache
def moses_tokenizer(language: str) -> Any:
    from sacremoses import MosesTokenizer

    # Under these codes Moses keeps a whole run of Han characters as one word; under "en" it separates them.
    tokenizer = MosesTokenizer("en" if language in ("zh", "ja") else language)
    # The library builds these sets anew at every full stop, which is most of its running time.
    lower = frozenset(tokenizer.IsLower)
    letters = frozenset(tokenizer.IsAlpha)
    tokenizer.islower = lower.issuperset
    tokenizer.isanyalpha = lambda text: not letters.isdisjoint(text)
    return tokenizer


def cut_like(text: str, words: Iterable[str]) -> Iterator[str]:
    letters = text.replace(" ", "")
    start = 0
    for word in words:
        yield letters[start : start + len(word)]
        start += len(word)


def _moses_words(text: str, stand_in: str, language: str, mended: bool) -> list[str]:
    """Cut `text` where Moses cuts `stand_in`, in which letters replace whatever must not be cut."""
    stand_in = stand_in.replace(UNKNOWN, " Xxxxx ")
    stand_in = stand_in.replace("DOTMULTI", "DOTMULTx").replace("DOTDOT", "DOTDOx")  # Moses's own markers
    if mended and not text.isascii():
        stand_in = _EDGE_OF_NUMBER.sub(" ", stand_in)
    words = list(cut_like(text, moses_tokenizer(language).tokenize(stand_in, escape=False)))
    if not mended:
        return words
    spans = unbroken.clusters(text) + unbroken.words(text) + unbroken.numerals(text)
    if language not in MOSES_KNOWS_APOSTROPHES:
        spans += [(found.start() - 1, found.end() + 1) for found in _INNER_APOSTROPHE.finditer(text)]
    return unbroken.rejoin(text, words, spans)


def moses(text: str, language: str, mended: bool) -> list[str]:
    text = text.translate(STRAIGHT_QUOTES)
    return _moses_words(text, text, language, mended)


def treebank(text: str, language: str, mended: bool) -> list[str]:
    """Penn Treebank words as Gigaword has them. sacremoses's own `penn_tokenize` fails on every input."""
    text = _OPENING_QUOTE.sub("“", text.translate(STRAIGHT_QUOTES)).replace('"', "”")
    stand_in = _TREEBANK_DASH.sub(r" \g<0> ", _TREEBANK_JOINT.sub("0", text))
    words = _moses_words(text, stand_in, language, mended)
    for index, word in enumerate(words[1:]):
        before = words[index]
        if word in ("'t", "'T") and len(before) > 1 and before[-1] in "nN":
            words[index] = before[:-1]
            words[index + 1] = before[-1] + word
    return words


def characters(text: str, whole_numbers: bool, mended: bool) -> list[str]:
    text = text.replace(SPACE, "_")
    pattern = _CHARACTER_OR_NUMBER if whole_numbers else _CHARACTER
    if not mended:
        return pattern.findall(_IDLE_SPACE.sub("", text).replace(" ", SPACE))
    words: list[str] = []
    for stretch in text.split():
        if words and not (is_unspaced(words[-1][-1]) or is_unspaced(stretch[0])):
            words.append(SPACE)
        spans = unbroken.clusters(stretch)
        if whole_numbers:
            spans += unbroken.numerals(stretch)
        words += unbroken.rejoin(stretch, pattern.findall(stretch), spans)
    return words
