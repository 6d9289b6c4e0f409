"""Nallapati et al. 2016, "Abstractive Text Summarization using Sequence-to-sequence RNNs and Beyond".

The authors released no code. Our choices: the decoder of Bahdanau et al. 2015, the split of the 55 feature
dimensions, ten quantile bins, and Adadelta at rate 1. The paper's large-vocabulary trick is --train-shortlist, on by
default, and --copy stands in for its pointer switch.
"""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES, ATTENTION
from sumtk.data.batch import Batch
from sumtk.data.corpus import Corpus
from sumtk.data.vocabulary import Vocabulary
from sumtk.data.word_vectors import read_word_vectors
from sumtk.models.attention.base import Attended, Keys, by_source
from sumtk.models.base import Memory, Model, Output, QueryOptions
from sumtk.models.heads import make_head
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding, LearnedPositions
from sumtk.models.layers.feeding import FeedingDecoder
from sumtk.models.layers.initialise import initialise_matrices
from sumtk.models.layers.recurrent import GRU, Encoder
from sumtk.models.layers.term_weights import BINS, TermWeights

_TAG_DIMS, _BIN_DIM, _POSITION_DIM = {"pos": 20, "ner": 15}, 10, 16


@dataclass(frozen=True)
class Feats2SOptions(QueryOptions):
    embed_dim: int = 200
    hidden_dim: int = 400
    hierarchical: bool = option(False, "Attend to sentences as well as to words.")
    word_vectors: str | None = option(
        None, "Start the embeddings from this file, in word2vec's or GloVe's text format.", from_scratch=True
    )


class Hierarchical(nn.Module):
    """One softmax over each word's score plus its sentence's score."""

    def __init__(self, words: Any, hidden: int) -> None:
        super().__init__()
        self.words = words
        self.sentences = ATTENTION["additive"](hidden, 2 * hidden + _POSITION_DIM, hidden)
        self.encoder = Encoder("gru", 2 * hidden, hidden)
        self.positions = LearnedPositions(_POSITION_DIM, 128)

    def prepare(self, states: Tensor, batch: Batch) -> tuple[Keys, Tensor, Tensor]:
        owner = batch.features["sentence"]
        real = batch.mask
        counts = batch.sentence_counts
        member = (owner[:, None] == torch.arange(int(counts.max()), device=owner.device)[:, None]) & real[:, None]
        firsts = member & ~F.pad(member, (1, 0))[..., :-1]
        lasts = member & ~F.pad(member, (0, 1))[..., 1:]
        forward, backward = states.chunk(2, dim=-1)
        ends = torch.cat([lasts.to(states.dtype) @ forward, firsts.to(states.dtype) @ backward], dim=-1)
        encoded = self.encoder(ends, member.any(-1), counts).states
        placed = torch.cat([encoded, self.positions.span(ends.size(1)).expand(len(ends), -1, -1)], dim=-1)
        return self.words.prepare(states, real), self.sentences.project(placed), owner

    def forward(self, query: Tensor, keys: tuple[Keys, Tensor, Tensor], state: Any) -> tuple[Attended, Any]:
        words, sentences, owner = keys
        scores = by_source(self.sentences.scores(query, sentences), len(owner))
        bias = scores.gather(2, owner[:, None].expand(-1, scores.size(1), -1))
        return self.words(query, words, state, bias.view(*query.shape[:2], -1))


@ARCHITECTURES.register("feats2s")
class Feats2S(Model):
    """A GRU encoder that also reads tags, TF and IDF, with optional sentence attention (Nallapati et al. 2016)."""

    Options = Feats2SOptions
    reads_tags = True
    training_defaults = {
        "optimizer": "adadelta",
        "lr": 1.0,
        "lr_scheduler": "fixed",
        "batch_size": 50,
        "train_shortlist": 2000,
    }
    presets = {"small": {"train_shortlist": 0}}

    def __init__(self, options: Feats2SOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        size = len(vocabulary)
        embed = options.embed_dim
        hidden = options.hidden_dim
        self.source_words = Embedding(size, embed)
        self.target_words = Embedding(size, embed)
        self.tags = nn.ModuleDict(
            {kind: nn.Embedding(len(tags) + 1, _TAG_DIMS[kind]) for kind, tags in vocabulary.tags.items()}
        )
        self.term_weights = TermWeights(size)
        self.tf = nn.Embedding(BINS, _BIN_DIM)
        self.idf = nn.Embedding(BINS, _BIN_DIM)
        self.encoder = Encoder("gru", embed + 2 * _BIN_DIM + sum(_TAG_DIMS[kind] for kind in self.tags), hidden)
        self.bridge = nn.Linear(hidden, hidden)
        self.dropout = Dropout(options.dropout)
        attention: nn.Module = options.make_attention(hidden, 2 * hidden, hidden)
        if options.hierarchical:
            attention = Hierarchical(attention, hidden)
        self.decoder: Any = FeedingDecoder(
            GRU(embed + 2 * hidden, hidden), attention, 2 * hidden, options.current_query
        )
        self.readout = nn.Linear(3 * hidden + embed, embed)
        self.head = make_head(size, embed, options.copy, gate_dim=3 * hidden + embed)
        initialise_matrices(self, nn.init.xavier_uniform_)
        for table in (self.source_words, self.target_words):
            nn.init.normal_(table.weight, std=0.3)  # on the scale of the features, and of word2vec's vectors

    def prepare(self, corpus: Corpus) -> None:
        super().prepare(corpus)
        self.term_weights.fit(corpus, self.vocabulary)
        if not self.tags:
            logging.getLogger("sumtk").info(
                "The corpus has no tags (see preprocess --tags), so feats2s uses TF and IDF."
            )
        if self.options.word_vectors:
            ids, vectors = read_word_vectors(Path(self.options.word_vectors), self.vocabulary, self.options.embed_dim)
            self.source_words.weight[ids] = self.target_words.weight[ids] = torch.from_numpy(vectors)

    def encode(self, batch: Batch) -> Memory:
        tf, idf = self.term_weights(batch.source, batch.mask)
        tags = (table(batch.features[kind]) for kind, table in self.tags.items())
        inputs = torch.cat([self.dropout(self.source_words(batch.source)), *tags, self.tf(tf), self.idf(idf)], dim=-1)
        states, final, _ = self.encoder(inputs, batch.mask, batch.lengths)
        first = self.bridge(final.chunk(2, dim=-1)[1]).tanh()
        keys = self.decoder.attention.prepare(states, batch if self.options.hierarchical else batch.mask)
        return Memory(batch.source, batch.mask, keys, self.decoder.start(first, first))

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        words = self.dropout(self.target_words(tokens))
        states, attended, state = self.decoder(words, memory.keys, state)
        features = torch.cat([states, attended.context, words], dim=-1)
        return Output(self.readout(self.dropout(features)).tanh(), attended.weights, features, attended.facts), state
