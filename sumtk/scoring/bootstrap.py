"""Resampling with the Perl script's own draws, so that intervals equal the ones it prints."""

import math

import numpy as np

CONFIDENCE = 95


def resample_means(examples: np.ndarray, resamples: int) -> np.ndarray:
    """The means [resamples, ...] of draws from `examples` [count, ...]. The draws depend on the two counts alone."""
    count = len(examples)
    ordered = examples[sorted(range(count), key=lambda index: str(index + 1))]  # the script sorts its ids as text
    # One drand48 generator for each resample, seeded with the resample's number; all advance together.
    states: np.ndarray = np.arange(resamples, dtype=np.int64) * 65536 + 0x330E
    totals = np.zeros((resamples, *examples.shape[1:]))
    for _ in range(count):
        states *= 0x5DEECE66D  # may overflow, which leaves the low 48 bits right
        states += 11
        states &= 2**48 - 1
        totals += ordered.take((states * (count / 2**48)).astype(np.intp), axis=0)
    return totals / count


def average_and_bounds(means: np.ndarray) -> np.ndarray:
    """The average, lower bound and upper bound [..., 3] of `means` [resamples, ...], rounded as the script does."""
    ordered = np.sort(means, axis=0)
    tail = len(ordered) * ((100 - CONFIDENCE) / 2) / 100
    upper = len(ordered) - tail - 1
    share = upper - math.floor(upper)  # the script interpolates both bounds by the upper one's fraction
    bounds = [ordered[k] + (ordered[k + 1] - ordered[k]) * share for k in (math.floor(tail), math.floor(upper))]
    figures = np.stack([ordered.cumsum(axis=0)[-1] / len(ordered), *bounds], axis=-1)
    return np.reshape([round(figure, 5) for figure in figures.ravel().tolist()], figures.shape)


def paired_p_value(differences: np.ndarray, resamples: int) -> float:
    """Of the mean of each example's difference between two systems."""
    return share_as_extreme(differences.mean(), resample_means(differences, resamples))


def share_as_extreme(observed: float, resampled: np.ndarray) -> float:
    """Two-sided: how often a resampled difference lies as far from the observed one as that lies from 0."""
    extreme = np.abs(resampled - observed) >= abs(observed) - 1e-12
    return (int(extreme.sum()) + 1) / (len(resampled) + 1)
