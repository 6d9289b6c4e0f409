from typing import Any

import torch
from torch import Tensor, nn

from sumtk.core.registry import ATTENTION
from sumtk.models.attention.additive import Additive
from sumtk.models.attention.base import Attended, Keys, attend, by_source
from sumtk.models.attention.blockwise import blockwise_scores
from sumtk.models.nest import unroll
from sumtk.models.reuse import affine, learns_on_cpu


@ATTENTION.register("coverage")
class Coverage(Additive):
    """Additive attention that also reads how much attention each position has had (See et al. 2017).

    The new weight starts at zero, so a model trained with additive attention can take it on unchanged.
    """

    criteria = {"coverage": 1.0}

    def __init__(self, query_dim: int, memory_dim: int, dim: int) -> None:
        super().__init__(query_dim, memory_dim, dim)
        self.coverage = nn.Parameter(torch.zeros(dim))

    def _covered_scores(self, queries: Tensor, keys: Tensor, covered: Tensor) -> Tensor:
        if learns_on_cpu(keys):
            return blockwise_scores(2 * self.vector, queries, keys, covered, 2 * self.coverage)
        summed = queries[:, :, None] + keys[:, None]  # [B, K, S, width]
        return self._read(torch.addcmul(summed, covered[..., None], self.coverage, value=2))

    def forward(
        self, query: Tensor, source: Keys, state: Any = None, bias: Tensor | None = None
    ) -> tuple[Attended, Any]:
        sources, length = source.mask.shape
        biases = iter(bias.split(1, dim=1)) if bias is not None else None

        def step(projected: Tensor, covered: Tensor) -> tuple[Attended, Tensor]:
            scores = self._covered_scores(by_source(projected, sources), source.keys, by_source(covered, sources))
            scores = scores.view(-1, 1, length)
            attended = attend(scores + next(biases) if biases else scores, source)
            return attended._replace(facts={"coverage": covered}), covered + attended.weights

        if state is None:
            state = self.coverage.new_zeros(len(query), 1, length)
        return unroll(step, 2 * affine(self.query, query), state)
