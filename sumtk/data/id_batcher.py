"""Batches of whole words straight from a corpus's ids, several times faster than spelling out each example."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from sumtk.data.arrays import ArrayBatcher, Arrays, Padded
from sumtk.data.corpus import Split
from sumtk.data.example import Example
from sumtk.data.vocabulary import BOS, EOS, PAD, UNK
from sumtk.text.sentences import FULL_STOPS

T = TypeVar("T")
_OUTSIDE = -1  # a word of the corpus that the model's vocabulary lacks


class _OnDemand(Sequence[T]):
    """`make(index)` for each of `indices`, made when it is asked for. Most training never reads a batch's words."""

    def __init__(self, make: Callable[[int], T], indices: np.ndarray) -> None:
        self._make = make
        self._indices = indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return list(map(self._make, self._indices[at].tolist()))
        return self._make(int(self._indices[at]))


class IdBatcher:
    """Gives what `batcher` does for pairs of `split`, cut to these lengths. No side of a pair may be empty."""

    def __init__(self, split: Split, batcher: ArrayBatcher, max_source_len: int, max_target_len: int) -> None:
        self._split = split
        self._batcher = batcher
        self._max_source_len = max_source_len
        self._max_target_len = max_target_len
        corpus = split.vocabulary
        known = batcher.vocabulary.ids
        # Tables by the corpus's ids.
        self._model_ids = np.array([known.get(word, _OUTSIDE) for word in corpus.spellings], np.int64)
        self._model_ids[PAD] = PAD
        self._ends_sentence = np.array([word in FULL_STOPS for word in corpus.spellings])
        self._tag_ids = {
            kind: np.array([ids.get(tag, 0) for tag in corpus.tags[kind]], np.int64)
            for kind, ids in batcher.tag_ids.items()
            if kind in split.tags
        }

    def __call__(self, indices: np.ndarray) -> Arrays:
        words, lengths = self._split.sources.padded(indices, self._max_source_len)
        source = self._number_sources(words)
        targets = self._number_targets(indices, words, source)
        inputs = np.empty_like(targets)
        inputs[:, 0] = BOS
        inputs[:, 1:] = targets[:, :-1]
        inputs[targets == PAD] = PAD
        real = words != PAD
        sentences = self._number_sentences(indices, words) * real
        return Padded(
            source=source,
            lengths=np.minimum(lengths, self._max_source_len),
            sentence_counts=sentences.max(1) + 1,
            features={"sentence": sentences, **self._number_tags(indices, real)},
            inputs=inputs,
            targets=targets,
            shortlist=self._batcher.shortlist_for(source, targets),
            examples=_OnDemand(self._example, indices),
            units=_OnDemand(lambda index: self._example(index).source, indices),
            origins=_OnDemand(lambda index: range(len(self._example(index).source)), indices),
            vocabulary=self._batcher.vocabulary,
        )

    def _example(self, index: int) -> Example:
        return self._split[index].cut(self._max_source_len, self._max_target_len)

    def _number_sources(self, words: np.ndarray) -> np.ndarray:
        source = self._model_ids.take(words)
        outside = (source.ravel() == _OUTSIDE).nonzero()[0]
        first_places = _matches(words, words, outside).argmax(1)
        source.put(outside, len(self._batcher.vocabulary) + first_places)
        return source

    def _number_targets(self, indices: np.ndarray, source_words: np.ndarray, source: np.ndarray) -> np.ndarray:
        words, lengths = self._split.targets.padded(indices, self._max_target_len)
        if self._batcher.generates:
            ids = self._model_ids.take(words)
            outside = (ids.ravel() == _OUTSIDE).nonzero()[0]
            ids.put(outside, _copied(source_words, source, words, outside, UNK) if self._batcher.copies else UNK)
            counts = np.minimum(lengths, self._max_target_len)
        else:  # words that the source lacks are left out
            ids = _copied(source_words, source, words, np.arange(words.size), PAD).reshape(words.shape)
            ids = np.take_along_axis(ids, np.argsort(ids == PAD, axis=1, kind="stable"), axis=1)
            counts = np.count_nonzero(ids, axis=1)

        ending = (lengths <= self._max_target_len) | (counts == 0)  # a target that was cut gets no EOS
        width = int((counts + ending).max())
        targets = np.zeros((len(ids), width), np.int64)
        targets[:, : ids.shape[1]] = ids[:, :width]
        rows = ending.nonzero()[0]
        targets[rows, counts[rows]] = EOS
        return targets

    def _number_sentences(self, indices: np.ndarray, words: np.ndarray) -> np.ndarray:
        opens = np.zeros_like(words)  # 1 where a sentence other than the first starts
        opens[:, 1:] = self._ends_sentence.take(words[:, :-1])
        if len(self._split.starts.ids):  # marked sentences go by their marks alone
            starts, counts = self._split.starts.padded(indices, words.shape[1])
            opens[counts > 0] = 0
            rows, numbers = np.nonzero((starts > 0) & (starts < words.shape[1]))
            opens[rows, starts[rows, numbers]] = 1
        return opens.cumsum(1)

    def _number_tags(self, indices: np.ndarray, real: np.ndarray) -> dict[str, np.ndarray]:
        tags = {}
        for kind, ids in self._batcher.tag_ids.items():
            if kind in self._tag_ids:
                tags[kind] = self._tag_ids[kind].take(self._split.tags[kind].padded(indices, real.shape[1])[0]) * real
            else:
                tags[kind] = ids.get("", 0) * real.astype(np.int64)
        return tags


def _matches(source_words: np.ndarray, words: np.ndarray, places: np.ndarray) -> np.ndarray:
    """[places, S]: where its own source has the word at each of the flat `places` of `words`."""
    return source_words.take(places // words.shape[1], axis=0) == words.take(places)[:, None]


def _copied(
    source_words: np.ndarray, source: np.ndarray, words: np.ndarray, places: np.ndarray, otherwise: int
) -> np.ndarray:
    """For the word at each of those places, the id that it has in its own source, if it is there."""
    matches = _matches(source_words, words, places)
    return np.where(matches.any(1), source[places // words.shape[1], matches.argmax(1)], otherwise)
