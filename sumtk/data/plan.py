"""Which examples go in which batch: a pure function of their lengths, the seed and the epoch."""

import numpy as np

_BATCHES_PER_POOL = 100


def bucket(length: int, least_step: int, limit: int | None = None) -> int:
    """`length` rounded up, so that few shapes occur: to a multiple of `least_step`, or by at most a quarter."""
    step = max(least_step, (1 << (length - 1).bit_length()) // 8)
    rounded = -(-length // step) * step
    return rounded if limit is None else max(length, min(rounded, limit))


def cut_batches(
    order: np.ndarray, source_lengths: np.ndarray, target_lengths: np.ndarray, batch_size: int, max_tokens: int
) -> list[np.ndarray]:
    """Cut `order` into runs of at most `batch_size` examples and `max_tokens` tokens of both sides, padding included.

    An example that is over the budget by itself gets a batch of its own.
    """
    sources = source_lengths[order]
    targets = target_lengths[order]
    batch_size = min(batch_size, len(order))
    rows = np.arange(1, batch_size + 1)
    batches = []
    start = 0
    while start < len(order):
        window = slice(start, start + batch_size)
        widths = np.maximum.accumulate(sources[window]) + np.maximum.accumulate(targets[window])
        size = max(1, int(np.count_nonzero(widths * rows[: len(widths)] <= max_tokens)))
        batches.append(order[start : start + size])
        start += size
    return batches


def plan_epoch(
    source_lengths: np.ndarray, target_lengths: np.ndarray, batch_size: int, max_tokens: int, seed: int, epoch: int
) -> list[np.ndarray]:
    """Shuffled batches of examples of like length. Examples with an empty side are left out.

    Sorting happens within pools, so that an example has other neighbours in every epoch.
    """
    random = np.random.RandomState([seed, epoch])  # the one NumPy generator whose stream never changes
    order = random.permutation(np.flatnonzero((source_lengths > 0) & (target_lengths > 0)))
    pools = np.arange(len(order)) // batch_size // _BATCHES_PER_POOL
    # Every other pool runs from long to short, so that no batch joins the longest examples to the shortest.
    by_source = np.where(pools % 2, -1, 1) * source_lengths[order]
    order = order[np.lexsort((target_lengths[order], by_source, pools))]
    batches = cut_batches(order, source_lengths, target_lengths, batch_size, max_tokens)
    return [batches[index] for index in random.permutation(len(batches))]
