"""The part of a decoder's state that gains a vector at every step, such as a Transformer's keys and values."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.models.nest import map_nest, select_rows


class History(NamedTuple):
    """It either grows, which copies the least, or fills room that `reserve` set aside, which keeps shapes fixed."""

    steps: Tensor  # [N, ..., length, width]
    used: Tensor | None = None  # [N], all equal: how much of `length` is filled. None while it grows

    def add(self, new: Tensor) -> "History":
        if self.used is None:
            return History(torch.cat([self.steps, new], dim=-2))
        count = new.size(-2)
        return History(self.steps.index_copy(-2, next_positions(self, count, new.device), new), self.used + count)

    def visible(self, positions: Tensor) -> Tensor | None:
        """[T, length]: the steps that each of the latest `positions` may see, itself included. None means all."""
        if self.used is None and len(positions) == 1:
            return None
        return torch.arange(self.steps.size(-2), device=positions.device) <= positions[:, None]


def extended(history: History | None, new: Tensor) -> History:
    return History(new) if history is None else history.add(new)


def next_positions(history: History | None, count: int, device: torch.device) -> Tensor:
    """The positions [count] of the steps that follow `history`."""
    if history is not None and history.used is not None:
        return history.used[0] + torch.arange(count, device=device)
    start = 0 if history is None else history.steps.size(-2)
    return torch.arange(start, start + count, device=device)


def key_positions(history: History | None, count: int, device: torch.device) -> Tensor:
    """The positions of all that `history` will hold with `count` more steps, any unused room included."""
    if history is None:
        return torch.arange(count, device=device)
    length = history.steps.size(-2)
    return torch.arange(length + count if history.used is None else length, device=device)


def reserve(state: Any, length: int) -> Any:
    """`state`, with room for `length` more steps in every `History` that it holds."""

    def with_room(leaf: Tensor | History) -> Tensor | History:
        if isinstance(leaf, Tensor):
            return leaf
        steps, used = leaf
        if used is None:
            used = torch.full((len(steps),), steps.size(-2), device=steps.device)
        return History(F.pad(steps, (0, 0, 0, length)), used)

    return map_nest(with_room, state, leaves=(Tensor, History))


def reorder(state: Any, rows: Tensor) -> Any:
    """`select_rows` for as many rows as there are. Every row has used as much room, so that count is not moved."""

    def moved(leaf: Tensor | History) -> Tensor | History:
        if isinstance(leaf, Tensor):
            return select_rows(leaf, rows, len(rows))
        return History(select_rows(leaf.steps, rows, len(rows)), leaf.used)

    return map_nest(moved, state, leaves=(Tensor, History))
