"""Our_s2s, the baseline of Huang et al. 2020. The equations are in this package's __init__."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.architectures.interactive.stacked import StackedModel, StackedOptions
from sumtk.models.base import Memory, Output
from sumtk.models.layers.feeding import FeedingDecoder
from sumtk.models.layers.recurrent import LSTMStack


@dataclass(frozen=True)
class S2SOptions(StackedOptions):
    bottleneck: bool = False


@ARCHITECTURES.register("s2s")
class S2S(StackedModel):
    """Stacked LSTMs that attend to the top encoder layer: the baseline of Huang et al. 2020."""

    Options = S2SOptions

    def __init__(self, options: S2SOptions, vocabulary: Vocabulary) -> None:
        hidden = options.hidden_dim
        super().__init__(options, vocabulary, features=2 * hidden)
        cell = LSTMStack(options.embed_dim + hidden, hidden, options.layers, options.dropout)
        self.decoder: Any = FeedingDecoder(
            cell, options.make_attention(hidden, hidden, hidden), hidden, options.current_query
        )

    def encode(self, batch: Batch) -> Memory:
        layers = self.encode_layers(batch)
        keys = self.decoder.attention.prepare(layers[-1].states, batch.mask)
        initial = self.decoder.start([(layer.final, layer.cell) for layer in layers], layers[-1].final)
        return Memory(batch.source, batch.mask, keys, initial)

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        states, attended, state = self.decoder(self.dropout(self.embedding(tokens)), memory.keys, state)  # (3) to (6)
        return self.read_out([attended], [states], [attended]), state  # (7)
