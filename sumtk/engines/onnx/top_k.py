"""The best extensions of a beam, found as is quickest in NumPy."""

import numpy as np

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


def best_extensions(log_probs: np.ndarray, totals: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = 2 * width
    log_probs = log_probs.reshape(*totals.shape, -1)
    each = np.arange(len(totals))[:, None]
    rows, columns = np.divmod(_candidates(log_probs, totals, count), log_probs.shape[2])
    extended = totals[each, rows] + log_probs[each, rows, columns]
    best = _largest(extended, count)
    best = best[each, np.argsort(-extended[each, best], axis=1, kind="stable")]
    return extended[each, best], rows[each, best], columns[each, best]
