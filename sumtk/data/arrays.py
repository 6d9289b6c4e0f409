"""Examples as padded NumPy arrays. B sources, S and T lengths, V the vocabulary's size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from sumtk.data.example import Example
from sumtk.data.plan import bucket
from sumtk.data.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK, Vocabulary

Array = TypeVar("Array")


def pad_rows(rows: Sequence[Sequence[int]]) -> np.ndarray:
    padded = np.full((len(rows), max(1, *map(len, rows))), PAD, np.int64)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return padded


@dataclass(frozen=True)
class Padded(Generic[Array]):
    """Ids are extended: a source word outside the vocabulary has the id V + its first position."""

    source: Array  # [B, S]
    lengths: Array  # [B], always on the CPU
    sentence_counts: Array  # [B], likewise
    features: dict[str, Array]  # [B, S] each: "sentence", each kind of tag (0 if unknown), and the segmenter's
    inputs: Array  # [B, T]: BOS, then the target
    targets: Array  # [B, T]: the target, then EOS
    shortlist: Array | None  # the sorted ids that training's softmax is taken over, if not all
    examples: Sequence[Example]  # in words
    units: Sequence[Sequence[str]]  # each source in the model's units
    origins: Sequence[Sequence[int]]  # for each of those, the position of its word
    vocabulary: Vocabulary

    def __len__(self) -> int:
        return len(self.examples)

    def words(self, row: int, ids: Iterable[int]) -> tuple[list[str], Sequence[int]]:
        """The words that extended `ids` spell for source `row`, and where each starts. EOS and padding are left out."""
        return self.vocabulary.spell(ids, self.units[row], self.examples[row].source)


Arrays = Padded[np.ndarray]  # a batch before it meets an engine


def bucketed(arrays: Arrays) -> Arrays:
    """`arrays` with more padding after the sources, so that batches share CUDA graphs. It changes no model's result."""
    length = arrays.source.shape[1]
    padding = (0, 0), (0, bucket(length, 8, arrays.vocabulary.segmenter.longest_source) - length)
    features = {name: np.pad(feature, padding) for name, feature in arrays.features.items()}
    return replace(arrays, source=np.pad(arrays.source, padding), features=features)


class ArrayBatcher:
    """Numbers examples for a model whose head `copies` source words, `generates` vocabulary words, or both.

    A target word that such a head cannot produce becomes UNK, or is left out if the head only copies.
    """

    def __init__(self, vocabulary: Vocabulary, copies: bool, generates: bool = True, shortlist: int = 0) -> None:
        self.vocabulary = vocabulary
        self.copies = copies
        self.generates = generates
        self.shortlist = shortlist
        self.tag_ids = {kind: {tag: at for at, tag in enumerate(tags, 1)} for kind, tags in vocabulary.tags.items()}
        self._frequent = np.array(vocabulary.by_target_frequency[:shortlist] if shortlist else [])

    def __call__(self, examples: Sequence[Example]) -> Arrays:
        segmenter = self.vocabulary.segmenter
        segmented, origins = zip(*map(segmenter.segment, examples), strict=True)
        source_ids, target_ids = zip(*map(self._number, segmented), strict=True)
        features = [
            {"sentence": example.sentences, **self._number_tags(example), **segmenter.features(example)}
            for example in segmented
        ]
        source = pad_rows(source_ids)
        targets = pad_rows(target_ids)
        return Padded(
            source=source,
            lengths=np.array([len(ids) for ids in source_ids], np.int64),
            sentence_counts=np.array([example.sentences[-1] + 1 for example in segmented], np.int64),
            features={name: pad_rows([each[name] for each in features]) for name in features[0]},
            inputs=pad_rows([[BOS, *ids[:-1]] for ids in target_ids]),
            targets=targets,
            shortlist=self.shortlist_for(source, targets),
            examples=examples,
            units=[example.source for example in segmented],
            origins=origins,
            vocabulary=self.vocabulary,
        )

    def _number(self, example: Example) -> tuple[list[int], list[int]]:
        """The extended ids of the source, and of the target with its EOS."""
        known = self.vocabulary.ids
        size = len(self.vocabulary)
        unknown: dict[str, int] = {}
        source = [known.get(word) or unknown.setdefault(word, size + at) for at, word in enumerate(example.source)]
        if not self.generates:
            in_source = dict(zip(example.source, source, strict=True))
            target = [in_source[word] for word in example.target if word in in_source]
        elif self.copies:
            target = [known.get(word) or unknown.get(word, UNK) for word in example.target]
        else:
            target = [known.get(word, UNK) for word in example.target]
        if example.complete or not target:
            target.append(EOS)
        return source, target

    def _number_tags(self, example: Example) -> dict[str, list[int]]:
        untagged = [""] * len(example.source)
        return {
            kind: [ids.get(tag, 0) for tag in example.tags.get(kind, untagged)] for kind, ids in self.tag_ids.items()
        }

    def shortlist_for(self, source: np.ndarray, targets: np.ndarray) -> np.ndarray | None:
        """The special ids and the batch's own words, topped up with the most frequent target words."""
        size = len(self.vocabulary)
        if not 0 < self.shortlist < size:
            return None
        chosen = np.zeros(size + source.shape[1], bool)  # by extended id
        chosen[:FIRST_WORD] = True
        chosen[source.ravel()] = True
        chosen[targets.ravel()] = True
        missing = max(0, self.shortlist - np.count_nonzero(chosen[:size]))
        chosen[self._frequent.compress(~chosen.take(self._frequent))[:missing]] = True
        return np.flatnonzero(chosen[:size])
