"""How a text spaces and spells its punctuation, learnt from the text itself.

A table of habits maps a *situation* to what the text writes there. In a situation, `a` stands for any word, `0` for any
number and `字` for any character of a script without spaces:

    "0 €": " "               a space comes between a number and €
    "\\"opens": "“"           an opening quote is curly
    "\\"closes after „": "“"  this answers a low quote
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sumtk.text.finishing.quotes import assign_roles, is_quote
from sumtk.text.finishing.words import JOINS, Word
from sumtk.text.tokenizers import is_unspaced

APOSTROPHE = "'" + JOINS
_WORDS = ("a", "0")
_LONGEST_MARK = 3
_AGREEMENT = 0.9  # the share of cases that make spacing, or not spacing, a habit
_TABLE_SIZE = 1000


def _kind(word: Word, edge: str) -> str:
    """The word as a situation names it. `edge` is its character that faces the gap."""
    if word.is_mark:
        return word.key[:_LONGEST_MARK] + word.role
    if is_unspaced(edge):
        return "字"
    if edge.isdecimal():
        return "0"
    return f"a{edge}" if edge in ".'-" else "a"


def gap_situation(left: Word, right: Word) -> tuple[str, str]:
    return _kind(left, left.key[-1]), _kind(right, right.key[0])


def spelling_situation(word: Word, opener: Word | None) -> str | None:
    """None for a word whose spelling the tokenizer keeps."""
    if is_quote(word):
        return word.key + word.role + (f" after {opener.text}" if opener else "")
    if word.key == "--":
        return word.key
    return APOSTROPHE if "'" in word.key and not word.is_mark else None


def observe(words: Sequence[Word]) -> Iterator[tuple[str, str]]:
    """Each situation of a text whose gaps are known, and what it has there."""
    openers = assign_roles(words)
    for index, word in enumerate(words):
        pair = words[index - 1].key + word.key
        if pair.isascii() and pair.isalnum():  # most are, and show nothing
            continue
        situation = spelling_situation(word, openers.get(index))
        if situation:
            yield situation, word.text if word.is_mark else _apostrophe_of(word.text)
        if index:
            left, right = gap_situation(words[index - 1], word)
            if left not in _WORDS or right not in _WORDS:
                yield f"{left} {right}", word.gap or ""


def _apostrophe_of(text: str) -> str:
    return "’" if "’" in text else "'"


def settle(counts: Mapping[tuple[str, str], int]) -> dict[str, str]:
    """The table for the counts of `observe`: the commonest choice in each situation where the text is consistent."""
    choices: dict[str, Counter[str]] = defaultdict(Counter)
    for (situation, choice), count in sorted(counts.items()):
        choices[situation][choice] = count
    table = {}
    for situation in sorted(choices, key=lambda situation: -choices[situation].total())[:_TABLE_SIZE]:
        seen = choices[situation]
        unspaced = seen[""] / seen.total()
        if unspaced >= _AGREEMENT or 1 - unspaced >= _AGREEMENT:
            table[situation] = seen.most_common(1)[0][0]
    return table
