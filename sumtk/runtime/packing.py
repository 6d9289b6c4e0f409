"""Readying a model that will only ever decode."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from sumtk.runtime.int8 import Int8Linear
from sumtk.runtime.quantizing import worth_quantizing

FixLinear = Callable[[Tensor, Tensor | None], Callable[[Tensor], Tensor]]  # from a weight and a bias

_WORTH_PACKING = 1 << 19  # weights
_FEW_ROWS = 160  # with more, the ordinary product is as fast


class Freezable(nn.Module):
    """A module of sumtk's own that has something to work out once its weights will change no more."""

    def freeze(self, linear: FixLinear) -> None:
        """`linear` readies an affine map, in the precision that was asked for."""
        raise NotImplementedError


def fixed_linear(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """A fixed affine map. On a CPU, a large weight is laid out once in the order that oneDNN reads it.

    That doubles the speed of a product with a beam's few rows. It also doubles the weight's memory, so it waits for
    the first such product. torch has no public form of the two operations, so a build without them does not pack.
    """
    operations = torch.ops.mkldnn
    available = torch.backends.mkldnn.is_available() and hasattr(operations, "_reorder_linear_weight")
    if not (available and weight.is_cpu and weight.dtype == torch.float32 and weight.numel() >= _WORTH_PACKING):
        return partial(F.linear, weight=weight, bias=bias)

    @cache
    def packed() -> Tensor:
        return operations._reorder_linear_weight(weight.detach(), 12)

    def product(inputs: Tensor) -> Tensor:
        if inputs.numel() > _FEW_ROWS * inputs.size(-1):
            return F.linear(inputs, weight, bias)
        return operations._linear_pointwise(inputs, packed(), bias, "none", [], "")

    return product


def _int8_linear(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    return Int8Linear(weight, bias) if worth_quantizing(*weight.shape) else fixed_linear(weight, bias)


def freeze(model: nn.Module, precision: str = "float32") -> None:
    """Fix the weights where they are: fold in weight normalisation, and pack what is multiplied at every step."""
    linear: FixLinear = _int8_linear if precision == "int8" else fixed_linear
    model.eval().requires_grad_(False)
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):
            parametrize.remove_parametrizations(module, "weight")
        if isinstance(module, Freezable):
            module.freeze(linear)
        elif type(module) is nn.Linear and "forward" not in vars(module):  # a plug-in's own `forward` must stay
            module.forward = linear(module.weight, module.bias)  # type: ignore[method-assign, assignment]
