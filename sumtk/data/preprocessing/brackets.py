"""Bracketed text that a training reference has and its source lacks: a ticker, a note such as (photo), a label.

A model cannot learn such text, only that a bracket is due, so it learns to make one up.
"""

from dataclasses import dataclass
from functools import cached_property

import regex

from sumtk.text.cleaning import clean

_LONGEST = 60  # characters between two brackets. More is a part of the summary, not a label
_PAIRS = {"(": ")", "[": "]", "（": "）", "【": "】", "［": "］", "-lrb-": "-rrb-", "-lsb-": "-rsb-"}
_NO_SPACES = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]"
_SPACED_LETTER = rf"(?:(?!{_NO_SPACES})[\w\p{{M}}])"
_WORD = regex.compile(rf"{_SPACED_LETTER}+|{_NO_SPACES}")
_SPECIAL_TOKEN = regex.compile("<(?:unk|UNK|pad|/?[st])>")
_LETTER = regex.compile(_SPACED_LETTER)


def _between(opening: str, closing: str) -> str:
    opening = regex.escape(opening)
    closing = regex.escape(closing)
    return rf"{opening}(?P<inside>(?:(?!{opening}|{closing}).){{1,{_LONGEST}}}){closing}"


_FORMS = [
    # <Acme Inc>, <3M> and the tokenized < ibm >, but nothing in `p < 0.05 and n > 30` or `from <5 to >10`.
    rf"<(?P<inside>\p{{L}}[^<>\n]{{0,{_LONGEST}}}(?<!\s))>",
    rf"<(?P<inside>[^\s<>]{{1,{_LONGEST}}})>",
    rf"< (?P<inside>\p{{L}}[^\s<>]{{0,{_LONGEST}}}) >",
    *(_between(opening, closing) for opening, closing in _PAIRS.items()),
]
# A bracket that touches a word is a part of it, as in f(x), (re)build and List<int>. A ticker in capitals is not.
_APART = rf"(?<!{_SPACED_LETTER})(?i:{'|'.join(_FORMS)})(?!{_SPACED_LETTER})"
_TICKER = r"<(?P<inside>\p{Lu}[\p{Lu}\d.]{0,11})>"
_BRACKETED = regex.compile(rf"(?P<gap> ?)(?P<whole>{_APART}|{_TICKER})")
_OPENINGS = ("<", *_PAIRS, "-LRB-", "-LSB-")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


@dataclass(frozen=True)
class _Source:
    text: str

    @cached_property
    def words(self) -> set[str]:
        return set(_words(clean(self.text)))

    @cached_property
    def bracketed(self) -> set[str]:
        return {_key(found) for found in _BRACKETED.finditer(clean(self.text))}


def _key(found: "regex.Match[str]") -> str:
    """The same for the same words in the same kind of bracket."""
    return " ".join([found["whole"][0], *_words(found["inside"])])


def without_unfounded_brackets(reference: str, source: str) -> str:
    """`reference` without the bracketed text that `source` gives no ground for, unless that is all it has."""
    if not any(opening in reference for opening in _OPENINGS):
        return reference
    theirs = _Source(source)
    tidy = "\n".join(map(clean, reference.split("\n")))
    outside = set(_words(_BRACKETED.sub(" ", tidy)))

    def mend(found: "regex.Match[str]") -> str:
        words = _words(found["inside"])
        if not words or _SPECIAL_TOKEN.fullmatch(found["whole"]) or _key(found) in theirs.bracketed:
            return found[0]
        gap_after = " " if _LETTER.match(tidy, found.end()) else ""
        if not theirs.words.issuperset(words) or outside.issuperset(words):
            return gap_after
        if not found["whole"].startswith("<"):  # an aside of the source's words, which needs its brackets
            return found[0]
        gap_before = " " if found.start() and _LETTER.match(tidy, found.start() - 1) else found["gap"]
        return gap_before + found["inside"] + gap_after  # a name, which the sentence needs

    mended = _BRACKETED.sub(mend, tidy)
    if mended == tidy or not _words(_SPECIAL_TOKEN.sub(" ", mended)):
        return reference
    return mended.strip()
