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

    def to_narrow(self) -> list[Tensor]:
        """Those of its own weights that it only ever multiplies by, and so can keep in 16 bits."""
        return []


def fixed_linear(
    weight: Tensor, bias: Tensor | None, precision: str = "float32", output_layer: bool = False, alone: bool = False
) -> Callable[[Tensor], Tensor]:
    """An affine map whose weights will change no more. One that is `alone` will hold the only copy of them."""
    if precision == "int8" and worth_quantizing(*weight.shape):
        return Int8OutputLayer(weight, bias) if output_layer else Int8Linear(weight, bias)
    if precision in HALVES:  # autocast would otherwise convert the weight again for every product
        narrow = HALVES[precision]
        return partial(F.linear, weight=weight.to(narrow), bias=None if bias is None else bias.to(narrow))
    return _packed_linear(weight, bias, alone)


def _packed_linear(weight: Tensor, bias: Tensor | None, alone: bool) -> Callable[[Tensor], Tensor]:
    """On a CPU, a large weight is laid out once in the order that oneDNN reads it.

    That doubles the speed of a product with a beam's few rows. Unless it is `alone` it also doubles the weight's
    memory, so it waits for the first such product. torch has no public form of the two operations, so a build without
    them does not pack.
    """
    operations = torch.ops.mkldnn
    available = torch.backends.mkldnn.is_available() and hasattr(operations, "_reorder_linear_weight")
    least_weights, most_rows = _ONEDNN_LIMITS if onednn_is_faster() else (_WORTH_PACKING, _FEW_ROWS)
    if not (available and weight.is_cpu and weight.dtype == torch.float32 and weight.numel() >= least_weights):
        return partial(F.linear, weight=weight, bias=bias)

    if alone:
        return partial(_in_parts, packed=_pack(weight), bias=bias, most_rows=most_rows)
    packed = cache(partial(_pack, weight))

    def product(inputs: Tensor) -> Tensor:
        if inputs.numel() > most_rows * inputs.size(-1):
            return F.linear(inputs, weight, bias)
        return operations._linear_pointwise(inputs, packed(), bias, "none", [], "")

    return product


def _pack(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 12)


def _in_parts(inputs: Tensor, packed: Tensor, bias: Tensor | None, most_rows: int) -> Tensor:
    parts = inputs.flatten(0, -2).split(most_rows)
    products = [torch.ops.mkldnn._linear_pointwise(part, packed, bias, "none", [], "") for part in parts]
    return (products[0] if len(products) == 1 else torch.cat(products)).unflatten(0, inputs.shape[:-1])


def _narrow(module: nn.Module, dtype: torch.dtype) -> None:
    weights = module.to_narrow() if isinstance(module, Freezable) else []
    if type(module) is nn.Linear or isinstance(module, nn.Embedding):
        weights = [module.weight]
    if isinstance(module, nn.Embedding):  # what is added to its vectors must not be rounded too
        module.register_forward_hook(lambda module, ids, vectors: vectors.float())
    for weight in weights:
        weight.data = weight.to(dtype)


def freeze(model: nn.Module, precision: str = "float32", device: torch.device | None = None) -> None:
    """Fix the weights for good: fold in weight normalisation, and pack what is multiplied at every step.

    In 16 bits, they are narrowed before they go to `device`, which so never has to hold them in 32.
    """
    model.eval().requires_grad_(False)
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):
            parametrize.remove_parametrizations(module, "weight")
        if precision in HALVES:
            _narrow(module, HALVES[precision])
    model.to(device)
    for module in list(model.modules()):
        if isinstance(module, Freezable):
            module._precision = precision
            module.freeze()
        elif type(module) is nn.Linear and "forward" not in vars(module):  # a plug-in's own `forward` must stay
            module.forward = fixed_linear(module.weight, module.bias, precision)  # type: ignore[method-assign, assignment]
