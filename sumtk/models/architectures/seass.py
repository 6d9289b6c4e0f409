"""Zhou, Yang, Wei and Zhou 2017, "Selective Encoding for Abstractive Sentence Summarization".

This is the form of the authors' code: --hidden-dim is shared by the encoder's directions, the current state queries
attention, and the gradient is clipped by its norm. Departures: search divides by length only when it ranks finished
summaries, not at every step. The authors clip the gradient of the loss summed over the batch, and we that of its mean
over the tokens, so the same limit of 5 binds far less often here. They draw biases from a normal, and ours start at 0.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.base import AttentionOptions, Memory, Model, Output
from sumtk.models.heads import make_head
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding
from sumtk.models.layers.feeding import FeedingDecoder
from sumtk.models.layers.initialise import initialise_matrices
from sumtk.models.layers.recurrent import GRU, Encoder, direction_width


@dataclass(frozen=True)
class SEASSOptions(AttentionOptions):
    embed_dim: int = 300
    dropout: float = 0.5


@ARCHITECTURES.register("seass")
class SEASS(Model):
    """A selective gate on the encoder's states, and a maxout readout (Zhou et al. 2017)."""

    Options = SEASSOptions
    training_defaults = {
        "best_checkpoint_metric": "rouge2",
        "valid_summaries": 8000,
        "validate_interval_updates": 5000,
        "lr_patience": 5,
        "patience": 20,
    }
    search_defaults = {"beam": 12}

    def __init__(self, options: SEASSOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        size = len(vocabulary)
        embed = options.embed_dim
        hidden = options.hidden_dim
        self.source_words = Embedding(size, embed)
        self.target_words = Embedding(size, embed)
        self.encoder = Encoder("gru", embed, direction_width(hidden))
        self.select = nn.Linear(2 * hidden, hidden)
        self.bridge = nn.Linear(direction_width(hidden), hidden)
        attention = options.make_attention(hidden, hidden, hidden)
        self.decoder: Any = FeedingDecoder(GRU(embed + hidden, hidden), attention, hidden, current_query=True)
        self.readout = nn.Linear(embed + 2 * hidden, hidden)
        self.dropout = Dropout(options.dropout)
        self.head = make_head(size, direction_width(hidden), options.copy, gate_dim=embed + 2 * hidden)
        initialise_matrices(self, lambda weight: nn.init.xavier_normal_(weight, gain=3**0.5))

    def constrain(self, end_of_epoch: bool) -> None:
        for parameter in self.parameters():
            parameter.clamp_(-15, 15)

    def encode(self, batch: Batch) -> Memory:
        states, sentence, _ = self.encoder(self.source_words(batch.source), batch.mask, batch.lengths)
        selected = states * self.select(torch.cat([states, sentence.expand_as(states)], dim=-1)).sigmoid()
        first = self.bridge(sentence.chunk(2, dim=-1)[1]).tanh()  # from the backward direction, ungated
        keys = self.decoder.attention.prepare(selected, batch.mask)
        return Memory(batch.source, batch.mask, keys, self.decoder.start(first, first))

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        words = self.target_words(tokens)
        states, attended, state = self.decoder(words, memory.keys, state)
        features = torch.cat([words, states, attended.context], dim=-1)
        maxout = self.readout(features).unflatten(-1, (-1, 2)).amax(-1)
        return Output(self.dropout(maxout), attended.weights, features, attended.facts), state
