"""Drawing summaries token by token. A seed gives the same draws in every engine."""

from collections.abc import Sequence

import numpy as np

from sumtk.data.vocabulary import BOS, EOS, PAD
from sumtk.engines.search.decoding import Decoding
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.models.runtime.namespace import Array, gather, masked, namespace, top_k
from sumtk.models.search_options import SearchOptions


def _softmax(scores: Array) -> Array:
    if not isinstance(scores, np.ndarray):
        return scores.softmax(1)
    with np.errstate(invalid="ignore"):  # in a row where nothing may follow
        weights = np.exp(scores - scores.max(1, keepdims=True), dtype=np.float64)
    weights /= weights.sum(1, keepdims=True)
    return weights


def _draw(log_probs: Array, uniform: Array, options: SearchOptions) -> Array:
    """Columns [N, 1], by inverting each row's cumulative distribution at `uniform` [N, 1]."""
    xp = namespace(log_probs)
    order = None
    if options.sampling_topk or options.sampling_topp < 1:
        log_probs, order = top_k(log_probs, min(options.sampling_topk or log_probs.shape[1], log_probs.shape[1]))
    weights = _softmax(log_probs if options.temperature == 1 else log_probs / options.temperature)
    if options.sampling_topp < 1:
        weights = masked(weights, weights.cumsum(1) - weights >= options.sampling_topp, 0)
    totals = xp.cumsum(weights, 1, out=weights)
    targets = (1 - xp.asarray(uniform, dtype=totals.dtype)).clip(min=1e-9) * totals[:, -1:]
    picked = np.array(list(map(np.searchsorted, totals, targets))) if xp is np else xp.searchsorted(totals, targets)
    picked = picked.clip(max=totals.shape[1] - 1)
    return picked if order is None else gather(order, picked)


def sample(
    decoding: Decoding, uniforms: Array, options: SearchOptions, prefixes: Array | None = None
) -> tuple[Array, Array]:
    """Draw K summaries of at most L tokens for each source, using `uniforms` [B, K, L] as the only randomness.

    Where `prefixes` [B, K, L] is not PAD, that token is taken instead of a draw.
    Gives ids [B, K, L], with EOS and then PAD, and their log-probabilities [B, K] before temperature and truncation.
    """
    xp = namespace(uniforms)
    count, width, limit = uniforms.shape
    ids = xp.full_like(uniforms, PAD, dtype=xp.int64)
    totals = xp.zeros_like(uniforms[..., 0], dtype=xp.float64)
    rows = xp.arange(count * width, device=ids.device)
    states = decoding.select(decoding.first_states, rows // width, count)
    last = xp.full_like(rows[:, None], BOS)
    ended = last == EOS
    for at in range(limit):
        sources = decoding.sources
        tokens = ids[sources, :, : at + 1].reshape(-1, at + 1)
        log_probs, states = decoding.next_log_probs(tokens, xp.full_like(sources[0], at), last, states)
        going = ~ended[:, 0] if ended.any() else slice(None)  # a draw is costly, and one for an ended row is lost
        columns = xp.full_like(last, PAD)
        columns[going] = _draw(log_probs[going], uniforms[sources, :, at].reshape(-1, 1)[going], options)
        if prefixes is not None:
            forced = prefixes[sources, :, at].reshape(-1, 1)
            columns = xp.where(forced == PAD, columns, decoding.columns.of(forced))
        gained = gather(log_probs, columns)
        ended = ended | (gained == -np.inf)  # nothing may follow
        last = masked(decoding.columns.ids_in(columns), ended, PAD)
        ids[sources, :, at] = last.reshape(-1, width)
        totals[sources] += masked(gained, ended, 0).reshape(-1, width)
        ended = ended | (last == EOS)

        done = ended.reshape(-1, width).all(1)
        if done.all():
            break
        if done.any():
            rows = decoding.go_on_with(~done, width)
            states = decoding.select(states, rows, len(last))
            last = last[rows]
            ended = ended[rows]
    return ids, totals


def drawn_hypotheses(decoding: Decoding, options: SearchOptions, numbers: Sequence[int]) -> list[list[Hypothesis]]:
    """Each source's draws follow from its number and the seed, whatever its neighbours."""
    shape = (options.nbest, options.max_len)
    uniforms = np.stack([np.random.default_rng([options.seed, number]).random(shape) for number in numbers])
    xp = namespace(decoding.sources)
    ids, log_probs = sample(decoding, xp.asarray(uniforms, device=decoding.sources.device), options)
    return [
        [_hypothesis(*each, options) for each in zip(*drawn, strict=True)]
        for drawn in zip(ids.tolist(), log_probs.tolist(), strict=True)
    ]


def _hypothesis(ids: list[int], log_prob: float, options: SearchOptions) -> Hypothesis:
    written = [each for each in ids if each != PAD]
    words = [each for each in written if each != EOS]
    return Hypothesis(words, log_prob, log_prob / options.penalty(len(written)), cut=EOS not in written)
