"""Readying a model that will only ever decode."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from sumtk.models.products import onednn_is_faster
from sumtk.models.runtime.devices import HALVES
from sumtk.models.runtime.int8 import Int8Linear, Int8OutputLayer
from sumtk.models.runtime.quantizing import worth_quantizing

_WORTH_PACKING = 1 << 19  # weights
_FEW_ROWS = 160  # with more, the ordinary product is as fast
# The same two where oneDNN is the faster library. It keeps a kernel for each number of rows, so those stay bounded.
_ONEDNN_LIMITS = 1 << 18, 512


class Freezable(nn.Module):
    """A module of sumtk's own that has something to work out once its weights will change no more."""

    _precision = "float32"  # what it will decode in. It is set just before `freeze` is called

    def freeze(self) -> None:
        raise NotImplementedError


def fixed_linear(
    weight: Tensor, bias: Tensor | None, precision: str = "float32", output_layer: bool = False
) -> Callable[[Tensor], Tensor]:
    """An affine map whose weights will change no more."""
    if precision == "int8" and worth_quantizing(*weight.shape):
        return Int8OutputLayer(weight, bias) if output_layer else Int8Linear(weight, bias)
    if precision in HALVES:  # autocast would otherwise convert the weight again for every product
        narrow = HALVES[precision]
        return partial(F.linear, weight=weight.to(narrow), bias=None if bias is None else bias.to(narrow))
    return _packed_linear(weight, bias)


def _packed_linear(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """On a CPU, a large weight is laid out once in the order that oneDNN reads it.

    That doubles the speed of a product with a beam's few rows. It also doubles the weight's memory, so it waits for
    the first such product. torch has no public form of the two operations, so a build without them does not pack.
    """
    operations = torch.ops.mkldnn
    available = torch.backends.mkldnn.is_available() and hasattr(operations, "_reorder_linear_weight")
    least_weights, most_rows = _ONEDNN_LIMITS if onednn_is_faster() else (_WORTH_PACKING, _FEW_ROWS)
    if not (available and weight.is_cpu and weight.dtype == torch.float32 and weight.numel() >= least_weights):
        return partial(F.linear, weight=weight, bias=bias)

    @cache
    def packed() -> Tensor:
        return operations._reorder_linear_weight(weight.detach(), 12)

    def product(inputs: Tensor) -> Tensor:
        if inputs.numel() > most_rows * inputs.size(-1):
            return F.linear(inputs, weight, bias)
        return operations._linear_pointwise(inputs, packed(), bias, "none", [], "")

    return product


def freeze(model: nn.Module, precision: str = "float32") -> None:
    """Fix the weights where they are: fold in weight normalisation, and pack what is multiplied at every step."""
    model.eval().requires_grad_(False)
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):
            parametrize.remove_parametrizations(module, "weight")
        if isinstance(module, Freezable):
            module._precision = precision
            module.freeze()
        elif type(module) is nn.Linear and "forward" not in vars(module):  # a plug-in's own `forward` must stay
            module.forward = fixed_linear(module.weight, module.bias, precision)  # type: ignore[method-assign, assignment]
