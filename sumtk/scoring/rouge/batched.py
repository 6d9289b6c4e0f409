"""ROUGE-N's and ROUGE-L's counts for many pairs at once, in NumPy. They equal those of counting.py, which defines them.

A pair is a hypothesis and one reference. Each distinct word of each pair gets a number of its own, so that counting
numbers over the whole batch never mixes two pairs.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from sumtk.scoring.rouge.counting import Counts, ratio
from sumtk.scoring.rouge.protocols import RougeSettings
from sumtk.scoring.rouge.stemmer import stemmer
from sumtk.scoring.rouge.tokens import limit_words, words_of

_MEASURES = frozenset(["rougeL", *(f"rouge{n}" for n in range(1, 10))])
_BITS = 64  # a reference's sentence is one integer, with a bit for each token
_MOST_SENTENCES = 16  # of a reference. With the next limit, this bounds a batch's memory
_MOST_TOKENS = 512  # of a hypothesis
Ids = list[list[int]]  # a text's sentences


class WordIds(dict[str, int]):
    """An id for each word, which words of one stem share. So a word is stemmed only when it is first seen."""

    def __init__(self, settings: RougeSettings) -> None:
        self.settings = settings
        self._stems: dict[str, int] = {}

    def __missing__(self, word: str) -> int:
        key = stemmer(self.settings.wordnet)(word) if self.settings.stem else word
        self[word] = self._stems.setdefault(key, len(self._stems))
        return self[word]

    def of(self, sentences: list[str]) -> Ids:
        if self.settings.word_limit:
            sentences = limit_words(sentences, self.settings.word_limit)
        return [list(map(self.__getitem__, words_of(sentence, self.settings))) for sentence in sentences]


def count_together(
    hypotheses: Sequence[list[str]], references: Sequence[list[list[str]]], measures: Sequence[str], ids: WordIds
) -> list[dict[str, list[Counts]]]:
    """For each example, by measure, its counts against each reference. What a batch cannot count is left out."""
    counted: list[dict[str, list[Counts]]] = [{} for _ in hypotheses]
    measures = [measure for measure in measures if measure in _MEASURES]
    if ids.settings.byte_limit or not measures:  # a byte limit gives two views of a text that differ
        return counted
    owners = []
    offered = []
    wanted = []
    for counts, hypothesis, row in zip(counted, hypotheses, references, strict=True):
        own = ids.of(hypothesis)
        others = [ids.of(text) for text in row]
        if sum(map(len, own)) <= _MOST_TOKENS and all(map(_fits_as_reference, others)):
            for other in others:
                owners.append(counts)
                offered.append(own)
                wanted.append(other)
    if owners:
        batch = _PairBatch(offered, wanted)
        for measure in measures:
            for counts, found in zip(owners, batch.counts(measure), strict=True):
                counts.setdefault(measure, []).append(found)
    return counted


def _fits_as_reference(text: Ids) -> bool:
    return len(text) <= _MOST_SENTENCES and max(map(len, text), default=0) <= _BITS


class _PairBatch:
    """All tokens lie in one row: those of every hypothesis, then those of every reference."""

    def __init__(self, hypotheses: Sequence[Ids], references: Sequence[Ids]) -> None:
        texts = [*hypotheses, *references]
        sentences = list(chain.from_iterable(texts))
        self._pairs = len(hypotheses)
        self._lengths = np.array([sum(map(len, text)) for text in texts], np.int64)
        self._sentence_counts = np.array(list(map(len, texts)), np.int64)
        self._sentence_lengths = np.array(list(map(len, sentences)), np.int64)

        ids = np.fromiter(chain.from_iterable(sentences), np.int64)
        self._text_of, self._position = _spread(self._lengths)  # of each token
        self._is_wanted = self._text_of >= self._pairs  # in a reference
        self._pair_of = np.where(self._is_wanted, self._text_of - self._pairs, self._text_of)
        self._words = _renumber(self._pair_of * (ids.max(initial=0) + 1) + ids)

    def counts(self, measure: str) -> list[Counts]:
        if measure == "rougeL":
            hits = self._subsequence_hits().tolist()
            sizes = self._lengths.tolist()
        else:
            n = int(measure[-1])
            hits = self._ngram_hits(n).tolist()
            sizes = np.maximum(self._lengths - n + 1, 0).tolist()
        found = []
        for hit, offered, wanted in zip(hits, sizes[: self._pairs], sizes[self._pairs :], strict=True):
            recall = ratio(hit, wanted)
            found.append(Counts(hit, wanted, offered, rank=recall if measure == "rougeL" else round(recall, 5)))
        return found

    def _ngram_hits(self, n: int) -> np.ndarray:
        starts = np.flatnonzero(self._position + n <= self._lengths[self._text_of])
        ngrams = self._words[starts]
        for offset in range(1, n):
            ngrams = _renumber(ngrams * len(self._words) + self._words[starts + offset])
        return self._clipped_hits(ngrams, starts)

    def _clipped_hits(self, units: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """For each pair, its matching units. One counts as often as the side with fewer of it has it."""
        is_wanted = self._is_wanted[starts]
        size = len(self._words)
        hits = np.minimum(np.bincount(units[is_wanted], minlength=size), np.bincount(units[~is_wanted], minlength=size))
        pair_of_unit = np.zeros(size, np.int64)
        pair_of_unit[units] = self._pair_of[starts]
        return np.bincount(pair_of_unit, hits, minlength=self._pairs).astype(np.int64)

    def _subsequence_hits(self) -> np.ndarray:
        text_of_sentence, rank = _spread(self._sentence_counts)
        first_sentence = np.cumsum(self._sentence_counts) - self._sentence_counts
        first_token = np.cumsum(self._sentence_lengths) - self._sentence_lengths
        sentence_of, position = _spread(self._sentence_lengths)

        # masks[word, k] has a bit for each place of the word in the k-th sentence of its pair's reference.
        wanted = np.flatnonzero(self._is_wanted)
        bits = np.uint64(1) << position[wanted].astype(np.uint64)
        masks = np.zeros((self._words.max(initial=0) + 1, self._sentence_counts[self._pairs :].max()), np.uint64)
        np.add.at(masks, (self._words[wanted], rank[sentence_of[wanted]]), bits)

        # Each sentence of a hypothesis meets each of its reference. With the longest first, the meetings that have
        # a token at a given step are the first few.
        offered = np.flatnonzero(text_of_sentence < self._pairs)
        offered = offered[np.argsort(-self._sentence_lengths[offered])]
        reference = text_of_sentence[offered] + self._pairs
        owner, k = _spread(self._sentence_counts[reference])
        starts = first_token[offered[owner]]
        lengths = self._sentence_lengths[offered[owner]]
        matches = []
        for step in range(lengths.max(initial=0)):
            active = np.count_nonzero(lengths > step)
            matches.append(masks[self._words[starts[:active] + step], k[:active]])

        union = np.zeros(len(self._sentence_lengths), np.uint64)
        np.bitwise_or.at(union, first_sentence[reference[owner]] + k, _common_positions(matches, len(starts)))
        counted = ~self._is_wanted
        counted[wanted] = union[sentence_of[wanted]] & bits != 0
        return self._clipped_hits(self._words[counted], np.flatnonzero(counted))


def _common_positions(matches: list[np.ndarray], meetings: int) -> np.ndarray:
    """As its namesake in counting.py, as bits. `matches[j]` is where each meeting's reference has its j-th token."""
    everything = np.full(meetings, 2**_BITS - 1, np.uint64)
    column = everything
    columns = []
    for match in matches:
        column = column[: len(match)]
        carried = column & match
        column = (column + carried) | (column - carried)
        columns.append(column)

    # The walk back climbs each column to the last row that matches or that is larger than the row before it.
    common = np.zeros(meetings, np.uint64)
    rows_left = everything
    for match, column in zip(reversed(matches), reversed(columns), strict=True):
        active = len(match)
        up_to_stop = _fill_below((match | ~column) & rows_left[:active])
        hit = (up_to_stop ^ (up_to_stop >> 1)) & match
        common[:active] |= hit
        rows_left[:active] = up_to_stop ^ hit
    return common


def _fill_below(bits: np.ndarray) -> np.ndarray:
    """Set every bit below the highest one that is set."""
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits | bits >> shift
    return bits


def _spread(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes in a row, each item's group and its place in it: [2, 1] gives [0, 0, 1], [0, 1, 0]."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group]


def _renumber(keys: np.ndarray) -> np.ndarray:
    """Numbers from 0, which are equal where the keys are."""
    return np.unique(keys, return_inverse=True)[1]
