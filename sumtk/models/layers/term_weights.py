"""Term frequency and inverse document frequency of source words, as bins."""

import numpy as np
import torch
from torch import Tensor, nn

from sumtk.data.corpus import Corpus
from sumtk.data.vocabulary import Vocabulary

BINS = 10
_SOURCES_PER_PASS, _SOURCES_FOR_BINS = 20_000, 5_000


class TermWeights(nn.Module):
    """The table and the bins' edges are buffers, so they are stored with the model."""

    idf: Tensor  # [V + 1]; the last entry serves every word outside the vocabulary, as if it were seen once
    edges: Tensor  # [2, BINS - 1]: for TF, then IDF

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("idf", torch.zeros(size + 1))
        self.register_buffer("edges", torch.zeros(2, BINS - 1))

    def fit(self, corpus: Corpus, vocabulary: Vocabulary) -> None:
        rows = corpus.splits["train"].sources
        types = len(corpus.vocabulary)
        documents = np.zeros(types, np.int64)
        for start in range(0, len(rows), _SOURCES_PER_PASS):
            offsets = rows.offsets[start : start + _SOURCES_PER_PASS + 1]
            owners = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
            pairs = np.unique(owners * types + rows.ids[offsets[0] : offsets[-1]])
            documents += np.bincount(pairs % types, minlength=types)
        idf = np.log((1 + len(rows)) / (1 + documents))
        own = idf[[corpus.vocabulary.ids.get(word, 0) for word in vocabulary.spellings]]
        self.idf.copy_(torch.from_numpy(np.append(own, np.log((1 + len(rows)) / 2))))

        values = []
        for ids in filter(None, map(rows.__getitem__, range(0, len(rows), len(rows) // _SOURCES_FOR_BINS + 1))):
            _, kinds, counts = np.unique(ids, return_inverse=True, return_counts=True)
            values.append(np.stack([counts[kinds] / len(ids), idf[ids]]))
        self.edges.copy_(torch.from_numpy(np.quantile(np.hstack(values), np.arange(1, BINS) / BINS, axis=1).T))

    def forward(self, source: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The bins [B, S] of extended ids. Equal edges leave an empty bin, which is the same as merging them."""
        counts = source.new_zeros(len(source), len(self.idf) + source.size(1)).scatter_add_(1, source, mask.long())
        tf = counts.gather(1, source) / mask.sum(1, keepdim=True)
        idf = self.idf[source.clamp(max=len(self.idf) - 1)]
        return (tf[..., None] > self.edges[0]).sum(-1), (idf[..., None] > self.edges[1]).sum(-1)
