"""Cross_s2s of Huang et al. 2020, the flagship. The equations are in this package's __init__."""

from torch import Tensor

from sumtk.core.registry import ARCHITECTURES
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.architectures.interactive.stacked import InteractiveModel, LayerState, StackedOptions
from sumtk.models.base import Memory, Output


@ARCHITECTURES.register("cross_s2s")
class CrossS2S(InteractiveModel):
    """Attention in every layer, all contexts meeting at the output; with the bottleneck (Huang et al. 2020)."""

    def __init__(self, options: StackedOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary, features=2 * options.layers * options.hidden_dim)

    def decode(self, tokens: Tensor, memory: Memory, state: list[LayerState]) -> tuple[Output, list[LayerState]]:
        every_state = []
        every_attended = []
        next_state = []
        states = self.embedding(tokens)
        for layer, keys, layer_state in zip(self.decoder, memory.keys, state, strict=True):
            states, attended, layer_state = layer(self.dropout(states), keys, layer_state)  # (9) to (12)
            every_attended.append(attended)  # (16)
            every_state.append(states)  # (17)
            next_state.append(layer_state)
        return self.read_out(every_attended, every_state, layers=every_attended), next_state  # (18)
