"""Rush, Chopra and Weston 2015, "A Neural Attention Model for Abstractive Sentence Summarization".

ABS+ is this network with bonuses for extractive features in search, whose weights `sumtk tune` fits.
Departures: a batch is 64 summaries rather than 64 words; the smoothing divides by its true width of 2Q + 1; the
convolutional encoder pads with zeros and lets an unpaired last position through its pooling; both sides share one
vocabulary, though not their tables.
"""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import BOS, Vocabulary
from sumtk.models.attention.base import Keys, attend, dot_scores
from sumtk.models.base import Memory, Model, ModelOptions, Output
from sumtk.models.heads import make_head
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding


@dataclass(frozen=True)
class ABSOptions(ModelOptions):
    embed_dim: int = 200
    hidden_dim: int = 400
    encoder: Literal["attention", "conv", "bow"] = option("attention", "Attention, convolutional or bag of words.")
    context: int = option(5, "Summary words that the language model sees (C).", min=1)
    window: int = option(
        2,
        "Words on each side in smoothing or convolution (Q).",
        min=0,
        needs=("another --encoder", lambda o: o.encoder != "bow"),
    )
    layers: int = option(3, "Convolutions (L).", min=1, needs=("--encoder conv", lambda o: o.encoder == "conv"))
    max_embed_norm: float = option(1.0, "Scale longer embeddings down to this before each epoch; 0 never does.", min=0)
    copy: bool = option(
        False, "Let the model copy source words.", needs=("--encoder attention", lambda o: o.encoder == "attention")
    )


@ARCHITECTURES.register("abs")
class ABS(Model):
    """A feed-forward language model with an attention, convolutional or bag-of-words encoder (Rush et al. 2015)."""

    Options = ABSOptions
    training_defaults = {"optimizer": "sgd", "lr": 0.05, "clip_norm": 0, "sentence_avg": True, "max_epoch": 15}
    search_defaults = {"beam": 50, "extractive_weights": ()}  # with bonuses for source words it would be ABS+
    presets = {"small": {"max_embed_norm": 0}}

    def __init__(self, options: ABSOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        size = len(vocabulary)
        embed = options.embed_dim
        hidden = options.hidden_dim
        self.dropout = Dropout(options.dropout)
        self.target_words = Embedding(size, embed, 0.3)  # E
        self.source_words = Embedding(size, hidden, 0.3)  # F
        self.language = nn.Linear(options.context * embed, hidden)
        if options.encoder == "attention":
            self.query_words = Embedding(size, embed, 0.3)  # G
            self.query = nn.Linear(options.context * embed, hidden, bias=False)  # P
        elif options.encoder == "conv":
            self.convolutions = nn.ModuleList(
                nn.Conv1d(hidden, hidden, 2 * options.window + 1, padding="same") for _ in range(options.layers)
            )
        self.head = make_head(size, 2 * hidden, options.copy and options.encoder == "attention")
        self.constrain(end_of_epoch=True)

    def constrain(self, end_of_epoch: bool) -> None:
        if not (end_of_epoch and self.options.max_embed_norm):
            return
        for table in self.children():
            if isinstance(table, Embedding):
                table.weight.detach().renorm_(2, 0, self.options.max_embed_norm)

    def _convolve(self, states: Tensor, mask: Tensor) -> Tensor:
        for convolution in self.convolutions:
            states = convolution(states * mask).masked_fill(~mask, -1e4)  # padding must not win a maximum
            states = F.max_pool1d(states, 2, ceil_mode=True).tanh()
            mask = mask[..., ::2]
        return states.masked_fill(~mask, -1).amax(-1)[:, None]

    def encode(self, batch: Batch) -> Memory:
        words = self.dropout(self.source_words(batch.source)) * batch.mask[..., None]
        keys: Keys | Tensor
        if self.options.encoder == "attention":
            width = 2 * self.options.window + 1
            smoothed = F.pad(words, (0, 0, width // 2, width // 2)).unfold(1, width, 1).mean(-1)
            keys = Keys(words, smoothed, batch.mask)
        elif self.options.encoder == "conv":
            keys = self._convolve(words.mT, batch.mask[:, None])
        else:
            keys = words.sum(1, keepdim=True) / batch.mask.sum(1).view(-1, 1, 1)
        return Memory(
            batch.source, batch.mask, keys, batch.source.new_full((len(batch), self.options.context - 1), BOS)
        )

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        history = torch.cat([state, tokens], dim=1)
        contexts = history.unfold(1, self.options.context, 1)  # [N, T, C]
        hidden = self.language(self.dropout(self.target_words(contexts).flatten(2))).tanh()
        if self.options.encoder == "attention":
            scores = dot_scores(self.query(self.query_words(contexts).flatten(2)), memory.keys.keys)
            encoded, attention, _ = attend(scores, memory.keys)
        else:
            encoded = memory.keys.expand(-1, tokens.numel() // len(memory.keys), -1).reshape(hidden.shape)
            attention = None
        return Output(torch.cat([hidden, encoded], dim=-1), attention), history[:, tokens.size(1) :]
