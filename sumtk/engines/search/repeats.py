"""`--block-repeats`: no loop, no repeated phrase and no repeated sentence, from a model that writes pieces of words.

To forbid a piece in the middle of a word makes the model misspell that word, and to forbid the start of a name makes it
write another name. So `NoRepeats` forbids only the start of an ordinary word, unless a loop is already under way.
Whether a sentence is a repeat is known only once it has ended, so `without_repeats` takes such things out afterwards.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.data.vocabulary import PAD, Vocabulary
from sumtk.engines.search.decoding import Constraint, Step
from sumtk.models.runtime.namespace import Array, namespace, padded
from sumtk.text.sentences import has_final_stop, sentence_ends, split_sentences

if TYPE_CHECKING:
    from sumtk.models.pretrained.segmenter import WholeTextSegmenter

# What a piece starts: nothing, a word in lower case, or any other word, such as a name or a number. T5 often writes
# the space before a word as a piece by itself, and then the next piece decides.
_INSIDE, _ORDINARY, _NAME, _SPACE = range(4)
_SHORTEST_LOOP = 8  # repeated pieces. Fewer may be meant, as in "6-4, 6-4, 6-4"
_LOOPS = (
    re.compile(r"(?<!\S)(\S.{0,300}?)(?:[,;]? \1(?!\d)){2,}"),  # any words, three times
    # Twice. But "had had" and "told Ann Lee Ann Lee was late" are English, so short words and names must be three.
    re.compile(r"(?<!\S)([a-z]{5,}|\S{4,} [a-z]{4,}|(?:\S+ ){2,60}?\S+?)(?: \1(?!\w))+"),
    re.compile(r"([^\s\d]{1,20}?)\1{4,}"),  # inside a word, five times
)


@lru_cache(maxsize=4)
def _texts(vocabulary: Vocabulary) -> list[str]:
    """What each id spells. One that is no whole character has a letter to itself, so that it equals no other."""
    if not vocabulary.segmenter.spells_numbers:
        raise SumtkError("--block-repeats is for t5 and bart. For this model, use --no-repeat-ngram-size.")
    texts = cast("WholeTextSegmenter", vocabulary.segmenter).pieces.texts
    return [(text or "\ufffd").replace("\ufffd", chr(0x4E00 + id % 20_000)) for id, text in enumerate(texts)]


@lru_cache(maxsize=4)
def kinds_of(vocabulary: Vocabulary) -> np.ndarray:
    """[2, V]: what each id starts, and what it starts after a bare space."""

    def kind(text: str) -> int:
        if text.isspace():
            return _SPACE
        if not text[0].isspace():
            return _INSIDE
        return _ORDINARY if text[1].islower() else _NAME

    return np.array([[kind(space + text) for text in _texts(vocabulary)] for space in ("", " ")])


class Matches(NamedTuple):
    """For each distance, from `reach` down to 1: how much of a hypothesis's end equals what stood that far back."""

    pieces: Array  # [N, reach]
    words: Array  # [N, reach]: ordinary ones only, so that a name of several words may recur too
    kind: Array  # [N, 1]: of the word that is being written


@dataclass
class NoRepeats(Constraint):
    kinds: Array  # from `kinds_of`
    size: int  # no phrase with this many ordinary words may recur; 0 breaks only loops
    reach: int  # the longest that a summary can be

    def apply(self, step: Step, state: Matches | None) -> Matches:
        xp = namespace(step.last)
        history = step.latest(self.reach + 1)
        following = history[:, 1:]  # the piece that would carry each match on
        same = (history[:, :-1] == step.last) & (step.last != PAD)
        before = state or Matches(0, 0, xp.full_like(step.last, _INSIDE))
        kind = self.kinds[1 * (before.kind == _SPACE), step.last]
        pieces = (before.pieces + 1) * same
        words = (before.words + (kind == _ORDINARY)) * same
        kind = xp.where(kind == _INSIDE, before.kind, kind)
        starts = self.kinds[0][following]
        starts = xp.where(starts == _SPACE, self.kinds[1][padded(following, 0, 1, PAD)[:, 1:]], starts)

        # A match as long as its distance is a loop. One with no word's start in it has to be broken inside the word.
        loop = xp.arange(self.reach, 0, -1, device=same.device).clip(min=_SHORTEST_LOOP)
        barred = pieces >= loop * (1 + (starts == _INSIDE))
        if self.size:
            barred |= (words >= self.size - 1) & (starts == _ORDINARY) & (kind != _NAME)
        step.bar(following * barred, written=True)  # PAD, which is 0, elsewhere
        return Matches(pieces, words, kind)


def without_repeats(ids: Sequence[int], source: Sequence[int], vocabulary: Vocabulary) -> list[int]:
    """`ids` with each sentence once, and with one turn of each loop, unless the `source` has that loop too."""
    texts = _texts(vocabulary)
    original = "".join(texts[id] for id in source).casefold()
    pieces = [texts[id] for id in ids]
    edges = list(pairwise(accumulate(map(len, pieces), initial=0)))
    text = "".join(pieces)
    for start, end in chain(_further_turns(text, original), _repeated_sentences(text)):
        kept = [id for id, (first, last) in zip(ids, edges, strict=True) if first < start or last > end]
        if len(kept) < len(ids):
            return without_repeats(kept, source, vocabulary)
    return list(ids)


def _further_turns(text: str, source: str) -> Iterator[tuple[int, int]]:
    for pattern in _LOOPS:
        for loop in pattern.finditer(text):
            if loop[0].casefold() not in source:
                yield loop.end(1), loop.end()


def _repeated_sentences(text: str) -> Iterator[tuple[int, int]]:
    """With a last one that breaks off while it repeats another."""
    seen: list[list[str]] = []
    for start, end in pairwise([0, *sentence_ends(text, split_sentences(text))]):
        words = re.findall(r"\w+", text[start:end].casefold())
        length = None if has_final_stop(text[start:end]) else len(words)
        if words and any(words == earlier[:length] for earlier in seen):
            yield start, end
        seen.append(words)
