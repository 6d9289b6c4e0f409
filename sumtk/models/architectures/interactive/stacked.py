"""What these models share: the stacked encoder, the readout and the bottleneck. The equations are in __init__."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from sumtk.core.options import option
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.attention.base import Attended
from sumtk.models.base import Model, QueryOptions
from sumtk.models.contract import Output
from sumtk.models.heads import make_head
from sumtk.models.layers.embedding import Embedding
from sumtk.models.layers.gaussian import Gaussian
from sumtk.models.layers.recurrent import Encoded, Encoder, direction_width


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
        self.dropout = nn.Dropout(options.dropout)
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
