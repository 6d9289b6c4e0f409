"""Nests: tensors inside tuples, named tuples, lists, dicts and dataclasses.

Other leaves, such as a counter, pass through. An object that hides tensors is refused, since search cannot move them.
"""

import copy
import dataclasses
import functools
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from sumtk.core.errors import SumtkError
from sumtk.models.reuse import looping

T = TypeVar("T")
_PLAIN = (type(None), int, float, str, type, nn.Module)  # a module's tensors are weights, which have no rows


def map_nest(function: Callable[..., Any], *nests: Any, leaves: tuple[type, ...] = (Tensor,)) -> Any:
    """Apply `function` to the matching tensors of nests of one structure."""
    first = nests[0]
    if isinstance(first, leaves):
        return function(*nests)
    if isinstance(first, _PLAIN):
        return first
    if isinstance(first, tuple | list):
        parts = [map_nest(function, *group, leaves=leaves) for group in zip(*nests, strict=True)]
        return getattr(type(first), "_make", type(first))(parts)
    if isinstance(first, Mapping):
        return {key: map_nest(function, *(nest[key] for nest in nests), leaves=leaves) for key in first}
    if dataclasses.is_dataclass(first):
        mapped = copy.copy(first)
        for name in attributes(first):
            part = map_nest(function, *(getattr(nest, name) for nest in nests), leaves=leaves)
            object.__setattr__(mapped, name, part)  # which also works if it is frozen
        return mapped
    if _holds_arrays(first, seen=set()):
        raise SumtkError(
            f"The model's state or memory holds a {type(first).__name__}, whose rows search cannot reorder. "
            "Keep them as tensors in tuples, lists, dicts or dataclasses."
        )
    return first


def attributes(thing: Any) -> list[str]:
    slots = [name for cls in type(thing).__mro__ for name in vars(cls).get("__slots__", ())]
    names = [*getattr(thing, "__dict__", ()), *slots]
    return [name for name in names if not name.startswith("__") and hasattr(thing, name)]


def _holds_arrays(thing: Any, seen: set[int]) -> bool:
    if isinstance(thing, Tensor | np.ndarray):
        return True
    if isinstance(thing, _PLAIN) or id(thing) in seen:
        return False
    seen.add(id(thing))
    parts = [getattr(thing, name) for name in attributes(thing)]
    if isinstance(thing, Mapping):
        parts += thing.values()
    elif isinstance(thing, tuple | list | set | frozenset | deque):
        parts += thing
    return any(_holds_arrays(part, seen) for part in parts)


def _select(tensor: Tensor, rows: Tensor, count: int) -> Tensor:
    if tensor.dim() == 0:  # it is the same for every row
        return tensor
    if len(tensor) != count:
        raise SumtkError(
            f"The model's state or memory holds a tensor of the shape {tuple(tensor.shape)}, where search has "
            f"{count} rows. Put the rows on the first axis of every tensor."
        )
    return tensor.index_select(0, rows)


def select_rows(nest: T, rows: Tensor, count: int) -> T:
    """Take `rows` of every tensor. Each must have `count` of them."""
    return map_nest(functools.partial(_select, rows=rows, count=count), nest)


def unroll(step: Callable[[Tensor, Any], tuple[T, Any]], inputs: Tensor, state: Any) -> tuple[T, Any]:
    """The loop of a decoder with feedback. `step` takes [N, 1, ...] and the state, and gives a nest of [N, 1, ...]."""
    if inputs.size(1) == 1:
        return step(inputs, state)
    outputs = []
    with looping():
        for one in inputs.split(1, dim=1):
            output, state = step(one, state)
            outputs.append(output)
    return map_nest(lambda *steps: torch.cat(steps, dim=1), *outputs), state
