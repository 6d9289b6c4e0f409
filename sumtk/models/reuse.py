"""One gradient for a tensor that every step of a decoder's loop reads, such as the encoded source.

Autograd would make a gradient of the tensor's full size at each step, and add them up. On a CPU, that traffic costs
more than the step's own arithmetic. Here the steps only leave notes, which one product turns into the gradient.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from sumtk.models.products import recurring_products

T = TypeVar("T")
_DEVICE = "cpu"  # tests change it, to run a GPU's code on a CPU
_LARGE_PRODUCT = 1 << 22  # multiplications
_MOST_ROWS = 128  # more are those of a whole target, whose number seldom recurs
_LOOP: ContextVar[dict[tuple[str, int], Any] | None] = ContextVar("loop", default=None)


@dataclass
class Notes:
    """The gradient so far is `total`, plus left.mT @ right for each pair of factors."""

    total: Tensor | None = None
    factors: list[tuple[Tensor, Tensor]] = field(default_factory=list)


class _Collect(torch.autograd.Function):
    """The identity. Autograd comes back to it after every step that read its output."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, notes: Notes) -> Tensor:
        ctx.notes = notes
        ctx.set_materialize_grads(False)
        return tensor.to(torch.promote_types(tensor.dtype, torch.float32)).view_as(tensor)

    @staticmethod
    def backward(ctx: Any, *_: Any) -> tuple[Tensor | None, None]:
        notes = ctx.notes
        total = notes.total
        if notes.factors:
            left, right = (torch.cat(side, dim=-2) for side in zip(*notes.factors, strict=True))
            total = left.mT @ right if total is None else total.add_(left.mT @ right)
        notes.total = None
        notes.factors = []
        return total, None


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrix: Tensor, notes: Notes, transposed: bool) -> Tensor:
        ctx.save_for_backward(rows, matrix)
        ctx.notes = notes
        ctx.transposed = transposed
        return _multiply(rows, matrix.mT if transposed else matrix)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        (gradient,) = gradients
        rows, matrix = ctx.saved_tensors
        if ctx.needs_input_grad[1]:
            ctx.notes.factors.append((gradient, rows.detach()) if ctx.transposed else (rows.detach(), gradient))
        return _multiply(gradient, matrix if ctx.transposed else matrix.mT), None, None, None


def _multiply(rows: Tensor, matrix: Tensor) -> Tensor:
    is_large_step = rows.dim() == 2 and 1 < len(rows) <= _MOST_ROWS and len(rows) * matrix.numel() >= _LARGE_PRODUCT
    with recurring_products(is_large_step):
        return torch.matmul(rows, matrix, out=rows.new_empty(0))  # with `out`, autocast leaves the types alone


@contextmanager
def looping() -> Iterator[None]:
    """A loop inside another is a part of it."""
    outer = _LOOP.get()
    token = _LOOP.set({} if outer is None else outer)
    try:
        yield
    finally:
        _LOOP.reset(token)


def learns_on_cpu(tensor: Tensor) -> bool:
    return tensor.device.type == _DEVICE and torch.is_grad_enabled()


def takes_notes(tensor: Tensor) -> bool:
    return _LOOP.get() is not None and learns_on_cpu(tensor)


def once(name: str, owner: object, make: Callable[[], T]) -> T:
    """`make()`. In a loop, later steps get the first one's result for this `name` and `owner`."""
    loop = _LOOP.get()
    if loop is None:
        return make()
    if (name, id(owner)) not in loop:
        loop[name, id(owner)] = make(), owner  # held, so that nothing else gets its id
    return loop[name, id(owner)][0]


def reused(tensor: Tensor) -> tuple[Tensor, Notes]:
    """`tensor`, at least in float32, for a function that gives it no gradient but through the notes."""

    def make() -> tuple[Tensor, Notes]:
        notes = Notes()
        return _Collect.apply(tensor, notes), notes

    return once("notes", tensor, make)


def product(rows: Tensor, matrix: Tensor, transposed: bool = False) -> Tensor:
    """`rows @ matrix`, or `rows @ matrix.mT`, for a `matrix` that a loop may reuse. Both have two axes, or three."""
    if not takes_notes(matrix):
        return rows @ (matrix.mT if transposed else matrix)
    matrix, notes = reused(matrix)
    return _Product.apply(rows.to(matrix.dtype), matrix, notes, transposed)


def affine(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """`layer(inputs)`, for inputs [N, T, width] and a layer with a bias that a loop may reuse."""
    if not takes_notes(inputs):
        return layer(inputs)
    return (product(inputs.flatten(0, 1), layer.weight, transposed=True) + layer.bias).unflatten(0, inputs.shape[:2])
