from torch import Tensor, nn

from sumtk.core.registry import ATTENTION
from sumtk.models.attention.base import Attention, dot_scores


@ATTENTION.register("bilinear")
class Bilinear(Attention):
    """q . (W h), the "general" score of Luong et al. 2015."""

    def __init__(self, query_dim: int, memory_dim: int, dim: int) -> None:
        super().__init__(query_dim, memory_dim, dim)
        self.key = nn.Linear(memory_dim, query_dim, bias=False)

    def project(self, states: Tensor) -> Tensor:
        return self.key(states)

    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        return dot_scores(query, keys)
