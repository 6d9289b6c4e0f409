"""What a summary has that its input lacks, by spelling: words, and whole amounts with their sign, scale and unit."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from sumtk.scoring.extraction import numeral_value, unsupported_numbers
from sumtk.scoring.rouge.tokens import UNSPACED_LETTER, unicode_words
from sumtk.text.amounts import SCALES, located_amounts
from sumtk.text.sentences import unicode_pattern

_LETTER = rf"[[\p{{L}}\p{{N}}]--{UNSPACED_LETTER}]"
_WORD = rf"{UNSPACED_LETTER}\p{{M}}*|{_LETTER}[{_LETTER}\p{{M}}\p{{Join_Control}}]*"
_MAY_MEAN = {"k": "thousand", "m": "million", "b": "billion", "pounds": "£"}
Piece = str | tuple[str, str]  # plain text, or a mark ("word" or "number") and its text


class _Amount(NamedTuple):
    span: slice
    value: str
    is_negative: bool
    scales: set[str]
    units: set[str]

    def follows_from(self, other: "_Amount") -> bool:
        """A summary may leave out a currency or a percent sign, but may not change or add one."""
        return (self.is_negative, self.scales) == (other.is_negative, other.scales) and self.units <= other.units


def _amounts(text: str) -> Iterator[_Amount]:
    lowered = "".join(character.lower()[0] for character in text)  # of the same length
    for amount, span in located_amounts(lowered):
        if amount.number:
            meanings = {_MAY_MEAN.get(each, each) for each in (amount.currency, *amount.tail) if each}
            scales = meanings & SCALES.keys()
            yield _Amount(span, numeral_value(amount.number), amount.sign == "-", scales, meanings - scales)


def _without(text: str, amounts: list[_Amount]) -> str:
    characters = list(text)
    for amount in amounts:
        characters[amount.span] = " " * len(text[amount.span])
    return "".join(characters)


class Marker:
    def __init__(self, source: str, language: str) -> None:
        self._source = source
        self._language = language
        amounts = list(_amounts(source))
        self._words = {*unicode_words(source, language), *unicode_words(_without(source, amounts), language)}
        self._amounts: defaultdict[str, list[_Amount]] = defaultdict(list)
        for amount in amounts:
            self._amounts[amount.value].append(amount)

    def pieces(self, summary: str) -> list[Piece]:
        marks = [""] * len(summary)  # of each character
        amounts = list(_amounts(summary))
        for word in unicode_pattern(_WORD).finditer(_without(summary, amounts)):
            if not self._words.issuperset(unicode_words(word[0], self._language)):
                marks[word.start() : word.end()] = ["word"] * len(word[0])
        for span in unsupported_numbers(summary, self._source):
            marks[span] = ["number"] * len(summary[span])
        for amount in amounts:
            alike = self._amounts[amount.value]
            if "number" in marks[amount.span] or (alike and not any(map(amount.follows_from, alike))):
                marks[amount.span] = ["number"] * len(summary[amount.span])
        stretches = itertools.groupby(zip(marks, summary, strict=True), key=itemgetter(0))
        texts = ((mark, "".join(character for _, character in stretch)) for mark, stretch in stretches)
        return [(mark, text) if mark else text for mark, text in texts]
