"""What the three models of Huang et al. 2020 share: the stacked encoder, the readout and the bottleneck.

The paper's equations were not available to us. Those here are reconstructed from its prose, and keep its numbers.
So are the optimiser, the dropout and the initialisation. The output layer is tied to the embeddings by default.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.nn.attention import Attended, Keys
from sumtk.nn.contract import Memory, Output
from sumtk.nn.embedding import Embedding
from sumtk.nn.gaussian import Gaussian
from sumtk.nn.heads import make_head
from sumtk.nn.model import Model, QueryOptions
from sumtk.nn.recurrent import LSTM, Encoded, Encoder, half, shifted
from sumtk.options import option


@dataclass(frozen=True)
class StackedOptions(QueryOptions):
    dropout: float = 0.3
    layers: int = option(3, "Layers in the encoder, and in the decoder.", min=1)
    bottleneck: bool = option(True, "The variational information bottleneck: its layer and its vib term.")
    tie_embeddings: bool = option(True, "Use the embedding table as the output layer.")

    def criteria(self) -> dict[str, float]:
        return super().criteria() | ({"vib": 1e-3} if self.bottleneck else {})


class StackedModel(Model):
    Options = StackedOptions
    search_defaults = {"beam": 12}

    def __init__(self, options: StackedOptions, vocabulary: Vocabulary, features: int) -> None:
        super().__init__(options, vocabulary)
        size, embed, hidden = len(vocabulary), options.embed_dim, options.hidden_dim
        self.embedding = Embedding(size, embed, scaled=True)
        self.dropout = nn.Dropout(options.dropout)
        self.encoder = nn.ModuleList(
            Encoder("lstm", hidden if number else embed, half(hidden)) for number in range(options.layers)
        )
        self.readout = nn.Linear(features, embed)
        # With a variance of 1 at the start, the noise would drown the signal that early learning needs.
        self.bottleneck = Gaussian(embed, embed, initial_log_variance=-6.0) if options.bottleneck else None
        self.head = make_head(size, embed, options.copy, features, self.embedding if options.tie_embeddings else None)

    def encode_layers(self, batch: Batch) -> list[Encoded]:
        """(1), (2): the output of every encoder layer."""
        layers, states = [], self.embedding(batch.source)
        for layer in self.encoder:
            layers.append(layer(self.dropout(states), batch.mask, batch.lengths))
            states = layers[-1].states
        return layers

    def read_out(self, attended: Sequence[Attended], states: Sequence[Tensor], layers: Sequence[Attended]) -> Output:
        """(7), (15) or (18), then (23). Nothing but the latent draw reaches the softmax."""
        features = self.dropout(torch.cat([*(each.context for each in attended), *states], dim=-1))
        hidden, facts = torch.tanh(self.readout(features)), layers[-1].facts
        if self.bottleneck:
            hidden, latent = self.bottleneck(hidden)
            facts = facts | latent
        return Output(hidden, layers[-1].weights, features, facts, tuple(each.weights for each in layers))


class AttendingLayer(nn.Module):
    """(9) to (12): a decoder layer that attends to the encoder layer of its own depth.

    Its context does not return to it, so the LSTM reads a whole target in one call.
    """

    def __init__(self, options: StackedOptions, input_dim: int) -> None:
        super().__init__()
        hidden = options.hidden_dim
        self.lstm = LSTM(input_dim, hidden)
        self.attention = options.make_attention(hidden, hidden, hidden)
        self.current_query = options.current_query

    def forward(self, inputs: Tensor, keys: Keys, state: Any) -> tuple[Tensor, Attended, Any]:
        before, attention_state = state
        states, after = self.lstm(inputs, before)
        query = states if self.current_query else shifted(before[0], states)
        attended, attention_state = self.attention(query, keys, attention_state)
        return states, attended, (after, attention_state)


class InteractiveModel(StackedModel):
    """A stacked model with attention in every layer."""

    def __init__(self, options: StackedOptions, vocabulary: Vocabulary, features: int) -> None:
        super().__init__(options, vocabulary, features)
        self.decoder: Any = nn.ModuleList(
            AttendingLayer(options, options.hidden_dim if number else options.embed_dim)
            for number in range(options.layers)
        )

    def encode(self, batch: Batch) -> Memory:
        encoded = self.encode_layers(batch)
        pairs = zip(self.decoder, encoded, strict=True)
        keys = [layer.attention.prepare(each.states, batch.mask) for layer, each in pairs]
        return Memory(batch.source, batch.mask, keys, [((each.final, each.cell), None) for each in encoded])
