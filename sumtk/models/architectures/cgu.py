"""Lin, Sun, Ma and Su 2018, "Global Encoding for Abstractive Summarization".

This is the form of the authors' code. Departures: padding is masked in the convolutions, the batch statistics and
both attentions, so a summary does not depend on its batch; self-attention is scaled by the real width. The authors'
decoder also blocks trigrams and replaces UNK; here those are generate's --no-repeat-ngram-size 3 and --replace-unk.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.base import AttentionOptions, Memory, Model, Output
from sumtk.models.heads import make_head
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding
from sumtk.models.layers.masked_norm import MaskedBatchNorm
from sumtk.models.layers.recurrent import Encoder, LSTMStack, LSTMState


@dataclass(frozen=True)
class CGUOptions(AttentionOptions):
    dropout: float = 0.1
    attention: str = "dot"
    layers: int = option(3, "Layers in the encoder, and in the decoder.", min=1)


class CGUState(NamedTuple):
    layers: list[LSTMState]
    attention: Any = None  # the mechanism's own state


def _mlp(input_dim: int, dim: int, dropout: float) -> nn.Module:
    first = nn.Linear(input_dim, dim)
    second = nn.Linear(dim, dim)
    return nn.Sequential(first, nn.SELU(), Dropout(dropout), second, nn.SELU(), Dropout(dropout))


class Branch(nn.Module):
    """Convolutions of the given widths, each with a ReLU and batch normalisation."""

    def __init__(self, dim: int, widths: tuple[int, ...], norm_first: bool = False) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv1d(dim, dim, width, padding="same") for width in widths)
        self.norms = nn.ModuleList(MaskedBatchNorm(dim) for _ in widths)
        self.norm_first = norm_first

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            states = convolution((states * mask[..., None]).mT).mT
            states = norm(states, mask).relu() if self.norm_first else norm(states.relu(), mask)
        return states


@ARCHITECTURES.register("cgu")
class CGU(Model):
    """A gate on the encoder's states, made by convolutions and self-attention (Lin et al. 2018)."""

    Options = CGUOptions
    training_defaults = {
        "lr": 3e-4,
        "adam_eps": 1e-9,
        "clip_norm": 10,
        "lr_scheduler": "fixed",
        "force_anneal": 5,
        "max_epoch": 20,
    }
    search_defaults = {"beam": 12}
    presets = {"small": {"layers": 1, "dropout": 0.1, "lr": 5e-3}}

    def __init__(self, options: CGUOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        embed = options.embed_dim
        hidden = options.hidden_dim
        dropout = options.dropout
        self.embedding = Embedding(len(vocabulary), embed)
        self.dropout = Dropout(dropout)
        self.encoder = nn.ModuleList(
            Encoder("lstm", 2 * hidden if number else embed, hidden) for number in range(options.layers)
        )
        self.halve = nn.Linear(2 * hidden, 2 * hidden)
        self.branches = nn.ModuleList([Branch(hidden, (1,), True), Branch(hidden, (1, 3)), Branch(hidden, (1, 3, 3))])
        self.join = nn.Linear(3 * hidden, hidden)
        self.self_query = _mlp(hidden, hidden, 0.1)
        self.gate = _mlp(2 * hidden, hidden, 0.1)
        self.decoder = LSTMStack(embed, hidden, options.layers, dropout)
        self.query = _mlp(hidden, hidden, dropout)
        self.readout = _mlp(2 * hidden, hidden, dropout)
        self.attention = options.make_attention(hidden, hidden, hidden)
        self.head = make_head(len(vocabulary), hidden, options.copy, gate_dim=2 * hidden)

    def local_features(self, states: Tensor, mask: Tensor) -> Tensor:
        return self.join(torch.cat([branch(states, mask) for branch in self.branches], dim=-1))

    def filtered(self, states: Tensor, mask: Tensor) -> Tensor:
        local = self.local_features(states, mask)
        query = self.self_query(local)[:, None]
        whole = F.scaled_dot_product_attention(query, query, query, mask[:, None, None])
        return states * torch.sigmoid(self.gate(torch.cat([query, whole], dim=-1)[:, 0]) + local)

    def encode(self, batch: Batch) -> Memory:
        states = self.embedding(batch.source)
        hidden = self.options.hidden_dim
        initial: list[tuple[Tensor, Tensor]] = []
        for layer in self.encoder:
            states, final, cell = layer(self.dropout(states) if initial else states, batch.mask, batch.lengths)
            initial.append((final[..., :hidden], cell[..., :hidden]))  # the forward direction
        states = self.filtered(self.dropout(F.glu(self.halve(states))), batch.mask)
        return Memory(batch.source, batch.mask, self.attention.prepare(states, batch.mask), CGUState(initial))

    def decode(self, tokens: Tensor, memory: Memory, state: CGUState) -> tuple[Output, CGUState]:
        states, lstm = self.decoder(self.embedding(tokens), state.layers)
        attended, attention = self.attention(self.query(states), memory.keys, state.attention)
        features = torch.cat([states, attended.context], dim=-1)
        return Output(self.readout(features), attended.weights, features, attended.facts), CGUState(lstm, attention)
