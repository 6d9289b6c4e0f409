"""An affine map in 8-bit integers, for a torch model that decodes on a CPU."""

import platform
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sumtk.models.runtime.onnx_graph import Graph, open_session
from sumtk.models.runtime.quantizing import (
    LARGEST,
    LEAST_SCALE,
    ZERO_POINT,
    Smoothing,
    int8_product,
    quantize,
    quantize_rows,
)

_FEW_ROWS = 48


def _onednn_has_int8() -> bool:
    return torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")


class Int8Linear:
    """It has two kernels, which give the same bits.

    ONNX Runtime's is about three times as fast as oneDNN's on a beam's few rows. But its threads would compete with
    torch's for the cores, so it gets only one, and many rows go to oneDNN, which shares torch's.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, change: Callable[[Any], Any] = np.asarray) -> None:
        self._weight = quantize(weight.detach().numpy(), change)
        self._bias = None if bias is None else bias.detach()

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.size(-1))
        threaded = len(rows) > _FEW_ROWS and torch.get_num_threads() > 1 and _onednn_has_int8()
        outputs = self.by_onednn(rows) if threaded else self.by_onnx_runtime(rows)
        if self._bias is not None:
            outputs += self._bias
        return outputs.view(*inputs.shape[:-1], -1)

    @cached_property
    def _session(self) -> Any:
        files = {}

        def store(array: np.ndarray) -> dict[str, Any] | None:
            """A session holds on to its graph, so the weight is handed over beside it."""
            if array.dtype != np.int8:
                return None
            files["weight"] = array.tobytes()
            return {"location": "weight", "offset": 0, "length": array.nbytes}

        graph = Graph(store)
        outputs, inputs = self._weight.integers.shape
        product = int8_product(quantize_rows(graph.input("rows", ["N", inputs])), self._weight)
        graph.output("product", product, ["N", outputs])
        return open_session(graph.serialize(), threads=1, keep_buffers=False, files=files)

    def by_onnx_runtime(self, rows: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {"rows": rows.numpy()})[0])

    @cached_property
    def _packed(self) -> tuple[Tensor, Tensor, Tensor]:
        """The weight, its scales and its zero points, as oneDNN takes them."""
        scales = torch.from_numpy(self._weight.scales)
        packed = torch.ops.onednn.qlinear_prepack(torch.from_numpy(self._weight.integers), None)
        return packed, scales, torch.zeros_like(scales, dtype=torch.long)

    def by_onednn(self, rows: Tensor) -> Tensor:
        scales = (rows.abs().amax(1, keepdim=True) * (1 / LARGEST)).clamp_(min=LEAST_SCALE)
        integers = (rows / scales).round_().add_(ZERO_POINT).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            integers, 1.0, ZERO_POINT, *self._packed, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(scales)


class Int8OutputLayer:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        smoothing = Smoothing.of(weight.detach().numpy())
        self._linear = Int8Linear(weight, bias, smoothing.of_weight)
        graph = Graph()
        shape: list[int | str] = ["N", weight.size(1)]
        graph.output("smoothed", smoothing.of_rows(graph.input("rows", shape)), shape)
        self._smooth = open_session(graph.serialize(), threads=1, keep_buffers=False)

    def __call__(self, rows: Tensor) -> Tensor:
        return self._linear(torch.from_numpy(self._smooth.run(None, {"rows": rows.numpy()})[0]))
