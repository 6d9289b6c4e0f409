"""The rule that every number in a summary stands whole in its source, for models that spell numbers in pieces.

It is first worked out for single characters. A state is the part of a number that has been written so far: with "1,350"
in the source, they are "1", "1,", "1,3", "1,35" and "1,350", and only in the last may the number end.
Running each piece's characters through that table gives the table for pieces, which search uses.
"""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from sumtk.data.automaton import BARRED, Automaton
from sumtk.text.cleaning import normalize
from sumtk.text.numerals import FRACTION, NUMERAL

_LONGEST_NUMBER = 100  # characters. A longer one cannot be written
_MASK = "٠"  # a digit that no English piece has, to stand for the # of masked text
# Characters that act alike share one of these two.
_LETTER = "a"
_OPENER = "("  # after which a number may start with its decimal point
# The states outside a number.
_IN_A_WORD = "in a word"
_BETWEEN_WORDS = "between words"
_AFTER_A_NUMBER = "after a number"
_AFTER_A_JOINT = "after a joint"  # a whole number and a comma or the like, to which a digit would add
_OUTSIDE = (_BETWEEN_WORDS, _IN_A_WORD, _AFTER_A_JOINT)


@cache
def _is_joint(character: str) -> bool:
    return not character.isdecimal() and NUMERAL.fullmatch(f"1{character}1") is not None


@cache
def _is_opener(character: str) -> bool:
    return NUMERAL.findall(f"{character}.5") == [".5"]


@cache
def _is_fraction(character: str) -> bool:
    return re.fullmatch(FRACTION, character) is not None


@cache
def _kind(character: str) -> str:
    if character.isdecimal() or character == " " or _is_joint(character) or _is_fraction(character):
        return character
    return _OPENER if _is_opener(character) else _LETTER


def _shape(text: str) -> str:
    """A piece's text with only what matters to numbers, so that most pieces share a few shapes."""
    shape = "".join(map(_kind, text))
    if len(shape) > 2 and not any(map(str.isnumeric, shape)):  # it ends any number, so only its end matters
        return _LETTER + "".join(_LETTER if each.isalpha() else each for each in shape[-2:])
    return shape or _LETTER


def _after(state: str | None, character: str, numbers: set[str], starts: set[str]) -> str | None:
    """The state after one more character, or None if that would write a number that is not in `numbers`.

    `starts` holds every start of one of those numbers.
    """
    if state is None:
        return None
    if state == _AFTER_A_NUMBER:
        if character.isdecimal() or _is_fraction(character):
            return None
        if _is_joint(character):
            return _AFTER_A_JOINT
    elif state not in _OUTSIDE:
        if state + character in starts:
            return state + character
        # The number must have ended at its last digit. What has come since is ordinary text after all.
        number = re.sub(rf"(?:(?!{FRACTION})\D)+$", "", state)
        if not number:  # a decimal point alone
            return _after(_AFTER_A_JOINT, character, numbers, starts)
        outside = _AFTER_A_NUMBER if number in numbers else None
        for each in state[len(number) :] + character:
            outside = _after(outside, each, numbers, starts)
        return outside
    elif character.isdecimal():
        return character if character in starts and state != _AFTER_A_JOINT else None
    elif character == "." and state == _BETWEEN_WORDS:
        return character if character in starts else _AFTER_A_JOINT
    return _BETWEEN_WORDS if _is_opener(character) else _IN_A_WORD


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
        forms = (text, normalize("NFKC", text))  # T5 reads a full-width digit as the ordinary one
        return {found[0] for form in forms for found in NUMERAL.finditer(form) if len(found[0]) <= _LONGEST_NUMBER}

    def automaton(self, sources: Sequence[str]) -> Automaton:
        by_character = [[BARRED] * len(self._alphabet)]
        first_states = []
        for source in sources:
            numbers = self._numbers_in(source)
            starts = {number[:length] for number in numbers for length in range(1, len(number) + 1)}
            states = [*_OUTSIDE, *sorted(starts)]
            rows: dict[str | None, int] = {state: row for row, state in enumerate(states, len(by_character))}
            first_states.append(rows[_BETWEEN_WORDS])
            for state in states:
                by_character.append([rows.get(_after(state, each, numbers, starts), BARRED) for each in self._alphabet])

        table = np.array(by_character, np.int32)
        by_piece = np.repeat(np.arange(len(table), dtype=np.int32)[:, None], self._class_count, axis=1)
        for classes, characters in self._places:
            by_piece[:, classes] = table[by_piece[:, classes], characters]
        return Automaton(self._classes, by_piece, np.array(first_states, np.int64))
