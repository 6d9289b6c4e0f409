"""The rule that every number in a summary stands whole in its source, for models that spell numbers in pieces.

It is first worked out for single characters. A state is the part of a number that has been written so far: with "1,350"
in the source, the states are "", "1", "1,", "1,3", "1,35" and "1,350". Only the first and the last may end it.
Running each piece's characters through that table gives the table for pieces, which search uses.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np

from sumtk.data.automaton import BARRED, Automaton
from sumtk.numerals import NUMERAL

_LONGEST_NUMBER = 100  # characters. A longer one cannot be written
_OTHER = "a"  # stands for any character that ends a number
_OUTSIDE = ""
_AFTER_SEPARATOR = "\0"  # a whole number and a comma or the like, to which a digit would add
_MASK = "٠"  # a digit that no English piece has, to stand for the # of masked text


@cache
def _is_separator(character: str) -> bool:
    return not character.isdecimal() and NUMERAL.fullmatch(f"1{character}1") is not None


def _shape(text: str) -> str:
    """A piece's text with only what matters to numbers: "-year" and "-old" have one shape, as do "the" and "of"."""
    if not re.search(r"\d", text):
        return text if len(text) == 1 and (text == " " or _is_separator(text)) else _OTHER
    shape = "".join(each if each.isdecimal() or each == " " or _is_separator(each) else _OTHER for each in text)
    return re.sub(f"{_OTHER}+", _OTHER, shape)


def _after(state: str, character: str, numbers: set[str], starts: set[str]) -> str | None:
    """The state after one more character, or None if that would write a number that is not in `numbers`."""
    if state + character in starts:
        return state + character
    if state.endswith(" ") and state[:-1] in numbers:  # a space that might have grouped thousands, and did not
        return _after(_OUTSIDE, character, numbers, starts)
    if character.isdecimal():
        return None
    if state in numbers:
        return _AFTER_SEPARATOR if _is_separator(character) else _OUTSIDE
    ends_in_separator = not state[-1:].isdecimal() and state[:-1] in numbers
    return _OUTSIDE if state in (_OUTSIDE, _AFTER_SEPARATOR) or ends_in_separator else None


class WholeNumbers:
    def __init__(self, piece_texts: Sequence[str], masked: bool) -> None:
        """If the text is `masked`, each # counts as a digit."""
        self._masked = masked
        shapes = [_shape(self._with_masks_as_digits(text)) for text in piece_texts]
        distinct = sorted(set(shapes))
        classes = {shape: number for number, shape in enumerate(distinct)}
        self._classes = np.array([classes[shape] for shape in shapes], np.int64)
        self._class_count = len(distinct)
        self._alphabet = sorted(set("".join(distinct)))
        # For each place in a shape: the classes whose shape is that long, and their character there.
        self._places = []
        for place in range(max(map(len, distinct))):
            long_enough = [number for number, shape in enumerate(distinct) if len(shape) > place]
            self._places.append((long_enough, [self._alphabet.index(distinct[at][place]) for at in long_enough]))

    def _with_masks_as_digits(self, text: str) -> str:
        return text.replace("#", _MASK) if self._masked else text

    def _numbers_in(self, source: str) -> set[str]:
        text = self._with_masks_as_digits(source)
        forms = (text, unicodedata.normalize("NFKC", text))  # T5 reads a full-width digit as the ordinary one
        return {found[0] for form in forms for found in NUMERAL.finditer(form) if len(found[0]) <= _LONGEST_NUMBER}

    def automaton(self, sources: Sequence[str]) -> Automaton:
        by_character = [[BARRED] * len(self._alphabet)]
        first_states = []
        for source in sources:
            numbers = self._numbers_in(source)
            starts = {number[:length] for number in numbers for length in range(1, len(number) + 1)}
            states = [_OUTSIDE, _AFTER_SEPARATOR, *sorted(starts)]
            rows: dict[str | None, int] = {state: row for row, state in enumerate(states, len(by_character))}
            first_states.append(rows[_OUTSIDE])
            for state in states:
                by_character.append([rows.get(_after(state, each, numbers, starts), BARRED) for each in self._alphabet])

        table = np.array(by_character, np.int32)
        by_piece = np.repeat(np.arange(len(table), dtype=np.int32)[:, None], self._class_count, axis=1)
        for classes, characters in self._places:
            by_piece[:, classes] = table[by_piece[:, classes], characters]
        return Automaton(self._classes, by_piece, np.array(first_states, np.int64))
