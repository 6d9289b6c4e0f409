"""One system under one measure: its figures for each example, and how they give a score, an interval and a test."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sumtk.scoring.bootstrap import average_and_bounds, paired_p_value, resample_means, share_as_extreme
from sumtk.scoring.rouge.scorer import FIGURES


@dataclass(frozen=True)
class Score:
    """Of a ROUGE measure, in percent."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class MeasureScore:
    """Of another measure, from 0 to 100. Only BERTScore, whose score is an F1, has a precision and a recall."""

    score: float
    precision: float | None = None
    recall: float | None = None


@dataclass(frozen=True, eq=False)
class Measured:
    """The score is the mean of the examples' scores."""

    signature: str
    examples: np.ndarray  # [count, figure], in the order of the score's fields
    resamples: int = field(default=0, kw_only=True)
    shown: str = field(default="score", kw_only=True)  # the field that is the headline

    def total(self) -> Any:
        return MeasureScore(*self.examples.mean(axis=0).tolist())

    def each(self) -> list[Any]:
        return [MeasureScore(*figures) for figures in self.examples.tolist()]

    @cached_property
    def resampled(self) -> np.ndarray:
        """The headline of each bootstrap resample."""
        return resample_means(self.contributions, self.resamples)

    @cached_property
    def contributions(self) -> np.ndarray:
        """A value for each example. Their mean is the headline, and it varies between test sets as that does."""
        return self.examples[:, 0]

    def bootstrap(self) -> dict[str, list[float]]:
        """By field of the score: its average over the resamples, its lower bound and its upper bound."""
        return {"score": average_and_bounds(self.resampled).tolist()}

    def p_value(self, baseline: "Measured") -> float:
        return paired_p_value((self.contributions - baseline.contributions) / 100, self.resamples)


@dataclass(frozen=True, eq=False)
class Rouge(Measured):
    """Its arrays are from 0 to 1, as the Perl script prints them."""

    intervals: Any  # [figure, (average, low, high)], which may be the script's own. None without resamples

    def total(self) -> Score:
        return Score(*(100 * self.examples.mean(axis=0)).tolist())

    def each(self) -> list[Score]:
        return [Score(*_percent(figures)) for figures in self.examples]

    @cached_property
    def contributions(self) -> np.ndarray:
        return 100 * self.examples[:, FIGURES.index(self.shown)]

    def bootstrap(self) -> dict[str, list[float]]:
        return dict(zip(FIGURES, map(_percent, self.intervals), strict=True))


@dataclass(frozen=True, eq=False)
class Pooled(Measured):
    """The measure adds up counts over the examples, and applies a formula to the sums."""

    counts: np.ndarray  # [count, kind], whole numbers
    formula: Callable[[list[int]], float]

    def total(self) -> MeasureScore:
        return MeasureScore(self.formula(self.counts.sum(axis=0).tolist()))

    @cached_property
    def resampled(self) -> np.ndarray:
        sums = np.rint(resample_means(self.counts.astype(float), self.resamples) * len(self.counts))
        return self._scores(sums.astype(np.int64))

    @cached_property
    def contributions(self) -> np.ndarray:
        """The jackknife's pseudo-values, moved so that their mean is the score."""
        without_each = self._scores(self.counts.sum(axis=0) - self.counts)
        return self.total().score + (len(self.counts) - 1) * (without_each.mean() - without_each)

    def p_value(self, baseline: Measured) -> float:
        return share_as_extreme(self.total().score - baseline.total().score, self.resampled - baseline.resampled)

    def _scores(self, sums: np.ndarray) -> np.ndarray:
        return np.array([self.formula(each) for each in sums.tolist()])


def _percent(fractions: np.ndarray) -> list[float]:
    return [round(100 * fraction, 10) for fraction in fractions.tolist()]  # 33.333, not 33.333000000000006
