"""Intra_s2s of Huang et al. 2020. The equations are in this package's __init__."""

import torch
from torch import Tensor, nn

from sumtk.core.registry import ARCHITECTURES
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.architectures.interactive.stacked import InteractiveModel, LayerState, StackedOptions
from sumtk.models.base import Memory, Output


@ARCHITECTURES.register("intra_s2s")
class IntraS2S(InteractiveModel):
    """Attention in every layer, each context feeding the layer above; with the bottleneck (Huang et al. 2020)."""

    def __init__(self, options: StackedOptions, vocabulary: Vocabulary) -> None:
        hidden = options.hidden_dim
        super().__init__(options, vocabulary, features=2 * hidden)
        self.fusions = nn.ModuleList(nn.Linear(2 * hidden, hidden) for _ in range(options.layers - 1))

    def decode(self, tokens: Tensor, memory: Memory, state: list[LayerState]) -> tuple[Output, list[LayerState]]:
        every_attended = []
        next_state = []
        inputs = self.embedding(tokens)
        for number, layer in enumerate(self.decoder):
            states, attended, layer_state = layer(self.dropout(inputs), memory.keys[number], state[number])  # (14)
            every_attended.append(attended)
            next_state.append(layer_state)
            if number < len(self.fusions):
                inputs = torch.tanh(self.fusions[number](torch.cat([attended.context, states], dim=-1)))  # (13)
        return self.read_out([attended], [states], layers=every_attended), next_state  # (15)
