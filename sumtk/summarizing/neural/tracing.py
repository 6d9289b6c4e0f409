"""The attention and copy probabilities behind finished hypotheses, by words instead of the model's units."""

from collections.abc import Sequence

import numpy as np

from sumtk.data.arrays import Arrays, pad_rows
from sumtk.data.segmenter import NO_WORD
from sumtk.engines.engine import Found
from sumtk.summarizing.results import Trace


def trace(found: Found, arrays: Arrays, rows: Sequence[int]) -> dict[int, list[Trace]]:
    """For each of these rows of the batch, a trace of each of its hypotheses."""
    if not rows:
        return {}
    width = max(len(found.hypotheses[row]) for row in rows)
    summaries = []
    for row in rows:
        own = [hypothesis.ids for hypothesis in found.hypotheses[row]]
        summaries += own + [own[-1]] * (width - len(own))  # every source needs equally many
    attention, copying = found.replay(rows, pad_rows(summaries))

    traces: dict[int, list[Trace]] = {}
    for number, row in enumerate(rows):
        traces[row] = []
        for at, hypothesis in enumerate(found.hypotheses[row], number * width):
            words, starts = arrays.words(row, hypothesis.ids)
            by_word = None
            if attention is not None:
                count = len(arrays.examples[row].source)
                by_word = _by_source_word(attention[at][:, list(starts)], arrays.origins[row], count)
            traces[row].append(Trace(words, by_word, None if copying is None else copying[at, list(starts)].tolist()))
    return traces


def _by_source_word(attention: np.ndarray, origins: Sequence[int], words: int) -> np.ndarray:
    """[layers, T, units] as [layers, T, words]. A word gets the attention of all its units."""
    owners = np.asarray(origins)
    units = np.flatnonzero(owners != NO_WORD)
    by_word = np.zeros((*attention.shape[:2], words), attention.dtype)
    firsts = np.flatnonzero(np.diff(owners[units], prepend=NO_WORD))
    if len(units):
        by_word[..., owners[units[firsts]]] = np.add.reduceat(attention[..., units], firsts, axis=2)
    if len(units) < len(owners):  # what went to the prompt and to control tokens is shared out in proportion
        by_word /= by_word.sum(-1, keepdims=True).clip(min=1e-30)
    return by_word
