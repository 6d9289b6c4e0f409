"""Which quotation marks open and which close. Their shape does not tell: languages write «a», »a«, „a“ and ”a”."""

import unicodedata
from collections.abc import Sequence

from sumtk.text.finishing.words import CLOSES, JOINS, OPENS, Word

# The marks that pair with one another. Curly quotes have the keys of straight ones.
_FAMILIES = {mark: family for family in ('"„‟', "'‚‛", "«»", "‹›") for mark in family}
_LOW = "„‚"


def is_quote(word: Word) -> bool:
    return word.key in _FAMILIES


def take_for_apostrophes(words: Sequence[Word]) -> None:
    """Read each single quote between two words as an apostrophe, unless its gaps are known."""
    for left, word, right in zip(words, words[1:], words[2:], strict=False):
        if word.key == "'" and word.gap is None and not (left.is_mark or right.is_mark):
            word.role = JOINS


def assign_roles(words: Sequence[Word]) -> dict[int, Word]:
    """Give each quotation mark its role. Returns the mark that each closing one answers, by the latter's index."""
    quotes = [index for index, word in enumerate(words) if is_quote(word)]
    last_of = {_FAMILIES[words[index].key]: index for index in quotes}
    pending: dict[str, Word] = {}
    openers = {}
    for index in quotes:
        word = words[index]
        family = _FAMILIES[word.key]
        word.role = word.role or _role_by_gaps(words, index)
        if not word.role:
            word.role = CLOSES if family in pending else _role_unanswered(words, index, last_of[family] == index)
        if word.role == OPENS:
            pending[family] = word
        elif word.role == CLOSES and family in pending:
            openers[index] = pending.pop(family)
    return openers


def _role_by_gaps(words: Sequence[Word], index: int) -> str:
    """The role that the known gaps show, or "" if they show none."""
    word = words[index]
    if word.key in _LOW:
        return OPENS
    following = words[index + 1] if index + 1 < len(words) else None
    if word.gap is None or (following and following.gap is None):
        return ""
    touches_left = index > 0 and word.gap == "" and not words[index - 1].is_mark
    touches_right = following is not None and following.gap == "" and not following.is_mark
    if touches_left and touches_right:
        return JOINS if word.key == "'" else ""
    if touches_left:
        elides = word.key == "'" and following is not None and following.gap == "" and following.key == "«"
        return JOINS if elides else CLOSES
    return OPENS if touches_right and (index == 0 or word.gap) else ""


def _role_unanswered(words: Sequence[Word], index: int, is_last: bool) -> str:
    """The role of a mark with no open quotation before it."""
    key = words[index].key
    if index == 0:
        return OPENS
    if key == "'" and words[index - 1].key.endswith("s"):  # the banks' rates
        return CLOSES
    if key == "'" and is_last and index + 1 < len(words) and words[index + 1].key == "«":  # l'« exploit »
        return JOINS
    if is_last and (index + 1 == len(words) or unicodedata.category(key) == "Pf"):
        return CLOSES
    return OPENS
