"""Examples as padded tensors. B sources, S and T lengths, V the vocabulary's size, R real target tokens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from sumtk.data.arrays import ArrayBatcher, Arrays, pad_rows
from sumtk.data.example import Example
from sumtk.data.vocabulary import PAD, Vocabulary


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

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Batch":
        return cls(
            source=torch.from_numpy(arrays.source),
            mask=torch.from_numpy(arrays.source != PAD),
            lengths=torch.from_numpy(arrays.lengths),
            sentence_counts=torch.from_numpy(arrays.sentence_counts),
            features={name: torch.from_numpy(feature) for name, feature in arrays.features.items()},
            inputs=torch.from_numpy(arrays.inputs),
            targets=torch.from_numpy(arrays.targets),
            real=torch.from_numpy(np.flatnonzero(arrays.targets != PAD)),
            shortlist=None if arrays.shortlist is None else torch.from_numpy(arrays.shortlist),
            examples=arrays.examples,
            units=arrays.units,
            origins=arrays.origins,
            vocabulary=arrays.vocabulary,
        )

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
        return self.vocabulary.spell(ids, self.units[row], self.examples[row].source)


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    return torch.from_numpy(pad_rows(rows))


class Batcher:
    """Makes batches of tensors. `ArrayBatcher` explains the arguments."""

    def __init__(self, vocabulary: Vocabulary, copies: bool, generates: bool = True, shortlist: int = 0) -> None:
        self.arrays = ArrayBatcher(vocabulary, copies, generates, shortlist)

    def __call__(self, examples: Sequence[Example]) -> Batch:
        return Batch.from_arrays(self.arrays(examples))
