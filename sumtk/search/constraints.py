"""Step scorers that forbid tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from sumtk.data.vocabulary import EOS, PAD


@dataclass
class MinimumLength:
    length: int

    def __call__(self, tokens: Tensor, sources: Tensor) -> tuple[Tensor, float] | None:
        return (tokens.new_full((len(tokens), 1), EOS), -torch.inf) if tokens.size(1) < self.length else None


@dataclass
class NoRepeatedNgram:
    """An n-gram that holds one of `exempt` may recur: every pair of sentences meets in `. </t> <t>`."""

    size: int
    exempt: Sequence[int] = ()

    def __call__(self, tokens: Tensor, sources: Tensor) -> tuple[Tensor, float] | None:
        length = tokens.size(1)
        if length < self.size:
            return None
        ngrams = tokens.unfold(1, self.size, 1)  # [N, count, size]
        repeats = (ngrams[..., :-1] == tokens[:, None, length - self.size + 1 :]).all(-1)
        for token in self.exempt:
            repeats &= (ngrams != token).all(-1)
        return ngrams[..., -1].masked_fill(~repeats, PAD), -torch.inf


@dataclass
class Barred:
    ids: Tensor  # [B, M], padded with PAD

    def __call__(self, tokens: Tensor, sources: Tensor) -> tuple[Tensor, float]:
        return self.ids[sources], -torch.inf
