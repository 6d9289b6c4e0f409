"""The attention and copy probabilities behind finished hypotheses, in the words of the text pipeline."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from sumtk.data.batch import Batch, pad
from sumtk.model.base import Model
from sumtk.model.contract import Memory
from sumtk.model.nest import select_rows
from sumtk.search.decoder import Hypothesis
from sumtk.search.run import replay
from sumtk.summarizer.results import Trace


def trace(
    models: Sequence[Model], memories: Sequence[Memory], batch: Batch, wanted: Mapping[int, Sequence[Hypothesis]]
) -> dict[int, list[Trace]]:
    """`wanted` holds hypotheses by their row of the batch. Of an ensemble, the first member that attends speaks."""
    if not wanted:
        return {}
    width = max(map(len, wanted.values()))
    ids = pad([own[min(rank, len(own) - 1)].ids for own in wanted.values() for rank in range(width)])
    rows = batch.source.new_tensor(list(wanted))
    attention = copying = None
    for model, memory in zip(models, memories, strict=True):
        output = replay(model, select_rows(memory, rows), ids.to(rows.device))
        if output.attention is not None:
            attention = torch.stack(output.layers or (output.attention,), dim=1).cpu().numpy()
            copying = None if (share := model.head.copy_probability(output)) is None else share.cpu().numpy()
            break

    def one(row: int, at: int, hypothesis: Hypothesis) -> Trace:
        tokens, starts = batch.words(row, hypothesis.ids)
        if attention is None:
            return Trace(tokens, None, None)
        origins = np.asarray(batch.origins[row])
        firsts = np.flatnonzero(np.diff(origins, prepend=-1))  # a word gets the attention of all its units
        by_word = np.add.reduceat(attention[at][:, list(starts), : len(origins)], firsts, axis=2)
        return Trace(tokens, by_word, None if copying is None else copying[at, list(starts)].tolist())

    return {
        row: [one(row, number * width + rank, each) for rank, each in enumerate(own)]
        for number, (row, own) in enumerate(wanted.items())
    }
