"""Cross_s2s of Huang et al. 2020, "Exploiting Multi-layer Interactive Attention for Abstractive Text Summarization".

Reconstructed from the paper's prose; see `sumtk.nn.stacked`. Each layer has attention weights of its own, which is
our guess. With --copy, the top layer's attention does the copying.
"""

from typing import Any

from torch import Tensor

from sumtk.data.vocabulary import Vocabulary
from sumtk.nn.contract import Memory, Output
from sumtk.nn.stacked import InteractiveModel, StackedOptions
from sumtk.registry import ARCHITECTURES


@ARCHITECTURES.register("cross_s2s")
class CrossS2S(InteractiveModel):
    """Attention in every layer, all contexts meeting at the output; with the bottleneck (Huang et al. 2020)."""

    def __init__(self, options: StackedOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary, features=2 * options.layers * options.hidden_dim)

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        states, layers = self.embedding(tokens), []
        for layer, keys, layer_state in zip(self.decoder, memory.keys, state, strict=True):
            states, attended, layer_state = layer(self.dropout(states), keys, layer_state)  # (9) to (12)
            layers.append((states, attended, layer_state))
        all_states, all_attended, after = zip(*layers, strict=True)
        return self.read_out(all_attended, all_states, all_attended), list(after)  # (16) to (18)
