"""Drawing summaries token by token, in NumPy. The same seed gives the draws of `sumtk.engines.pytorch.sampling`."""

from collections.abc import Sequence

import numpy as np

from sumtk.data.vocabulary import EOS, PAD
from sumtk.engines.onnx.decoding import Decoding
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.models.search_options import SearchOptions


def _draw(log_probs: np.ndarray, uniform: float, options: SearchOptions) -> int:
    """A column, by inverting the cumulative distribution at `uniform`."""
    columns = np.flatnonzero(log_probs > -np.inf)
    if not len(columns):
        return PAD
    if options.sampling_topk or options.sampling_topp < 1:
        columns = columns[np.argsort(-log_probs[columns])][: options.sampling_topk or None]
    allowed = log_probs[columns].astype(np.float64)
    weights = np.exp((allowed - allowed.max()) / options.temperature)
    weights /= weights.sum()
    if options.sampling_topp < 1:
        weights[weights.cumsum() - weights >= options.sampling_topp] = 0
    totals = weights.cumsum()
    return int(columns[np.searchsorted(totals, (1 - uniform) * totals[-1])])


def _drawn(ids: list[int], log_prob: float, options: SearchOptions) -> Hypothesis:
    written = [each for each in ids if each != PAD]
    words = [each for each in written if each != EOS]
    return Hypothesis(words, log_prob, log_prob / options.penalty(len(written)), cut=EOS not in written)


def sample(decoding: Decoding, options: SearchOptions, numbers: Sequence[int]) -> list[list[Hypothesis]]:
    """Each source's draws follow from its number and the seed, whatever its neighbours."""
    shape = (options.nbest, options.max_len)
    uniforms = np.stack([np.random.default_rng([options.seed, number]).random(shape) for number in numbers])
    ids: np.ndarray = np.full(uniforms.shape, PAD, np.int64)  # [B, K, L]
    totals: np.ndarray = np.zeros(ids.shape[:2])
    ended = np.zeros(ids.shape[:2], bool)
    decoding.go_on(decoding.sources.repeat(options.nbest).reshape(ended.shape), np.ones(len(ids), bool))

    for at in range(options.max_len):
        sources = decoding.sources
        rows = np.arange(len(sources) * options.nbest).reshape(len(sources), -1)
        log_probs = decoding.next_log_probs(ids[sources, :, :at].reshape(rows.size, at))
        for place, draw in zip(*np.nonzero(~ended[sources]), strict=True):
            source = sources[place]
            own = log_probs[rows[place, draw]]
            column = _draw(own, uniforms[source, draw, at], options)
            if column != PAD:  # which means that nothing may follow
                ids[source, draw, at] = decoding.head.ids_in(np.array([[column]]), np.array([source])).item()
                totals[source, draw] += own[column]
            ended[source, draw] = column in (PAD, EOS)
        unfinished = np.logical_not(ended[sources].all(axis=1))
        if not unfinished.any():
            break
        decoding.go_on(rows, unfinished)
    return [
        [_drawn(drawn, log_prob, options) for drawn, log_prob in zip(*own, strict=True)]
        for own in zip(ids.tolist(), totals.tolist(), strict=True)
    ]
