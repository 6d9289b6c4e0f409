"""Embeddings of words and of positions."""

import math

import torch
from torch import Tensor, nn

from sumtk.data.vocabulary import UNK


class Embedding(nn.Embedding):
    """Reads extended ids: a word outside the vocabulary gets UNK's vector.

    A `scaled` table holds values of variance 1/D, which suits a tied output layer, and gives them out at variance 1.
    """

    def __init__(self, size: int, dim: int, std: float = 1.0, scaled: bool = False) -> None:
        self.scale = math.sqrt(dim) if scaled else 1.0
        super().__init__(size, dim, _weight=torch.empty(size, dim))
        nn.init.normal_(self.weight, std=std / self.scale)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.masked_fill(input >= self.num_embeddings, UNK)) * self.scale


class LearnedPositions(nn.Embedding):
    """Positions past the table's end share its last vector."""

    def __init__(self, dim: int, size: int = 1024, std: float = 0.1) -> None:
        super().__init__(size, dim, _weight=torch.empty(size, dim))
        nn.init.normal_(self.weight, std=std)

    def span(self, length: int) -> Tensor:
        return self(torch.arange(length, device=self.weight.device))

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.clamp(max=self.num_embeddings - 1))


def add_sinusoids(embedded: Tensor, positions: Tensor | None = None) -> Tensor:
    """Add the fixed position signals of Vaswani et al. 2017 to [N, T, D]. `positions` [T] count from 0 by default."""
    _, length, dim = embedded.shape
    rates = 10_000 ** (-torch.arange(0, dim, 2, device=embedded.device) / dim)
    if positions is None:
        positions = torch.arange(length, device=embedded.device)
    angles = positions[:, None] * rates
    return embedded + torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :dim].to(embedded.dtype)
