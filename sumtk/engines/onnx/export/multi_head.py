"""Multi-head attention, as the three kinds of Transformer use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sumtk.engines.onnx.export.builder import Builder
from sumtk.models.runtime.onnx_graph import Value

_END = 2**63 - 1  # of a slice


class Affine(NamedTuple):
    weight: Tensor
    bias: Tensor | None


@dataclass
class MultiHead:
    """The four maps are anything with a `weight` and a `bias`."""

    build: Builder
    heads: int
    scale: float
    query: Any
    key: Any
    value: Any
    output: Any

    @cached_property
    def _head_dim(self) -> int:
        return len(self.query.weight) // self.heads

    def _by_head(self, layer: Any, states: Value) -> Value:
        """The encoder's rows, which have no padding, through `layer`, as [B, heads, S, head_dim]."""
        padded = self.build.with_padding(self.build.linear(layer, states))
        return padded.reshape(0, 0, self.heads, self._head_dim).permute(0, 2, 1, 3)

    def _mix(self, queries: Value, keys: Value, values: Value, bias: Value) -> Value:
        return (queries.times_transposed(keys, self.scale) + bias).apply("Softmax") @ values

    def _scores(self, queries: Value, keys: Value) -> Value:
        """For a step's few queries. The kernel copies a product's right side, so what is large stands on the left."""
        return keys.times_transposed(queries, self.scale).permute(0, 1, 3, 2)

    def _out(self, mixed: Value) -> Value:
        return self.build.affine(mixed, self.output.weight, self.output.bias, is_even=True)

    def within(self, states: Value, biases: Sequence[Value]) -> Value:
        """The encoder's attention. Each head has a bias for its scores [B, S, S], which must hide the padding.

        The heads go one by one, so that their scores stay in the processor's cache.
        """
        build = self.build
        maps = (self.query, self.key, self.value)
        by_head = (build.with_padding(build.linear(layer, states)).chunk(self.heads) for layer in maps)
        mixed = build.encoder.concat([self._mix(*head) for head in zip(*by_head, biases, strict=True)])
        return self._out(build.without_padding(mixed, self.heads * self._head_dim))

    def to_past(self, states: Value, bias: Value) -> Value:
        """The decoder's attention to itself, for `states` [N, width]. `bias` must hide other hypotheses' slots."""
        build = self.build
        maps = (self.query, self.key, self.value)
        biases = None if self.query.bias is None else torch.cat([layer.bias for layer in maps])
        joined = build.affine(states, torch.cat([layer.weight for layer in maps]), biases)
        query, key, value = build.by_source(joined, 3 * self.heads, self._head_dim).chunk(3, axis=2)
        keys, values = (build.history(new, self.heads, self._head_dim) for new in (key, value))

        # This step's own token has no slot yet. Its score comes first.
        own_score = (query * key).apply("ReduceSum", [3]).permute(0, 2, 1, 3) * self.scale
        scores = build.decoder.concat([own_score, self._scores(query.permute(0, 2, 1, 3), keys)])
        weights = (scores + bias).apply("Softmax")  # [B, heads, K, 1 + T]
        own_weight = weights.apply("Slice", [0], [1], [3]).permute(0, 2, 1, 3)
        past = weights.apply("Slice", [1], [_END], [3]) @ values
        mixed = own_weight * value + past.permute(0, 2, 1, 3)
        return self._out(mixed.reshape(-1, self.heads * self._head_dim))

    def to_source(self, states: Value, encoded: Value) -> tuple[Value, Value]:
        """The decoder's attention to the encoder's output, and the heads' mean weights [N, S]."""
        build = self.build
        keys = build.remember(self._by_head(self.key, encoded), [self.heads, "S", self._head_dim])
        values = self._by_head(self.value, encoded).permute(0, 1, 3, 2)
        values = build.remember(values, [self.heads, self._head_dim, "S"])

        queries = build.by_source(build.linear(self.query, states), self.heads, self._head_dim).permute(0, 2, 1, 3)
        scores = self._scores(queries, keys)
        weights = (scores + build.step_padding.unsqueeze(1, 2)).apply("Softmax")  # [B, heads, K, S]
        mixed = values.times_transposed(weights).permute(0, 3, 1, 2).reshape(-1, self.heads * self._head_dim)
        mean = weights.apply("ReduceMean", [1], keepdims=0).reshape(-1, keys.size(2))
        return self._out(mixed), mean
