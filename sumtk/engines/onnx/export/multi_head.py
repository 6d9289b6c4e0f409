"""Multi-head attention, as the three kinds of Transformer use it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from torch import Tensor

from sumtk.engines.onnx.export.builder import Builder
from sumtk.models.runtime.onnx_graph import Value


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

    @property
    def _head_dim(self) -> int:
        return len(self.query.weight) // self.heads

    def _by_head(self, layer: Any, states: Value) -> Value:
        """The encoder's rows, which have no padding, through `layer`, as [B, heads, S, head_dim]."""
        padded = self.build.with_padding(self.build.linear(layer, states))
        return padded.reshape(0, 0, self.heads, self._head_dim).permute(0, 2, 1, 3)

    def _weights(self, queries: Value, keys: Value, bias: Value | None) -> Value:
        scores = queries.times_transposed(keys, self.scale)
        return (scores if bias is None else scores + bias).apply("Softmax")

    def within(self, states: Value, bias: Value) -> Value:
        """The encoder's attention. `bias` is added to the scores [B, heads, S, S], and must hide the padding."""
        queries, keys, values = (self._by_head(layer, states) for layer in (self.query, self.key, self.value))
        mixed = self._weights(queries, keys, bias) @ values
        rows = self.build.without_padding(mixed.permute(0, 2, 1, 3), self.heads * self._head_dim)
        return self.build.linear(self.output, rows)

    def to_past(self, states: Value, bias: Value | None = None) -> Value:
        """The decoder's attention to itself, for `states` [N, width]."""
        build = self.build

        def project(layer: Any) -> Value:
            return build.linear(layer, states).reshape(0, self.heads, 1, self._head_dim)

        def with_history(new: Value) -> Value:
            past = build.state(build.zeros(self.heads, 0, self._head_dim), [self.heads, "T", self._head_dim])
            history = build.decoder.concat([past.value, new], axis=2)
            build.update(past, history)
            return history

        keys = with_history(project(self.key))
        values = with_history(project(self.value))
        mixed = self._weights(project(self.query), keys, bias) @ values
        return build.linear(self.output, mixed.reshape(0, -1))

    def to_source(self, states: Value, encoded: Value) -> tuple[Value, Value]:
        """The decoder's attention to the encoder's output, and the heads' mean weights [N, S]."""
        build = self.build
        keys = build.remember(self._by_head(self.key, encoded), [self.heads, "S", self._head_dim])
        values = self._by_head(self.value, encoded).permute(0, 1, 3, 2)
        values = build.remember(values, [self.heads, self._head_dim, "S"])

        # The kernel copies a product's right side into its own layout, so the large keys and values stand on the left.
        queries = build.by_source(build.linear(self.query, states), self.heads, self._head_dim).permute(0, 2, 1, 3)
        scores = keys.times_transposed(queries, self.scale).permute(0, 1, 3, 2)
        weights = (scores + build.step_padding.unsqueeze(1, 2)).apply("Softmax")  # [B, heads, K, S]
        mixed = values.times_transposed(weights).permute(0, 3, 1, 2).reshape(-1, self.heads * self._head_dim)
        mean = weights.apply("ReduceMean", [1], keepdims=0).reshape(-1, keys.size(2))
        return build.linear(self.output, mixed), mean
