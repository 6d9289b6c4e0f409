"""A language model of summaries: an LSTM with dropout (Zaremba et al. 2014) and tied embeddings (Press and Wolf 2017).

    h_t = LSTM(E y_{t-1}, h_{t-1})
    P(y_t | y_<t) = softmax(E W h_t + b)

It reads no source, so it cannot summarize. `generate --lm` lets it guide the search of a model that can.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from sumtk.core.errors import SumtkError
from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.corpus import Corpus, Split
from sumtk.data.example import Example
from sumtk.data.segmenter import Lengths, Segmenter
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.base import Memory, Model, ModelOptions, Output
from sumtk.models.heads import SoftmaxHead
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding
from sumtk.models.layers.recurrent import LSTMStack, LSTMState
from sumtk.text.tokens import UNKNOWN


@dataclass(frozen=True)
class LanguageModelOptions(ModelOptions):
    dropout: float = 0.3
    layers: int = option(2, "LSTM layers.", min=1)


class TargetsOnly(Segmenter):
    """Takes the summaries of a corpus. Its sources, which plain text leaves empty, become one placeholder each."""

    def vocabulary_for(self, corpus: Corpus, size: int) -> Vocabulary:
        """Words seen once are left out, so that the model learns how a text goes on after an unknown word.

        So are words that only sources have. It would learn that they never occur, and they are what gets copied.
        """
        counts = zip(corpus.vocabulary.words, corpus.vocabulary.target_counts, strict=True)
        repeated = Counter({word: count for word, count in counts if count > 1})
        if not repeated:
            raise SumtkError(f"No word occurs twice in the summaries of {corpus.folder}. Give more text.")
        kept = Vocabulary.count(repeated, repeated, size)
        return Vocabulary(kept.words, kept.counts, segmenter=self)

    def survey(self, split: Split, name: str) -> Lengths:
        return Lengths(np.ones_like(split.targets.lengths), split.targets.lengths)

    def for_training(self, example: Example) -> Example:
        return replace(example, source=[UNKNOWN], sentences=[0], tags={})


@ARCHITECTURES.register("lm")
class LanguageModel(Model):
    """An LSTM language model of summaries, which guides another model's search: see generate --lm."""

    Options = LanguageModelOptions
    reads_source = False
    training_defaults = {"valid_summaries": 0}
    presets = {"small": {"layers": 1, "hidden_dim": 256}}

    def __init__(self, options: LanguageModelOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.embedding = Embedding(len(vocabulary), options.embed_dim, scaled=True)
        self.dropout = Dropout(options.dropout)
        self.lstm = LSTMStack(options.embed_dim, options.hidden_dim, options.layers, options.dropout)
        self.readout = nn.Linear(options.hidden_dim, options.embed_dim, bias=False)
        self.head = SoftmaxHead(len(vocabulary), options.embed_dim, tied=self.embedding)

    @classmethod
    def segmenter(cls, options: LanguageModelOptions, saved: Path | None) -> Segmenter:
        return TargetsOnly()

    @classmethod
    def dependent_defaults(cls, chosen: Mapping[str, Any]) -> dict[str, Any]:
        if chosen.get("valid_summaries") or chosen.get("best_checkpoint_metric", "perplexity") != "perplexity":
            raise SumtkError(
                "An lm writes no summaries, and is validated by perplexity alone. "
                "Leave out --valid-summaries and --best-checkpoint-metric."
            )
        return {}

    def encode(self, batch: Batch) -> Memory:
        return Memory(batch.source, batch.mask, keys=None)

    def start(self, memory: Memory) -> list[LSTMState]:
        zeros = self.embedding.weight.new_zeros(len(memory.ids), 1, self.options.hidden_dim)
        return [(zeros, zeros)] * self.options.layers

    def decode(self, tokens: Tensor, memory: Memory, state: list[LSTMState]) -> tuple[Output, list[LSTMState]]:
        hidden, state = self.lstm(self.dropout(self.embedding(tokens)), state)
        return Output(self.readout(self.dropout(hidden))), state
