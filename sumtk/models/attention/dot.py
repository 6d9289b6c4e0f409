from torch import Tensor

from sumtk.core.errors import SumtkError
from sumtk.core.registry import ATTENTION
from sumtk.models.attention.base import Attention, dot_scores


@ATTENTION.register("dot")
class Dot(Attention):
    """q . h (Luong et al. 2015)."""

    def __init__(self, query_dim: int, memory_dim: int, dim: int) -> None:
        super().__init__(query_dim, memory_dim, dim)
        if query_dim != memory_dim:
            raise SumtkError(
                f"Dot attention needs states of one width, and this model's are {query_dim} and {memory_dim} wide. "
                "Use --attention bilinear."
            )

    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        return dot_scores(query, keys)
