"""From a limit on finished text to the `Budget` that search follows.

What a token adds to the finished text can only be estimated here, since spacing, unknown words and digits are settled
after search. `limits.py` measures the real text.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from sumtk.data.arrays import Arrays
from sumtk.data.vocabulary import EOS, FIRST_WORD, UNK, Vocabulary
from sumtk.engines.search.budget import Budget
from sumtk.text import bpe
from sumtk.text.pipeline import Pipeline
from sumtk.text.sentences import SENTENCE_END, SENTENCE_MARKS, has_final_stop
from sumtk.text.tokenizers import SPACE, is_unspaced
from sumtk.text.tokens import UNKNOWN

if TYPE_CHECKING:
    from sumtk.models.pretrained.segmenter import WholeTextSegmenter

# With room for r more words, the charge is _FULL_CHARGE / (1 + r / _HALVING_ROOM), in nats.
_FULL_CHARGE = 12.0
_HALVING_ROOM = 2.0
_LONGEST_ROOM = 600
_STOP, _MARK, _END = 1, 2, 3  # the ranks of closers
_USUAL_WORD = " word-"  # stands for the input's word that will replace an unknown one
_OPENING_MARKS = "([{$£€¿¡“«"


class Budgeting:
    def __init__(self, vocabulary: Vocabulary, pipeline: Pipeline, bare: bool) -> None:
        self._vocabulary = vocabulary
        self._pipeline = pipeline
        self._finished = pipeline.raw and not bare

    def budget(self, arrays: Arrays, rooms: np.ndarray, openings: Sequence[Sequence[int]]) -> Budget:
        """`rooms` [B, 2] has the most words and characters. `openings` show how each source's summary starts."""
        size = len(self._vocabulary)
        costs = np.zeros((len(rooms), size + arrays.source.shape[1], 2), np.int32)
        costs[:, :size] = self._costs
        limits = rooms.astype(np.int64)
        for row, units in enumerate(arrays.units):
            for at in np.flatnonzero(arrays.source[row] >= size).tolist():
                costs[row, size + at] = _cost(self._text(units[at]))
            limits[row] += self._saved_at_start(openings[row])

        room = np.arange(_LONGEST_ROOM)
        in_words = np.stack([room, room / self._characters_in_a_word])
        charges = (_FULL_CHARGE / (1 + in_words / _HALVING_ROOM)).astype(np.float32)
        return Budget(limits, costs, charges, np.array(list(self._closers)), np.array(list(self._closers.values())))

    @property
    def _characters_in_a_word(self) -> int:
        return 2 if self._pipeline.script == "han" else 6

    def _saved_at_start(self, ids: Sequence[int]) -> tuple[int, int]:
        """The first token starts a word and has no space before it, whatever it does elsewhere."""
        texts = (self._texts[id] if id < len(self._texts) else _USUAL_WORD for id in ids)
        return (0, 1) if next(filter(None, texts), "")[:1].isspace() else (-1, 0)

    @cached_property
    def _costs(self) -> np.ndarray:
        return np.array([_cost(text) for text in self._texts])

    @cached_property
    def _closers(self) -> dict[int, int]:
        marks = ((id, text) for id, text in enumerate(self._texts) if not any(map(str.isalnum, text)))
        closers = {id: _STOP for id, text in marks if has_final_stop(text) and ".." not in text and "…" not in text}
        if SENTENCE_END in self._vocabulary.ids:
            closers[self._vocabulary.ids[SENTENCE_END]] = _MARK
        return closers | {EOS: _END}

    @cached_property
    def _texts(self) -> list[str]:
        """What each id adds to a text, with a space before it if it starts a word."""
        segmenter = self._vocabulary.segmenter
        if segmenter.spells_numbers:
            texts = list(cast("WholeTextSegmenter", segmenter).pieces.texts)
            texts[UNK] = "?"
            return texts
        return ["", self._text(UNKNOWN), *[""] * (FIRST_WORD - 2), *map(self._text, self._vocabulary.words)]

    def _text(self, unit: str) -> str:
        if self._pipeline.codes and unit.endswith(bpe.JOINER):  # its word is counted at its last piece
            return unit.removesuffix(bpe.JOINER)
        if unit.startswith("##") and unit[2:].isalpha() and self._vocabulary.segmenter.split(unit) != [unit]:
            return unit[2:]  # one of BERT's pieces, and no masked number
        if not self._finished:
            return " UNK" if unit == UNKNOWN else " " + unit
        if unit in SENTENCE_MARKS:
            return ""
        if self._pipeline.tokenizer == "char":
            return {SPACE: " ", UNKNOWN: "?"}.get(unit, unit)
        if unit == UNKNOWN:
            return _USUAL_WORD
        starts_a_word = unit[0].isalnum() or unit[0] == "#" or unit[0] in _OPENING_MARKS
        if unit in _OPENING_MARKS or unit == "n't" or is_unspaced(unit[0]) or not starts_a_word:
            return unit
        return " " + unit


def _cost(text: str) -> tuple[int, int]:
    """In words and in characters. A text that has no space before it goes on with the word before."""
    return len(f"a{text}a".split()) - 1, len(text)
