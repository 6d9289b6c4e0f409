from torch import Tensor, nn

from sumtk.core.registry import ATTENTION
from sumtk.models.attention.base import Attention, dot_scores
from sumtk.models.reuse import product


@ATTENTION.register("bilinear")
class Bilinear(Attention):
    """q . (W h), the "general" score of Luong et al. 2015.

    It is worked out as (q W) . h, so that the keys are the values, and a step reads half as much memory.
    """

    def __init__(self, query_dim: int, memory_dim: int, dim: int) -> None:
        super().__init__(query_dim, memory_dim, dim)
        self.key = nn.Linear(memory_dim, query_dim, bias=False)

    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        return dot_scores(product(query.flatten(0, 1), self.key.weight).unflatten(0, query.shape[:2]), keys)
