"""Every amount of a summary stands whole in its source, for models that spell amounts in pieces.

Running each piece's characters through the table of `AmountStates` gives the table for pieces, which search uses.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

import numpy as np

from sumtk.data.automaton import BARRED, Automaton
from sumtk.data.vocabulary import EOS, UNK
from sumtk.models.pretrained.amount_states import LETTER, MARK, UNSPELT, AmountStates, kind
from sumtk.models.pretrained.pieces import Pieces
from sumtk.text.amounts import MEANINGS, NUMBER, Amount, amounts, forms
from sumtk.text.cleaning import normalize

_LONGEST_NUMBER = 100  # characters. A longer one cannot be written
_LONGEST_TAIL = 10  # parts, likewise
_MASK = "٠"  # a digit that no English piece has, to stand for the # of masked text
_CONTEXT = 30  # characters on each side that tell one number from another that is read alike
# A model that may not write 2 turns to "two". "One" is mostly no number.
_IN_WORDS = {
    "two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "eight": "8", "nine": "9",
    "ten": "10", "eleven": "11", "twelve": "12", "thirteen": "13", "fourteen": "14", "fifteen": "15", "sixteen": "16",
    "seventeen": "17", "eighteen": "18", "nineteen": "19", "twenty": "20", "thirty": "30", "forty": "40",
    "fifty": "50", "sixty": "60", "seventy": "70", "eighty": "80", "ninety": "90",
}  # fmt: skip
_STARTS_OF_WORDS = {word[:end] for word in (*MEANINGS, "cent") for end in range(1, len(word) + 1)}
_PARTS_OF_WORDS = {word[start:end] for word in MEANINGS for end in range(len(word) + 1) for start in range(end)}


def _shape(text: str) -> str:
    """A piece's text with only what matters to amounts, so that most pieces share a few shapes."""

    def letters(run: re.Match[str]) -> str:
        parts = _STARTS_OF_WORDS if run.start() else _PARTS_OF_WORDS  # further in, it starts a word or follows a digit
        matters = run[0] in parts or (run.start() > 0 and len(run[0]) == 1)
        return run[0] if matters or run[0] in _IN_WORDS else LETTER

    return re.sub("[a-z]+", letters, "".join(map(kind, text.lower())))


class WholeAmounts:
    def __init__(self, pieces: Pieces, masked: bool) -> None:
        """If the text is `masked`, each # counts as a digit."""
        self._pieces = pieces
        self._masked = masked
        shapes = [_shape(self._with_masks_as_digits(text)) for text in pieces.exact_texts]
        shapes[EOS] = MARK
        shapes[UNK] = UNSPELT
        distinct = sorted(set(shapes))
        self._class_of = {shape: number for number, shape in enumerate(distinct)}
        self._classes = np.array([self._class_of[shape] for shape in shapes], np.int64)
        self._alphabet = sorted(set("".join(distinct)))
        self._columns = [[self._alphabet.index(character) for character in shape] for shape in distinct]

    def _with_masks_as_digits(self, text: str) -> str:
        return text.replace("#", _MASK) if self._masked else text

    def _as_read(self, text: str) -> str:
        if self._masked:
            text = text.replace(_MASK, "#")
        return self._with_masks_as_digits(self._pieces.as_read(text, UNSPELT))

    def automaton(self, sources: Sequence[str]) -> Automaton:
        tables: list[np.ndarray] = []
        starts = []
        no_stop = []
        no_number_words: list[tuple[slice | int, str]] = []
        for source in sources:
            text = self._with_masks_as_digits(source).lower()
            own = {
                form
                for amount in amounts(text)
                if len(amount.number) <= _LONGEST_NUMBER and len(amount.tail) <= _LONGEST_TAIL
                for form in forms(amount)
            }
            states = AmountStates(own, self._alphabet, self._as_read)
            first = sum(map(len, tables))
            table = np.array(states.rows, np.int32)
            tables.append(np.where(table == BARRED, BARRED, table + first))
            starts.append(first + states.start)
            no_stop += [first + state for state, word in states.wrong_words.items() if not _goes_on_in(text, word)]
            for word, digits in _IN_WORDS.items():
                if Amount("", "", digits, ()) not in own and not re.search(rf"\b{word}", text):
                    no_number_words.append((slice(first, first + len(table)), f" {word}"))
                    no_number_words += [(first + state, word) for state in (states.start, states.after_hyphen)]

        transitions = self._by_piece(np.concatenate(tables), no_stop)
        for rows, shape in no_number_words:
            if shape in self._class_of:
                transitions[rows, self._class_of[shape]] = BARRED
        if "" in self._class_of:  # BART's <s> spells nothing, and must not be a way to put off the rest of an amount
            transitions[:, self._class_of[""]] = BARRED
            transitions[starts, self._class_of[""]] = starts
        return Automaton(self._classes, transitions, np.array(starts, np.int64))

    def _by_piece(self, table: np.ndarray, no_stop: list[int]) -> np.ndarray:
        """A piece may not lead into `no_stop`: let in, "million" would have to go on as "millionaire" or worse."""
        by_character = np.ascontiguousarray(table.T)
        unchanged = np.arange(len(table), dtype=np.int32)
        stops = unchanged.copy()
        stops[no_stop] = BARRED
        by_piece = np.empty((len(self._columns), len(table)), np.int32)
        for row, columns in zip(by_piece, self._columns, strict=True):
            states = unchanged
            for column in columns:
                states = by_character[column].take(states)
            stops.take(states, out=row)
        return np.ascontiguousarray(by_piece.T)


def _goes_on_in(text: str, word: str) -> bool:
    """Whether the text has a longer word that starts so, which a summary may need to spell through `word`."""
    return re.search(rf"\d{word}\w" if len(word) == 1 else rf"(?<![a-z]){word}\w", text) is not None


def _shared_start(one: str, other: str) -> int:
    return len(list(takewhile(bool, map(eq, one, other))))


def with_the_sources_figures(summary: str, source: str) -> str:
    """T5 reads 10⁹ as 109 and 5¼ as 51⁄4, and writes them so. This puts back the source's own characters."""
    if normalize("NFKC", source) == source:
        return summary
    read_alike = defaultdict(list)
    for found in NUMBER.finditer(source):
        read_alike[normalize("NFKC", found[0])].append(found)

    def respelt(written: re.Match[str]) -> str:
        def shared_context(found: re.Match[str]) -> int:
            before = [each.string[max(0, each.start() - _CONTEXT) : each.start()][::-1] for each in (written, found)]
            after = [each.string[each.end() : each.end() + _CONTEXT] for each in (written, found)]
            return _shared_start(*before) + _shared_start(*after)

        return max(read_alike.get(normalize("NFKC", written[0]), [written]), key=shared_context)[0]

    return NUMBER.sub(respelt, summary)
