"""Li, Lam, Bing and Wang 2017, "Deep Recurrent Generative Decoder for Abstractive Text Summarization".

This is the paper's form, at its Gigaword sizes; the authors' code wires the decoder differently and weights the KL
term by about 0.02 (`--criterion kl:0.02`). The paper leaves open which layer feeds the latent network; here it is
the first. The latent variable is drawn afresh for every token in training, and is its mean in decoding.

The latent network never sees the word to be written, in the authors' code either, so it knows nothing that the GRUs do
not. The KL term therefore goes to 0, at weight 0.02 too, and the latent variable ends as noise from its prior.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.base import AttentionOptions, Memory, Model, Output
from sumtk.models.heads import make_head
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding
from sumtk.models.layers.gaussian import Gaussian
from sumtk.models.layers.initialise import initialise_matrices
from sumtk.models.layers.recurrent import GRU, Encoder, shifted
from sumtk.models.nest import unroll


@dataclass(frozen=True)
class DRGDOptions(AttentionOptions):
    embed_dim: int = 300
    hidden_dim: int = 500
    latent_dim: int | None = option(None, "Width of the latent variable; by default --hidden-dim.", min=1)
    embed_std: float = option(0.01, "Standard deviation of the first embeddings.", min=0, from_scratch=True)

    def criteria(self) -> dict[str, float]:
        return super().criteria() | {"kl": 1.0}


class DRGDState(NamedTuple):
    first: Tensor  # [N, 1, H]: the first GRU layer's state
    second: Tensor  # the second's
    latent: Tensor  # [N, 1, latent_dim]
    attention: Any = None  # the mechanism's own state


@ARCHITECTURES.register("drgd")
class DRGD(Model):
    """A two-layer GRU decoder beside a recurrent latent variable (Li et al. 2017)."""

    Options = DRGDOptions
    training_defaults = {
        "optimizer": "adadelta",
        "lr": 1.0,
        "lr_scheduler": "fixed",
        "clip_norm": 0,
        "clip_value": 10,
        "sentence_avg": True,
        "batch_size": 256,
        "max_tokens": 48_000,
    }
    search_defaults = {"beam": 10, "lenpen": 0.6, "lenpen_offset": 10}
    presets = {"small": {"embed_std": 0.5, "latent_dim": 32, "kl_warmup_updates": 200, "max_tokens": 8192}}

    def __init__(self, options: DRGDOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        embed = options.embed_dim
        hidden = options.hidden_dim
        self.latent_dim = latent = options.latent_dim or hidden
        self.embedding = Embedding(len(vocabulary), embed)
        self.dropout = Dropout(options.dropout)
        self.encoder = Encoder("gru", embed, hidden)
        self.bridge = nn.Linear(2 * hidden, hidden)
        self.first = GRU(embed, hidden)
        self.second = GRU(embed + 2 * hidden, hidden)
        self.attention = options.make_attention(hidden, 2 * hidden, hidden)
        self.infer = nn.Linear(embed + latent + hidden, hidden)
        self.gaussian = Gaussian(hidden, latent)
        self.readout = nn.Linear(latent + hidden, hidden)
        self.head = make_head(len(vocabulary), hidden, options.copy, gate_dim=3 * hidden)

        initialise_matrices(self, nn.init.xavier_normal_)
        nn.init.normal_(self.embedding.weight, std=options.embed_std)
        for name, weight in self.named_parameters():
            if "weight_hh" in name:
                for gate in weight.detach().chunk(3):
                    nn.init.orthogonal_(gate)

    def encode(self, batch: Batch) -> Memory:
        states = self.encoder(self.dropout(self.embedding(batch.source)), batch.mask, batch.lengths).states
        first = self.bridge(states.sum(1, keepdim=True) / batch.mask.sum(1).view(-1, 1, 1)).tanh()
        initial = DRGDState(first=first, second=first, latent=first.new_zeros(len(first), 1, self.latent_dim))
        return Memory(batch.source, batch.mask, self.attention.prepare(states, batch.mask), initial)

    def _draw(self, known: Tensor, latent: Tensor) -> tuple[tuple[Tensor, dict[str, Tensor]], Tensor]:
        latent, facts = self.gaussian(self.infer(torch.cat([known, latent], dim=-1)).sigmoid())
        return (latent, facts), latent

    def decode(self, tokens: Tensor, memory: Memory, state: DRGDState) -> tuple[Output, DRGDState]:
        words = self.dropout(self.embedding(tokens))
        firsts, last_first = self.first(words, state.first)
        attended, attention = self.attention(firsts, memory.keys, state.attention)
        seconds, last_second = self.second(torch.cat([words, attended.context], dim=-1), state.second)
        # Each latent variable is drawn given the previous word, the first layer's previous state, and the previous one.
        known = torch.cat([words, shifted(state.first, firsts)], dim=-1)
        (latents, facts), last_latent = unroll(self._draw, known, state.latent)
        hidden = self.readout(torch.cat([latents, self.dropout(seconds)], dim=-1)).tanh()
        gate_input = torch.cat([attended.context, seconds], dim=-1)
        output = Output(hidden, attended.weights, gate_input, attended.facts | facts)
        return output, DRGDState(last_first, last_second, last_latent, attention)
