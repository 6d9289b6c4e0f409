"""The decoder with attention in every layer, which intra_s2s and cross_s2s share. The equations are in __init__."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.architectures.interactive.stacked import StackedModel, StackedOptions
from sumtk.models.attention.base import Attended, Keys
from sumtk.models.contract import Memory
from sumtk.models.layers.recurrent import LSTM, LSTMState, shifted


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
