"""Paulus, Xiong and Socher 2018, "A Deep Reinforced Model for Abstractive Summarization".

These are the settings of the likelihood phase; `--criterion self_critical` gives the reinforced one. Departures:
one vocabulary serves both sides, embeddings start at random, the copy switch is learned from the mixture's
likelihood without labels, and the decoder's own tokens come from a first teacher-forced pass.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.attention.base import at_least_float32
from sumtk.models.base import AttentionOptions, Memory, Model, Output
from sumtk.models.heads import make_head
from sumtk.models.history import History, extended, next_positions
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding
from sumtk.models.layers.recurrent import LSTM, Encoder, LSTMState, direction_width


@dataclass(frozen=True)
class IntraAttentionOptions(AttentionOptions):
    embed_dim: int = 100
    hidden_dim: int = 400
    copy: bool = True
    attention: str = "temporal"


class IntraState(NamedTuple):
    lstm: LSTMState
    attention: Any = None  # the mechanism's own state
    past: History | None = None  # the decoder's states so far


@ARCHITECTURES.register("intra_attention")
class IntraAttention(Model):
    """Intra-temporal attention to the source, and attention to the decoder's own past (Paulus et al. 2018)."""

    Options = IntraAttentionOptions
    training_defaults = {"batch_size": 50, "max_tokens": 45_000, "scheduled_sampling": 0.25}
    search_defaults = {"beam": 5, "no_repeat_ngram_size": 3}
    presets = {"small": {"max_tokens": 8192, "scheduled_sampling": 0.0}}

    def __init__(self, options: IntraAttentionOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        embed = options.embed_dim
        hidden = options.hidden_dim
        self.embedding = Embedding(len(vocabulary), embed, scaled=True)
        self.dropout = Dropout(options.dropout)
        self.encoder = Encoder("lstm", embed, direction_width(hidden))
        self.decoder = LSTM(embed, hidden)
        self.attention = options.make_attention(hidden, hidden, hidden)
        self.past_query = nn.Linear(hidden, hidden, bias=False)
        shared = nn.Sequential(nn.Linear(embed, 3 * hidden, bias=False), nn.Tanh())  # W_out = tanh(E W_proj)
        self.head = make_head(len(vocabulary), 3 * hidden, options.copy, tied=self.embedding, transform=shared)

    def encode(self, batch: Batch) -> Memory:
        states, final, cell = self.encoder(self.dropout(self.embedding(batch.source)), batch.mask, batch.lengths)
        initial = IntraState(lstm=(final, cell))
        return Memory(batch.source, batch.mask, self.attention.prepare(states, batch.mask), initial)

    def _recall(self, states: Tensor, positions: Tensor, history: Tensor) -> Tensor:
        """Each state's attention over those before it in `history`. The first has none, and gets zero."""
        earlier = torch.arange(history.size(1), device=states.device) < positions[:, None]
        weights = at_least_float32(self.past_query(states) @ history.mT).masked_fill(~earlier, -1e9).softmax(-1)
        return (weights * earlier).to(history.dtype) @ history

    def decode(self, tokens: Tensor, memory: Memory, state: IntraState) -> tuple[Output, IntraState]:
        states, lstm = self.decoder(self.dropout(self.embedding(tokens)), state.lstm)
        attended, attention = self.attention(states, memory.keys, state.attention)
        positions = next_positions(state.past, tokens.size(1), tokens.device)
        past = extended(state.past, states)
        hidden = torch.cat([states, attended.context, self._recall(states, positions, past.steps)], dim=-1)
        return Output(self.dropout(hidden), attended.weights, facts=attended.facts), IntraState(lstm, attention, past)
