"""What these models share: the encoder, the readout, the bottleneck, and a decoder that attends in every layer.

The equations are in __init__.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sumtk.core.options import option
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.attention.base import Attended, Keys
from sumtk.models.base import Memory, Model, Output, QueryOptions
from sumtk.models.heads import make_head
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding
from sumtk.models.layers.gaussian import Gaussian
from sumtk.models.layers.recurrent import LSTM, Encoded, Encoder, LSTMState, direction_width, shifted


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
        """`features` is the width of the readout's input."""
        super().__init__(options, vocabulary)
        size = len(vocabulary)
        embed = options.embed_dim
        hidden = options.hidden_dim
        self.embedding = Embedding(size, embed, scaled=True)
        self.dropout = Dropout(options.dropout)
        self.encoder = nn.ModuleList(
            Encoder("lstm", hidden if number else embed, direction_width(hidden)) for number in range(options.layers)
        )
        self.readout = nn.Linear(features, embed)
        # With a variance of 1 at the start, the noise would drown the signal that early learning needs.
        self.bottleneck = Gaussian(embed, embed, initial_log_variance=-6.0) if options.bottleneck else None
        self.head = make_head(size, embed, options.copy, features, self.embedding if options.tie_embeddings else None)

    def encode_layers(self, batch: Batch) -> list[Encoded]:
        """(1), (2): the output of every encoder layer."""
        layers = []
        states = self.embedding(batch.source)
        for layer in self.encoder:
            layers.append(layer(self.dropout(states), batch.mask, batch.lengths))
            states = layers[-1].states
        return layers

    def read_out(self, attended: Sequence[Attended], states: Sequence[Tensor], layers: Sequence[Attended]) -> Output:
        """(7), (15) or (18), then (23). Nothing but the latent draw reaches the softmax.

        The readout joins the contexts of `attended` with `states`. `layers` is every layer's attention, bottom first.
        """
        features = self.dropout(torch.cat([*(each.context for each in attended), *states], dim=-1))
        hidden = torch.tanh(self.readout(features))
        facts = layers[-1].facts
        if self.bottleneck:
            hidden, latent = self.bottleneck(hidden)
            facts = facts | latent
        return Output(hidden, layers[-1].weights, features, facts, tuple(each.weights for each in layers))


class LayerState(NamedTuple):
    lstm: LSTMState
    attention: Any = None  # the mechanism's own state, such as coverage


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

    def forward(self, inputs: Tensor, keys: Keys, state: LayerState) -> tuple[Tensor, Attended, LayerState]:
        states, lstm_state = self.lstm(inputs, state.lstm)  # (9)
        query = states if self.current_query else shifted(state.lstm[0], states)
        attended, attention_state = self.attention(query, keys, state.attention)  # (10) to (12)
        return states, attended, LayerState(lstm_state, attention_state)


class InteractiveModel(StackedModel):
    """Its memory holds one set of attention keys for each layer, and its state is a list of `LayerState`."""

    def __init__(self, options: StackedOptions, vocabulary: Vocabulary, features: int) -> None:
        super().__init__(options, vocabulary, features)
        self.decoder: Any = nn.ModuleList(
            AttendingLayer(options, options.hidden_dim if number else options.embed_dim)
            for number in range(options.layers)
        )

    def encode(self, batch: Batch) -> Memory:
        keys = []
        initial = []
        for layer, encoded in zip(self.decoder, self.encode_layers(batch), strict=True):
            keys.append(layer.attention.prepare(encoded.states, batch.mask))
            initial.append(LayerState(lstm=(encoded.final, encoded.cell)))
        return Memory(batch.source, batch.mask, keys, initial)
