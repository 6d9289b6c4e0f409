"""The recurrent decoder whose cell reads the attention's context (Bahdanau et al. 2015; Luong et al. 2015)."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sumtk.models.attention.base import Attended
from sumtk.models.nest import unroll


class FeedingState(NamedTuple):
    cell: Any
    carried: Tensor  # the last context if the current state is the query; otherwise the last state
    attention: Any = None


class FeedingDecoder(nn.Module):
    """With the previous state as query:  c_t = attend(s_{t-1});  s_t = cell([y_{t-1}; c_t]).
    With the current state:               s_t = cell([y_{t-1}; c_{t-1}]);  c_t = attend(s_t).
    """

    def __init__(self, cell: nn.Module, attention: nn.Module, context_dim: int, current_query: bool) -> None:
        super().__init__()
        self.cell = cell
        self.attention = attention
        self.context_dim = context_dim
        self.current_query = current_query

    def start(self, cell_state: Any, top: Tensor) -> FeedingState:
        """`top` [B, 1, H] is the part of the cell's first state that queries attention."""
        return FeedingState(cell_state, top.new_zeros(len(top), 1, self.context_dim) if self.current_query else top)

    def forward(self, embedded: Tensor, keys: Any, state: FeedingState) -> tuple[Tensor, Attended, FeedingState]:
        def step(word: Tensor, state: FeedingState) -> tuple[tuple[Tensor, Attended], FeedingState]:
            if self.current_query:
                top, cell = self.cell(torch.cat([word, state.carried], dim=-1), state.cell)
                attended, attention = self.attention(top, keys, state.attention)
                return (top, attended), FeedingState(cell, attended.context, attention)
            attended, attention = self.attention(state.carried, keys, state.attention)
            top, cell = self.cell(torch.cat([word, attended.context], dim=-1), state.cell)
            return (top, attended), FeedingState(cell, top, attention)

        (states, attended), state = unroll(step, embedded, state)
        return states, attended, state
