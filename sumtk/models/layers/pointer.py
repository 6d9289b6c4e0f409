"""The Pointer Network over any input elements, words or not. It goes with `PointerHead`."""

from typing import Any

import torch
from torch import Tensor, nn

from sumtk.core.registry import ATTENTION
from sumtk.data.vocabulary import BOS
from sumtk.models.attention.base import by_source
from sumtk.models.base import Memory, Output
from sumtk.models.layers.initialise import initialise_uniform
from sumtk.models.layers.recurrent import LSTM, Encoder


class PointerCore(nn.Module):
    def __init__(self, element_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.encoder = Encoder("lstm", element_dim, hidden_dim, bidirectional=False)
        self.decoder = LSTM(element_dim, hidden_dim)
        self.attention = ATTENTION["additive"](hidden_dim, hidden_dim, hidden_dim)
        self.start = nn.Parameter(torch.empty(1, element_dim))
        self.stop = nn.Parameter(torch.empty(1, hidden_dim))
        initialise_uniform(self, 0.08)

    def encode(self, elements: Tensor, ids: Tensor, mask: Tensor, lengths: Tensor) -> Memory:
        """`elements` is [B, S, D]. `ids` [B, S] names them, from FIRST_WORD up, and is what search gives back."""
        states, final, cell = self.encoder(elements, mask, lengths)
        keys = self.attention.project(torch.cat([self.stop.expand(len(states), 1, -1), states], dim=1))
        return Memory(ids, mask, (elements, keys), (final, cell))

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        elements, keys = memory.keys
        holds = ((by_source(tokens[..., None], len(keys)) == memory.ids[:, None]) & memory.mask[:, None]).to(
            elements.dtype
        )
        chosen = (holds @ elements / holds.sum(-1, keepdim=True).clamp_min(1)).view(*tokens.shape, -1)
        states, state = self.decoder(torch.where(tokens[..., None] == BOS, self.start, chosen), state)
        scores = by_source(self.attention.scores(states, keys), len(keys))
        positions = scores[..., 1:].masked_fill(~memory.mask[:, None], -torch.inf)
        stop = scores[..., :1] - positions.logsumexp(-1, keepdim=True)  # one softmax over "stop" and the positions
        return Output(stop.view(*tokens.shape, 1), positions.softmax(-1).view(*tokens.shape, -1)), state
