"""The attention mechanisms of the recurrent architectures, for one step."""

from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.engines.onnx.export.builder import Builder, array
from sumtk.models.attention.additive import Additive
from sumtk.models.attention.bilinear import Bilinear
from sumtk.models.attention.coverage import Coverage
from sumtk.models.attention.dot import Dot
from sumtk.models.runtime.onnx_graph import Value


class AttentionStep:
    """Attention to the encoder's `states` [B, S, width]."""

    def __init__(self, build: Builder, mechanism: Any, states: Value, width: int) -> None:
        self._kind = type(mechanism)  # exactly: a plug-in's subclass may score in its own way
        if self._kind not in (Additive, Coverage, Dot, Bilinear):
            raise SumtkError(
                f"The attention mechanism {self._kind.__name__} cannot be exported to ONNX: only additive, coverage, "
                "dot and bilinear can. generate --precision int8 works on the model as it is."
            )
        self._build = build
        self._mechanism = mechanism
        self._width = width
        self._values = build.remember(states, ["S", width])
        if self._kind is Dot:
            self._key_width = width
            self._keys = self._values
        else:
            self._key_width = mechanism.key.out_features
            self._keys = build.remember(build.linear(mechanism.key, states), ["S", self._key_width])
        no_coverage = build.source.apply("Shape").apply("ConstantOfShape")
        self._covered = build.state(no_coverage, ["S"]) if self._kind is Coverage else None

    def _scores(self, query: Value) -> Value:
        """[B, K, S]."""
        build = self._build
        if self._kind in (Dot, Bilinear):
            return build.by_source(query, self._key_width).times_transposed(self._keys)
        queries = build.by_source(build.linear(self._mechanism.query, query), 1, self._key_width)
        summed = queries + self._keys.unsqueeze(1)  # [B, K, S, width]
        if self._covered:
            covered = self._covered.value.reshape(self._keys.size(0), -1, self._keys.size(1), 1)
            summed = summed + covered * array(self._mechanism.coverage)
        return (summed.apply("Tanh") @ array(self._mechanism.vector)[:, None]).reshape(0, 0, -1)

    def __call__(self, query: Value) -> tuple[Value, Value]:
        """The context [N, width] and the weights [N, S]."""
        grouped = (self._scores(query) + self._build.step_padding.unsqueeze(1)).apply("Softmax")
        weights = grouped.reshape(-1, self._keys.size(1))
        if self._covered:
            self._build.update(self._covered, self._covered.value + weights)
        return (grouped @ self._values).reshape(-1, self._width), weights
