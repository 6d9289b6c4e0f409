"""Nests: tensors inside tuples, named tuples, lists and dicts. Other leaves, such as a counter, pass through."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")


def map_nest(function: Callable[..., Tensor], *nests: Any) -> Any:
    """Apply `function` to the matching tensors of nests of one structure."""
    first = nests[0]
    if isinstance(first, Tensor):
        return function(*nests)
    if isinstance(first, dict):
        return {key: map_nest(function, *(nest[key] for nest in nests)) for key in first}
    if isinstance(first, tuple | list):
        parts = [map_nest(function, *group) for group in zip(*nests, strict=True)]
        return getattr(type(first), "_make", type(first))(parts)
    return first


def select_rows(nest: T, rows: Tensor) -> T:
    return map_nest(lambda tensor: tensor.index_select(0, rows), nest)


def unroll(step: Callable[[Tensor, Any], tuple[T, Any]], inputs: Tensor, state: Any) -> tuple[T, Any]:
    """The loop of a decoder with feedback. `step` takes [N, 1, ...] and the state, and gives a nest of [N, 1, ...]."""
    if inputs.size(1) == 1:
        return step(inputs, state)
    outputs = []
    for one in inputs.split(1, dim=1):
        output, state = step(one, state)
        outputs.append(output)
    return map_nest(lambda *steps: torch.cat(steps, dim=1), *outputs), state
