"""Gehring, Auli, Grangier, Yarats and Dauphin 2017, "Convolutional Sequence to Sequence Learning".

Sizes are the paper's for Gigaword. It gives no kernel width, dropout or embedding width for that task; ours are 3,
0.1 and 256. Departures: once validation stalls, the rate is cut after each validation without a gain rather than
after every epoch; the last layer's attention, not the mean of all, replaces UNK and does the copying.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import weight_norm

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.attention.base import Keys, attend, dot_scores
from sumtk.models.base import CopyOptions, Memory, Model, Output
from sumtk.models.heads import make_head
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding, LearnedPositions

HALF = math.sqrt(0.5)  # keeps the variance of a sum of two


@dataclass(frozen=True)
class ConvS2SOptions(CopyOptions):
    embed_dim: int = 256
    hidden_dim: int = 256
    dropout: float = 0.1
    layers: int = option(6, "Layers in the encoder, and in the decoder.", min=1)
    kernel_width: int = option(3, "Width of the convolutions.", min=1)


class ConvState(NamedTuple):
    position: Tensor  # [N, 1]: the tokens read so far
    windows: list[Tensor]  # for each layer, its last kernel_width - 1 inputs


def _affine(input_dim: int, output_dim: int, dropout: float = 0.0, gain: float = 1.0) -> nn.Module:
    layer = nn.Linear(input_dim, output_dim)
    nn.init.normal_(layer.weight, std=math.sqrt(gain * (1 - dropout) / input_dim))
    nn.init.zeros_(layer.bias)
    return weight_norm(layer)  # after the initialisation, which it would otherwise undo


@ARCHITECTURES.register("convs2s")
class ConvS2S(Model):
    """Gated convolutions on both sides, with attention in every decoder layer (Gehring et al. 2017)."""

    Options = ConvS2SOptions
    training_defaults = {
        "optimizer": "nag",
        "lr": 0.25,
        "clip_norm": 0.1,
        "lr_shrink": 0.1,
        "stop_min_lr": 1e-4,
        "batch_size": 128,
        "vocab_size": 30_000,
    }
    presets = {"small": {"layers": 3, "dropout": 0.1}}

    def __init__(self, options: ConvS2SOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        size = len(vocabulary)
        embed = options.embed_dim
        hidden = options.hidden_dim
        dropout = options.dropout

        def each_layer(*shape: Any) -> nn.ModuleList:
            return nn.ModuleList(_affine(*shape) for _ in range(options.layers))

        convolution = options.kernel_width * hidden, 2 * hidden, dropout, 4.0  # as a map of a window; 4 suits the GLU
        self.dropout = Dropout(dropout)
        self.source_words = Embedding(size, embed, 0.1)
        self.source_positions = LearnedPositions(embed)
        self.target_words = Embedding(size, embed, 0.1)
        self.target_positions = LearnedPositions(embed)
        self.source_in = _affine(embed, hidden, dropout)
        self.source_out = _affine(hidden, embed)
        self.target_in = _affine(embed, hidden, dropout)
        self.target_out = _affine(hidden, embed)
        self.encoder = each_layer(*convolution)
        self.decoder = each_layer(*convolution)
        self.queries = each_layer(hidden, embed)
        self.contexts = each_layer(embed, hidden)
        self.head = head = make_head(size, embed, options.copy)
        nn.init.normal_(head.weight, std=math.sqrt((1 - dropout) / embed))
        weight_norm(head)

    def _gated(self, convolution: nn.Module, padded: Tensor) -> Tensor:
        return F.glu(convolution(padded.unfold(1, self.options.kernel_width, 1).flatten(2)))

    def encode(self, batch: Batch) -> Memory:
        real = batch.mask[..., None]
        width = self.options.kernel_width
        words = self.dropout(self.source_words(batch.source) + self.source_positions.span(real.size(1)))
        states = self.source_in(words)
        for convolution in self.encoder:
            padded = F.pad(self.dropout(states * real), (0, 0, (width - 1) // 2, width // 2))
            states = HALF * (states + self._gated(convolution, padded))
        keys = self.source_out(states) * real
        keys = keys.detach() + (keys - keys.detach()) / (2 * len(self.decoder))  # scales only the gradient
        values = HALF * (keys + words) * real.sum(1, keepdim=True).sqrt()
        windows = [states.new_zeros(len(states), width - 1, states.size(2))] * len(self.decoder)
        initial = ConvState(batch.source.new_zeros(len(batch), 1), windows)
        return Memory(batch.source, batch.mask, Keys(keys, values, batch.mask), initial)

    def decode(self, tokens: Tensor, memory: Memory, state: ConvState) -> tuple[Output, ConvState]:
        length = tokens.size(1)
        positions = state.position + torch.arange(length, device=tokens.device)
        words = self.dropout(self.target_words(tokens) + self.target_positions(positions))
        states = self.target_in(words)
        windows = []
        layers = []
        parts = zip(self.decoder, self.queries, self.contexts, state.windows, strict=True)
        for convolution, query, context, window in parts:
            padded = torch.cat([window, self.dropout(states)], dim=1)
            gated = self._gated(convolution, padded)
            attended = attend(dot_scores(HALF * (query(gated) + words), memory.keys.keys), memory.keys)
            states = HALF * (states + HALF * (gated + context(attended.context)))
            windows.append(padded[:, length:])
            layers.append(attended.weights)
        output = Output(self.dropout(self.target_out(states)), layers[-1], layers=tuple(layers))
        return output, ConvState(state.position + length, windows)
