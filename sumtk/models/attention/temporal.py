from typing import Any

import torch
from torch import Tensor

from sumtk.core.registry import ATTENTION
from sumtk.models.attention.base import Attended, Keys, at_least_float32, attend
from sumtk.models.attention.bilinear import Bilinear


@ATTENTION.register("temporal")
class Temporal(Bilinear):
    """Bilinear scores, each discounted by its position's scores at earlier steps (Paulus et al. 2018)."""

    def forward(
        self, query: Tensor, source: Keys, state: Any = None, bias: Tensor | None = None
    ) -> tuple[Attended, Any]:
        scores = at_least_float32(self.scores(query, source.keys))  # masked only afterwards: -inf less -inf is NaN
        if state is None:
            totals = torch.cat([torch.zeros_like(scores[:, :1]), scores.logcumsumexp(1)], dim=1)
        else:
            totals = torch.cat([state, scores], dim=1).logcumsumexp(1)
        scores = scores - totals[:, :-1]
        return attend(scores if bias is None else scores + bias, source), totals[:, -1:]
