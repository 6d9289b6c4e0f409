"""What every architecture's graphs are made of. B sources of S units; N = B * K hypotheses."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sumtk.data.vocabulary import PAD, UNK
from sumtk.engines.onnx.export.weights import WeightFile
from sumtk.engines.onnx.history import NOT_OWN
from sumtk.models.runtime.onnx_graph import Graph, Value
from sumtk.models.runtime.quantizing import (
    LARGEST,
    LEAST_SCALE,
    int8_product,
    quantize,
    quantize_rows,
    rotated,
    worth_quantizing,
)

Shape = Sequence[int | str]


def array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()


class State(NamedTuple):
    """A part of what each hypothesis carries from step to step."""

    name: str
    value: Value  # in the decoder, before this step
    shape: Shape  # without the rows


class Output(NamedTuple):
    hidden: Value  # [N, width]
    attention: list[Value]  # [N, S] for each layer that has one to show
    gate_input: Value | None = None


class Builder:
    """The encoder's graph and the decoder's, with what passes between them."""

    def __init__(self, weights: WeightFile, int8: bool, has_outliers: bool) -> None:
        """A model that `has_outliers` has the inputs of its int8 products rotated."""
        self.weights = weights
        self.int8 = int8
        self._rotates = has_outliers
        self.encoder = Graph(weights.store)
        self.decoder = Graph(weights.store)
        self._memories = 0
        self._states = 0
        self._histories = 0
        self._quantized: dict[Value, tuple[Value, Value]] = {}

        self.source = self.encoder.input("source", ["B", "S"], np.int64)
        self.is_padding = self.source.apply("Equal", PAD)
        self.padding = self.is_padding.apply("Where", -np.inf, 0.0)  # [B, S], to be added to attention scores
        is_real = self.is_padding.apply("Not").reshape(-1)
        self._real = is_real.apply("NonZero").reshape(-1)
        self._real_row = (is_real.cast(np.int64).apply("CumSum", 0) - 1).apply("Reshape", self.source.apply("Shape"))
        self.step_padding = self.remember(self.padding, ["S"])
        self.tokens = self.decoder.input("tokens", ["N"], np.int64)
        self.position = self.decoder.input("position", [1], np.int64)
        self._parents = self.decoder.input("parents", ["N"], np.int64)

    # Between the graphs

    def remember(self, value: Value, shape: Shape) -> Value:
        """Hand the decoder one of the encoder's values, with a row for each source."""
        name = f"memory_{self._memories}"
        self._memories += 1
        self.encoder.output(name, value, ["B", *shape])
        return self.decoder.input(name, ["B", *shape])

    def state(self, initial: Value, shape: Shape) -> State:
        """`initial` is a value of the encoder, with a row for each source."""
        name = f"state_{self._states}"
        self._states += 1
        self.encoder.output(name, initial, ["B", *shape])
        return State(name, self.decoder.input(name, ["M", *shape]).apply("Gather", self._parents), shape)

    def update(self, state: State, value: Value) -> None:
        self.decoder.output(f"next_{state.name}", value, ["N", *state.shape])

    def history(self, new: Value, heads: int, width: int) -> Value:
        """Have the engine keep `new` [B, K, heads, width]. Gives the earlier steps', as [B, heads, T, width]."""
        name = f"history_{self._histories}"
        self._histories += 1
        self.decoder.output(f"next_{name}", new, ["B", "K", heads, width])
        return self.decoder.input(name, ["B", heads, "T", width])

    @cached_property
    def history_positions(self) -> Value:
        """[B, K, 1 + T]: in each hypothesis, the position of this step's token, and then of each slot's."""
        slots = self.decoder.input("positions", ["B", "K", "T"], np.int64)
        return slots.apply("Pad", [1, 0], self.position.apply("Squeeze"), [2])

    @cached_property
    def history_mask(self) -> Value:
        """[B, 1, K, 1 + T], to be added to attention scores."""
        return self.history_positions.apply("Equal", NOT_OWN).apply("Where", -np.inf, 0.0).unsqueeze(1)

    def zeros(self, *shape: int) -> Value:
        """[B, *shape], in the encoder."""
        return self.encoder.concat([self.source.size(0), list(shape)], axis=0).apply("ConstantOfShape")

    def by_source(self, rows: Value, *shape: int) -> Value:
        """The decoder's [N, width] as [B, K, *shape]."""
        return rows.reshape(self.step_padding.size(0), -1, *shape)

    def without_padding(self, padded: Value, width: int) -> Value:
        """The encoder's [B, S, width] as a row for each real position, as in `sumtk.models.layers.unpadding`."""
        return padded.reshape(-1, width).apply("Gather", self._real)

    def with_padding(self, rows: Value) -> Value:
        return rows.apply("Gather", self._real_row)

    # Layers

    def affine(self, inputs: Value, weight: Tensor, bias: Tensor | None = None, is_even: bool = False) -> Value:
        """An input that `is_even` has features of like size, in any model."""
        if self.int8 and worth_quantizing(*weight.shape):
            width = weight.size(1)
            rotates = self._rotates and not is_even
            if inputs not in self._quantized:  # queries, keys and values share their input
                self._quantized[inputs] = quantize_rows(rotated(inputs, width) if rotates else inputs)
            stored = quantize(array(weight), partial(rotated, width=width) if rotates else np.asarray)
            outputs = int8_product(self._quantized[inputs], stored)
        else:
            outputs = inputs @ array(weight).T
        return outputs if bias is None else outputs + array(bias)

    def linear(self, layer: Any, inputs: Value) -> Value:
        return inputs if isinstance(layer, nn.Identity) else self.affine(inputs, layer.weight, layer.bias)

    def rows_of(self, table: Tensor, ids: Value) -> Value:
        graph = ids.graph
        if not self.int8:
            return graph.op("Gather", array(table), ids)
        scales = (table.abs().amax(1, keepdim=True) / LARGEST).clamp(min=LEAST_SCALE)
        integers = graph.op("Gather", array((table / scales).round().to(torch.int8)), ids)
        return integers.cast(np.float32) * graph.op("Gather", array(scales), ids)

    def embed(self, embedding: nn.Embedding, ids: Value, scale: float = 1.0) -> Value:
        """Of extended ids: a word outside the vocabulary gets UNK's vector."""
        known = ids.apply("Less", embedding.num_embeddings).apply("Where", ids, UNK)
        vectors = self.rows_of(embedding.weight, known)
        return vectors if scale == 1 else vectors * scale

    def norm(self, layer: Any, inputs: Value) -> Value:
        if isinstance(layer, nn.RMSNorm):
            return inputs.apply("RMSNormalization", array(layer.weight), epsilon=layer.eps)
        return inputs.apply("LayerNormalization", array(layer.weight), array(layer.bias), epsilon=layer.eps)
