"""Matrix products in 8-bit integers, as nodes of an ONNX graph. Nothing here needs torch.

A weight has a scale for each output, fixed once. An input has a scale for each row, worked out as it arrives. So a
row's result never depends on the other rows, as it does with the usual single scale for the whole batch.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from sumtk.models.runtime.onnx_graph import Value

LARGEST = 127
ZERO_POINT = 128  # inputs are unsigned, which is what the fast kernels take
LEAST_SCALE = 1e-20  # for a row of zeros
_LEAST_SIDE = 16
_MIXED_TOGETHER = 64
_ROUNDED_TOGETHER = 256  # rows
Rows = TypeVar("Rows", np.ndarray, Value)


class Quantized(NamedTuple):
    integers: np.ndarray  # [outputs, inputs], int8
    scales: np.ndarray  # [outputs]


def worth_quantizing(outputs: int, inputs: int) -> bool:
    """A narrow layer, such as a copy gate, would gain no time and lose precision."""
    return min(outputs, inputs) >= _LEAST_SIDE


def quantize(weight: np.ndarray, change: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Quantized:
    """Round `weight` [outputs, inputs], after a `change` of its rows. A few go at a time, which takes little memory."""
    result = Quantized(np.empty(weight.shape, np.int8), np.empty(len(weight), np.float32))
    for start in range(0, len(weight), _ROUNDED_TOGETHER):
        rows = slice(start, start + _ROUNDED_TOGETHER)
        result.integers[rows], result.scales[rows] = _rounded(change(weight[rows]))
    return result


def _rounded(weight: np.ndarray) -> Quantized:
    """To integers that no kernel can overflow on.

    A CPU without VNNI adds the products of two neighbouring inputs in 16 bits. That is safe if the two weights sum to
    at most 128, so the scale covers those sums too. It keeps about half a bit more than the usual 7-bit weights.
    """
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    largest = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1, initial=0))
    scales = np.maximum(largest / LARGEST, LEAST_SCALE).astype(np.float32)
    return Quantized(np.rint(weight / scales[:, None]).astype(np.int8), scales)


def rotated(rows: Rows, width: int) -> Rows:
    """`rows` [N, width] with each block of features rotated. If a weight's rows are too, their product is unchanged.

    A pretrained model has a few features far larger than the rest, which would set a row's scale and leave the rest few
    digits. Hadamard's matrix spreads each of them over its block.
    """
    rotation = np.ones((1, 1), np.float32)
    while len(rotation) < math.gcd(width, _MIXED_TOGETHER):
        rotation = np.block([[rotation, rotation], [rotation, -rotation]]) * np.float32(0.5**0.5)
    return (rows.reshape(-1, len(rotation)) @ rotation).reshape(-1, width)


class Smoothing(NamedTuple):
    """A change of an output layer's inputs that its weight undoes, and after which both round better.

    In Flan-T5, the last hidden vector's large features would cause nine tenths of int8's error. So each feature is
    rescaled by the size of its weights before it is `rotated`.
    """

    scales: np.ndarray  # [inputs]

    @classmethod
    def of(cls, weight: np.ndarray) -> "Smoothing":
        mean_squares = np.einsum("oi,oi->i", weight, weight) / len(weight)
        return cls(np.maximum(mean_squares, LEAST_SCALE) ** 0.25)

    def of_weight(self, weight: np.ndarray) -> np.ndarray:
        return rotated(weight / self.scales, len(self.scales))

    def of_rows(self, rows: Value) -> Value:
        """For `rows` [N, inputs]."""
        return rotated(rows * self.scales, len(self.scales))


def quantize_rows(rows: Value) -> tuple[Value, Value]:
    """`rows` [..., inputs] as unsigned integers, with their scales [..., 1]."""
    graph = rows.graph
    largest = graph.op("ReduceMax", graph.op("Abs", rows), [-1])
    scales = graph.op("Max", largest * (1 / LARGEST), LEAST_SCALE)
    return graph.op("QuantizeLinear", rows / scales, 1.0, np.uint8(ZERO_POINT)), scales


def int8_product(rows: tuple[Value, Value], weight: Quantized) -> Value:
    """The product [..., outputs] of the result of `quantize_rows` with `weight`."""
    integers, scales = rows
    operands = (integers, np.ascontiguousarray(weight.integers.T), 1.0, weight.scales, np.uint8(ZERO_POINT))
    return integers.graph.op("com.microsoft.MatMulIntegerToFloat", *operands) * scales
