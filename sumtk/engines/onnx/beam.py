"""Beam search in NumPy, by the rules of `sumtk.engines.pytorch.step`. B sources have up to K hypotheses each."""

import numpy as np

from sumtk.data.vocabulary import EOS, PAD
from sumtk.engines.onnx.decoding import Decoding
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.engines.search.trail import Choice, Trail
from sumtk.models.search_options import SearchOptions

_GROUP = 32


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` largest values of each row, in no order."""
    count = min(count, values.shape[1])
    return np.argpartition(values, -count, axis=1)[:, -count:]


def _candidates(log_probs: np.ndarray, totals: np.ndarray, count: int) -> np.ndarray:
    """For each source, some places in `log_probs` [B, K * width] among which are its `count` best extensions.

    Columns are put in groups. The best extensions lie in the groups with the highest maxima, which are cheap to find.
    """
    sources, rows, width = log_probs.shape
    groups = width // _GROUP  # group g is the columns g, g + groups, g + 2 * groups...
    left_over = (np.arange(rows)[:, None] * width + np.arange(groups * _GROUP, width)).ravel()
    left_over = np.broadcast_to(left_over, (sources, len(left_over)))
    if not groups:
        return left_over
    maxima = log_probs[..., : groups * _GROUP].reshape(sources, rows, _GROUP, groups).max(axis=2)
    row, group = np.divmod(_largest((maxima + totals[..., None]).reshape(sources, -1), count), groups)
    members = (row * width + group)[..., None] + groups * np.arange(_GROUP)
    return np.concatenate([members.reshape(sources, -1), left_over], axis=1)


def _best_extensions(log_probs: np.ndarray, totals: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Their log-probabilities, the hypotheses that they extend, and their columns: [B, count] each, best first."""
    each = np.arange(len(totals))[:, None]
    rows, columns = np.divmod(_candidates(log_probs, totals, count), log_probs.shape[2])
    extended = totals[each, rows] + log_probs[each, rows, columns]
    best = _largest(extended, count)
    best = best[each, np.argsort(-extended[each, best], axis=1, kind="stable")]
    return extended[each, best], rows[each, best], columns[each, best]


def _choose(decoding: Decoding, log_probs: np.ndarray, totals: np.ndarray, width: int) -> Choice[np.ndarray]:
    # At most K of the 2K best extensions are EOS, so at least K can go on.
    extended, parents, columns = _best_extensions(log_probs, totals, 2 * width)
    if missing := max(0, width - extended.shape[1]):  # the beam is wider than the vocabulary
        extended = np.pad(extended, ((0, 0), (0, missing)), constant_values=-np.inf)
        parents = np.pad(parents, ((0, 0), (0, missing)))
        columns = np.pad(columns, ((0, 0), (0, missing)), constant_values=PAD)
    ids = decoding.head.ids_in(columns, decoding.sources)
    ends = ids == EOS
    going_on = np.arange(len(ids))[:, None], np.argsort(ends, axis=1, kind="stable")[:, :width]
    return Choice(
        best_log_probs=extended[:, :width],
        best_ids=ids[:, :width],
        best_parents=parents[:, :width],
        log_probs=np.where(ends, -np.inf, extended)[going_on],
        ids=ids[going_on],
        parents=parents[going_on],
    )


def beam_search(decoding: Decoding, options: SearchOptions) -> list[list[Hypothesis]]:
    count = len(decoding.sources)
    trail = Trail(count, options)
    tokens = np.full((count, 1, 0), PAD, np.int64)  # [B, K, t]; K is 1 at the first step
    totals = np.zeros((count, 1), np.float32)  # [B, K]; -inf where a place holds no hypothesis
    for length in range(options.max_len):
        log_probs = decoding.next_log_probs(tokens.reshape(totals.size, length)).reshape(*totals.shape, -1)
        choice = _choose(decoding, log_probs, totals, options.beam)
        trail.add(choice, decoding.sources)
        unfinished = ~trail.done[decoding.sources]
        if not unfinished.any():
            break
        each = np.arange(len(totals))[:, None]
        kept = decoding.go_on(each * totals.shape[1] + choice.parents, unfinished)
        tokens = np.concatenate([tokens[each, choice.parents], choice.ids[..., None]], axis=2)[kept]
        totals = choice.log_probs[kept]
    return trail.results()
