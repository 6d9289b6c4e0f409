import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from sumtk.core.registry import ATTENTION
from sumtk.models.attention.base import Attention, at_least_float32, by_source
from sumtk.models.attention.blockwise import blockwise_scores
from sumtk.models.reuse import affine, learns_on_cpu

# The most elements in one [B, K*T, S, width] temporary. When a CPU decodes, it should stay in the cache.
_CHUNK, _CACHED_CHUNK = 1 << 24, 1 << 19


@ATTENTION.register("additive")
class Additive(Attention):
    """v . tanh(W q + U h + b) (Bahdanau et al. 2015).

    It is worked out as 2v . sigmoid(2(W q + U h + b)), which differs by a constant that the softmax ignores,
    because a CPU takes a third of the time for a sigmoid.
    """

    def __init__(self, query_dim: int, memory_dim: int, dim: int) -> None:
        super().__init__(query_dim, memory_dim, dim)
        self.query = nn.Linear(query_dim, dim)
        self.key = nn.Linear(memory_dim, dim, bias=False)
        self.vector = nn.Parameter(torch.empty(dim).uniform_(-(dim**-0.5), dim**-0.5))

    def project(self, states: Tensor) -> Tensor:
        return 2 * self.key(states)

    def _read(self, summed: Tensor) -> Tensor:
        return 2 * at_least_float32(F.linear(summed.sigmoid_(), self.vector[None])[..., 0])

    def _compare(self, queries: Tensor, keys: Tensor) -> Tensor:
        return self._read(queries[:, :, None] + keys[:, None])

    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        queries = by_source(2 * affine(self.query, query), len(keys))
        if learns_on_cpu(keys):
            return blockwise_scores(2 * self.vector, queries, keys).view(*query.shape[:2], -1)
        limit = _CACHED_CHUNK if keys.is_cpu else _CHUNK
        sources = max(1, limit // (queries.size(1) * keys[0].numel()))
        if sources >= len(keys):
            return self._compare(queries, keys).view(*query.shape[:2], -1)
        chunks = []
        for chunk in zip(queries.split(sources), keys.split(sources), strict=True):
            if torch.is_grad_enabled():
                # Backward works each chunk out again rather than keep them all. Nothing here is random, and a CUDA
                # graph may not save the generator's state.
                chunks.append(checkpoint(self._compare, *chunk, use_reentrant=False, preserve_rng_state=False))
            else:
                chunks.append(self._compare(*chunk))
        return torch.cat(chunks).view(*query.shape[:2], -1)
