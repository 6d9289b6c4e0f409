"""Examples as padded tensors. B sources, S and T lengths, V the vocabulary's size, R real target tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sumtk.data.arrays import ArrayBatcher, Arrays, Padded, pad_rows
from sumtk.data.example import Example
from sumtk.data.vocabulary import PAD, Vocabulary


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy a CPU tensor to `device` without waiting for it."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


@dataclass(frozen=True)
class Batch(Padded[Tensor]):
    mask: Tensor  # [B, S], true at real tokens
    real: Tensor  # [R]: where the flattened targets are not padding

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Batch":
        parts: Any = dict(vars(arrays), mask=arrays.source != PAD, real=np.flatnonzero(arrays.targets != PAD))
        parts["features"] = {name: torch.from_numpy(feature) for name, feature in arrays.features.items()}
        tensors = {name: torch.from_numpy(part) for name, part in parts.items() if isinstance(part, np.ndarray)}
        return cls(**{**parts, **tensors})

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


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    return torch.from_numpy(pad_rows(rows))


class Batcher:
    """Makes batches of tensors. `ArrayBatcher` explains the arguments."""

    def __init__(self, vocabulary: Vocabulary, copies: bool, generates: bool = True, shortlist: int = 0) -> None:
        self.arrays = ArrayBatcher(vocabulary, copies, generates, shortlist)

    def __call__(self, examples: Sequence[Example]) -> Batch:
        return Batch.from_arrays(self.arrays(examples))
