"""Examples as padded tensors. B sources, S and T lengths, V the vocabulary's size, R real target tokens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from sumtk.data.example import Example
from sumtk.data.vocabulary import BOS, EOS, PAD, UNK, Vocabulary


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy a CPU tensor to `device` without waiting for it."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


@dataclass(frozen=True)
class Batch:
    """Ids are extended: a source word outside the vocabulary has the id V + its first position."""

    source: Tensor  # [B, S]
    mask: Tensor  # [B, S], true at real tokens
    lengths: Tensor  # [B], always on the CPU
    sentence_counts: Tensor  # [B], likewise
    features: dict[str, Tensor]  # [B, S] each: "sentence", each kind of tag (0 if unknown), and the segmenter's
    inputs: Tensor  # [B, T]: BOS, then the target
    targets: Tensor  # [B, T]: the target, then EOS
    real: Tensor  # [R]: where the flattened targets are not padding
    shortlist: Tensor | None  # the sorted ids that training's softmax is taken over, if not all
    examples: Sequence[Example]  # in words
    units: Sequence[Sequence[str]]  # each source in the model's units
    origins: Sequence[Sequence[int]]  # for each of those, the position of its word
    vocabulary: Vocabulary

    def __len__(self) -> int:
        return len(self.examples)

    def to(self, device: torch.device | str) -> "Batch":
        move = partial(send, device=torch.device(device))
        return replace(
            self,
            source=move(self.source),
            mask=move(self.mask),
            features={name: move(feature) for name, feature in self.features.items()},
            inputs=move(self.inputs),
            targets=move(self.targets),
            real=move(self.real),
            shortlist=None if self.shortlist is None else move(self.shortlist),
        )

    def words(self, row: int, ids: Iterable[int]) -> tuple[list[str], Sequence[int]]:
        """The words that extended `ids` spell for source `row`, and where each starts. EOS and padding are left out."""
        known, size = self.vocabulary.spellings, len(self.vocabulary)
        units = [known[at] if at < size else self.units[row][at - size] for at in ids if at not in (PAD, BOS, EOS)]
        return self.vocabulary.segmenter.join(units, self.examples[row].source)


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    padded = np.full((len(rows), max(1, *map(len, rows))), PAD, np.int64)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return torch.from_numpy(padded)


class Batcher:
    """Makes batches for a model whose head `copies` source words, `generates` vocabulary words, or both.

    A target word that such a head cannot produce becomes UNK, or is left out if the head only copies.
    """

    def __init__(self, vocabulary: Vocabulary, copies: bool, generates: bool = True, shortlist: int = 0) -> None:
        self.vocabulary, self.copies, self.generates, self.shortlist = vocabulary, copies, generates, shortlist
        self._tag_ids = {kind: {tag: at for at, tag in enumerate(tags, 1)} for kind, tags in vocabulary.tags.items()}
        self._frequent = np.array(vocabulary.by_target_frequency[:shortlist] if shortlist else [])

    def __call__(self, examples: Sequence[Example]) -> Batch:
        segmenter = self.vocabulary.segmenter
        segmented, origins = zip(*map(segmenter.segment, examples), strict=True)
        sources, wholes = zip(*map(self._number, segmented), strict=True)
        features = [
            {"sentence": example.sentences, **self._number_tags(example), **segmenter.features(example)}
            for example in segmented
        ]
        source, targets = pad(sources), pad(wholes)
        return Batch(
            source=source,
            mask=source != PAD,
            lengths=torch.tensor([len(ids) for ids in sources]),
            sentence_counts=torch.tensor([example.sentences[-1] + 1 for example in segmented]),
            features={name: pad([each[name] for each in features]) for name in features[0]},
            inputs=pad([[BOS, *ids[:-1]] for ids in wholes]),
            targets=targets,
            real=(targets != PAD).flatten().nonzero()[:, 0],
            shortlist=self._shortlist(source, targets) if 0 < self.shortlist < len(self.vocabulary) else None,
            examples=examples,
            units=[example.source for example in segmented],
            origins=origins,
            vocabulary=self.vocabulary,
        )

    def _number(self, example: Example) -> tuple[list[int], list[int]]:
        known, size = self.vocabulary.ids, len(self.vocabulary)
        unknown: dict[str, int] = {}
        source = [known.get(word) or unknown.setdefault(word, size + at) for at, word in enumerate(example.source)]
        if not self.generates:
            in_source = dict(zip(example.source, source, strict=True))
            target = [in_source[word] for word in example.target if word in in_source]
        else:
            target = [known.get(word) or (unknown.get(word, UNK) if self.copies else UNK) for word in example.target]
        return source, [*target, EOS] if example.complete or not target else target

    def _number_tags(self, example: Example) -> dict[str, list[int]]:
        untagged = [""] * len(example.source)
        return {
            kind: [ids.get(tag, 0) for tag in example.tags.get(kind, untagged)] for kind, ids in self._tag_ids.items()
        }

    def _shortlist(self, source: Tensor, targets: Tensor) -> Tensor:
        """The special ids and the batch's own words, topped up with the most frequent target words."""
        own = np.unique(np.concatenate([[PAD, UNK, BOS, EOS], source.numpy().ravel(), targets.numpy().ravel()]))
        own = own[own < len(self.vocabulary)]
        others = self._frequent[~np.isin(self._frequent, own)][: max(0, self.shortlist - len(own))]
        return torch.from_numpy(np.sort(np.concatenate([own, others])))
