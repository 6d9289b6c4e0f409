"""Chopra, Auli and Rush 2016, "Abstractive Sentence Summarization with Attentive Recurrent Neural Networks".

The authors released no code. Our choices: a first state of zero, biases, uniform initialisation, the standard LSTM
cell, and a map from --embed-dim to --hidden-dim if they differ. The paper's rate is 0.5 for the Elman decoder and
0.1 for the LSTM, so give `--lr 0.1` with `--cell lstm`.
"""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.base import Memory, Model, Output, QueryOptions
from sumtk.models.heads import make_head
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding, LearnedPositions
from sumtk.models.layers.feeding import FeedingDecoder
from sumtk.models.layers.initialise import initialise_uniform
from sumtk.models.layers.recurrent import LSTM
from sumtk.models.layers.transformer import resize


@dataclass(frozen=True)
class RASOptions(QueryOptions):
    attention: str = "dot"
    cell: Literal["elman", "lstm"] = option("elman", "The decoder's recurrence.")


class Elman(nn.Module):
    def __init__(self, input_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.affine = nn.Linear(input_dim + hidden_dim, hidden_dim)

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        state = self.affine(torch.cat([inputs, state], dim=-1)).sigmoid()
        return state, state


@ARCHITECTURES.register("ras")
class RAS(Model):
    """A convolutional attentive encoder with an Elman or LSTM decoder (Chopra et al. 2016)."""

    Options = RASOptions
    training_defaults = {"optimizer": "sgd", "lr": 0.5, "clip_norm": 10, "batch_size": 32}
    search_defaults = {"beam": 10}
    presets = {"small": {"lr": 5e-3}}

    def __init__(self, options: RASOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        size = len(vocabulary)
        embed = options.embed_dim
        hidden = options.hidden_dim
        self.source_words = nn.Sequential(Embedding(size, embed), resize(embed, hidden))
        self.target_words = Embedding(size, embed)
        self.dropout = Dropout(options.dropout)
        self.positions = LearnedPositions(hidden)
        self.convolution = nn.Conv1d(hidden, hidden, 5, padding=2)
        cell = (Elman if options.cell == "elman" else LSTM)(embed + hidden, hidden)
        attention = options.make_attention(hidden, hidden, hidden)
        self.decoder: Any = FeedingDecoder(cell, attention, hidden, options.current_query)
        self.head = make_head(size, 2 * hidden, options.copy)
        initialise_uniform(self, 0.1)

    def encode(self, batch: Batch) -> Memory:
        words = self.dropout(self.source_words(batch.source))
        placed = (words + self.positions.span(words.size(1))) * batch.mask[..., None]
        keys = self.decoder.attention.prepare(self.convolution(placed.mT).mT, batch.mask, values=words)
        zero = torch.zeros_like(words[:, :1])
        initial = self.decoder.start(zero if self.options.cell == "elman" else (zero, zero), zero)
        return Memory(batch.source, batch.mask, keys, initial)

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        states, attended, state = self.decoder(self.dropout(self.target_words(tokens)), memory.keys, state)
        return Output(torch.cat([states, attended.context], dim=-1), attended.weights, facts=attended.facts), state
