"""Multi-head attention with four separate maps, as T5 and BART have it. Norms and residuals are the caller's."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.models.attention.base import at_least_float32, by_source
from sumtk.models.history import History, extended
from sumtk.models.layers.adapters import AdaptableLinear
from sumtk.models.layers.unpadding import Unpadding
from sumtk.models.runtime.packing import Freezable


class KeyValue(NamedTuple):
    """The encoder's output as one decoder layer reads it."""

    keys: Tensor  # [B, heads, S, head_dim]
    values: Tensor

    def weights(self, queries: Tensor, allowed: Tensor, scale: float) -> Tensor:
        """Each head's attention, which the fused kernel does not give."""
        return (at_least_float32(queries @ self.keys.mT) * scale).masked_fill(~allowed, -torch.inf).softmax(-1)


class MultiHeadAttention(Freezable):
    """`dropout` is an argument, not `self.training`, so that a layer which is worked out again gets the same."""

    def __init__(self, width: int, heads: int, head_dim: int, bias: bool, scale: float) -> None:
        super().__init__()
        self.heads = heads
        self.scale = scale
        self.query = AdaptableLinear(width, heads * head_dim, bias)
        self.key = AdaptableLinear(width, heads * head_dim, bias)
        self.value = AdaptableLinear(width, heads * head_dim, bias)
        self.output = AdaptableLinear(heads * head_dim, width, bias)
        self._each_alone = False

    def freeze(self) -> None:
        """Padding changes the order of attention's sums, and so their last bit.

        In int8 such a bit can tip a rounding, which tips more in each later layer, until the summary changes. So there
        each source is attended to alone, exactly as if it had no neighbours.
        """
        self._each_alone = self._precision == "int8"

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def _join(self, mixed: Tensor, like: Tensor) -> Tensor:
        return self.output(mixed.transpose(1, 2).reshape(*like.shape[:2], -1))

    def _mix(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, dropout: float) -> Tensor:
        return F.scaled_dot_product_attention(queries, keys, values, mask, dropout, scale=self.scale)

    def within(self, states: Tensor, unpadding: Unpadding, mask: Tensor, dropout: float) -> Tensor:
        """The encoder's attention, for `states` without padding. `mask` says what may be seen, or adds to scores."""
        maps = (self.query, self.key, self.value)
        if self._each_alone:
            return self.output(
                self._within_each([layer(states) for layer in maps], unpadding, mask).view(*states.shape[:-1], -1)
            )
        queries, keys, values = (self._split(unpadding.restore(layer(states))) for layer in maps)
        mixed = self._mix(queries, keys, values, mask, dropout)
        return self.output(unpadding.remove(mixed.transpose(1, 2).flatten(2)))

    def _within_each(self, projected: list[Tensor], unpadding: Unpadding, mask: Tensor) -> Tensor:
        lengths = unpadding.mask.sum(1).tolist()
        mixed = []
        for row, own in enumerate(zip(*(each.flatten(0, -2).split(lengths) for each in projected), strict=True)):
            queries, keys, values = (self._split(each[None]) for each in own)
            visible = mask[row : row + 1, :, : lengths[row], : lengths[row]]
            mixed.append(self._mix(queries, keys, values, visible, 0.0).transpose(1, 2).flatten(2)[0])
        return torch.cat(mixed)

    def _to_each(self, queries: Tensor, source: KeyValue, mask: Tensor) -> Tensor:
        mixed = []
        for row, length in enumerate(mask.sum(1).tolist()):
            keys, values = (each[row : row + 1, :, :length] for each in source)
            mixed.append(self._mix(queries[row : row + 1], keys, values, None, 0.0))
        return torch.cat(mixed)

    def to_past(
        self, states: Tensor, past: History | None, mask: Tensor | None, dropout: float
    ) -> tuple[Tensor, History]:
        """The decoder's attention to itself. The history holds the keys' heads, and then the values'."""
        past = extended(past, torch.cat([self._split(self.key(states)), self._split(self.value(states))], dim=1))
        keys, values = past.steps.chunk(2, dim=1)
        return self._join(self._mix(self._split(self.query(states)), keys, values, mask, dropout), states), past

    def read(self, encoded: Tensor, unpadding: Unpadding) -> KeyValue:
        maps = (self.key, self.value)
        return KeyValue(*(self._split(unpadding.restore(layer(encoded))).contiguous() for layer in maps))

    def to_source(
        self, states: Tensor, source: KeyValue, mask: Tensor, dropout: float, show: bool
    ) -> tuple[Tensor, Tensor | None]:
        """With `show`, also the heads' mean weights [N, T, S]."""
        queries = self._split(by_source(self.query(states), len(mask)))
        allowed = mask[:, None, None]
        weights = source.weights(queries, allowed, self.scale) if show else None
        if self._each_alone:
            mixed = self._to_each(queries, source, mask)
        elif weights is None:
            mixed = self._mix(queries, source.keys, source.values, allowed, dropout)
        else:
            mixed = F.dropout(weights, dropout).to(source.values.dtype) @ source.values
        return self._join(mixed, states), None if weights is None else weights.mean(1).view(*states.shape[:2], -1)
