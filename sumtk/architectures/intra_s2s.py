"""Intra_s2s of Huang et al. 2020, "Exploiting Multi-layer Interactive Attention for Abstractive Text Summarization".

Reconstructed from the paper's prose; see `sumtk.nn.stacked`. The prose says that a layer's context and state are
fused to become the next layer's input. The form of the fusion, tanh of an affine map, is our guess.
"""

from typing import Any

import torch
from torch import Tensor, nn

from sumtk.data.vocabulary import Vocabulary
from sumtk.nn.contract import Memory, Output
from sumtk.nn.stacked import InteractiveModel, StackedOptions
from sumtk.registry import ARCHITECTURES


@ARCHITECTURES.register("intra_s2s")
class IntraS2S(InteractiveModel):
    """Attention in every layer, each context feeding the layer above; with the bottleneck (Huang et al. 2020)."""

    def __init__(self, options: StackedOptions, vocabulary: Vocabulary) -> None:
        hidden = options.hidden_dim
        super().__init__(options, vocabulary, features=2 * hidden)
        self.fusions = nn.ModuleList(nn.Linear(2 * hidden, hidden) for _ in range(options.layers - 1))

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        inputs, layers, after = self.embedding(tokens), [], []
        for number, layer in enumerate(self.decoder):
            states, attended, layer_state = layer(self.dropout(inputs), memory.keys[number], state[number])  # (14)
            layers.append(attended)
            after.append(layer_state)
            if number < len(self.fusions):
                inputs = torch.tanh(self.fusions[number](torch.cat([attended.context, states], dim=-1)))  # (13)
        return self.read_out([attended], [states], layers), after  # (15)
