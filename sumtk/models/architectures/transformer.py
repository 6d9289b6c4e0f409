"""Vaswani et al. 2017, "Attention Is All You Need", at its base size.

Departures: each block is normalised before it rather than after, which trains steadily at any warm-up. Batches are
smaller than the paper's 25,000 tokens a side; --update-freq makes up for that. With --copy, the mean of the last
layer's heads does the copying. --source-convolution is not in the paper, and only --preset small turns it on.
"""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.base import CopyOptions, Memory, Model, Output
from sumtk.models.heads import make_head
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding, add_sinusoids
from sumtk.models.layers.transformer import EncoderLayer, Shape, SourceConvolution, TransformerDecoder, resize


@dataclass(frozen=True)
class TransformerOptions(CopyOptions):
    dropout: float = 0.1
    layers: int = option(6, "Layers in the encoder, and in the decoder.", min=1)
    heads: int = option(8, "Attention heads.", min=1)
    ffn_dim: int | None = option(None, "Width of the feed-forward blocks; by default 4 times --hidden-dim.", min=1)
    source_convolution: bool = option(
        False, "Mix each source position with its two neighbours, which teaches copying sooner.", from_scratch=True
    )


@ARCHITECTURES.register("transformer")
class Transformer(Model):
    """Self-attention in place of recurrence (Vaswani et al. 2017)."""

    Options = TransformerOptions
    training_defaults = {
        "lr": 7e-4,  # 512^-0.5 * 4000^-0.5
        "lr_scheduler": "inverse_sqrt",
        "warmup_updates": 4000,
        "adam_beta2": 0.98,
        "adam_eps": 1e-9,
        "clip_norm": 0,
        "label_smoothing": 0.1,
        "batch_size": 512,
    }
    search_defaults = {"beam": 4, "lenpen": 0.6, "lenpen_offset": 5}
    presets = {
        "small": {
            "layers": 2,
            "heads": 4,
            "ffn_dim": 256,
            "dropout": 0.1,
            "source_convolution": True,
            "lr": 5e-3,
            "warmup_updates": 100,
        }
    }

    def __init__(self, options: TransformerOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        embed = options.embed_dim
        width = options.hidden_dim
        shape = Shape(width, options.heads, options.ffn_dim or 4 * width, options.dropout)
        self.embedding = Embedding(len(vocabulary), embed, scaled=True)
        self.enter = resize(embed, width)
        self.dropout = Dropout(options.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(options.layers))
        self.norm = nn.LayerNorm(width)
        self.decoder = TransformerDecoder(shape, options.layers, embed, width)
        self.decoder.start_quiet()
        self.convolution = SourceConvolution(width) if options.source_convolution else None
        self.head = make_head(len(vocabulary), embed, options.copy, tied=self.embedding)

    def encode(self, batch: Batch) -> Memory:
        states = self.enter(self.embedding(batch.source))
        if self.convolution:
            states = self.convolution(states, batch.mask)
        states = self.dropout(add_sinusoids(states))
        for layer in self.encoder:
            states = layer(states, batch.mask)
        return Memory(batch.source, batch.mask, self.decoder.project(self.norm(states)))

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        hidden, attention, state = self.decoder(self.embedding(tokens), memory.keys, memory.mask, state)
        return Output(hidden, attention), state
