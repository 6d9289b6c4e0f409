"""Several runs of one system, which differ in their seed, and a test that covers both seeds and examples.

A run's figure on an example is taken as the system's mean, plus a part that belongs to the run, a part that belongs
to the example, and noise that belongs to both. The test is a t-test whose variance adds up what each part does to
the mean, as in an analysis of variance with two random factors. A bootstrap over three seeds would understate their
variance, and would take no account of how little three say about it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.scoring.bootstrap import CONFIDENCE
from sumtk.scoring.measured import MeasureScore, Score
from sumtk.scoring.other_measures import OTHER_MEASURES
from sumtk.scoring.result import Result, figures_of


class SeedGroup(Mapping[str, Score | MeasureScore]):
    """Reads like a `Result`, and maps each measure's name to its mean over the runs.

    `fixed` says that the system has no seed, like the lead baseline, so that its one run is all there is to know.
    """

    def __init__(self, results: Iterable[Result], *, fixed: bool = False) -> None:
        self.results = tuple(results)
        if not self.results:
            raise SumtkError("A group of seeds needs at least one result.")
        first = self.results[0]
        if any(_signatures(result) != _signatures(first) for result in self.results):
            raise SumtkError("The runs of a group must be scored against the same references in the same way.")
        self._fixed = fixed
        self.seeds = len(self.results)
        self.count = first.count
        self.signature = first.signature
        self.report = first.report

    def __getitem__(self, measure: str) -> Score | MeasureScore:
        scores = [result[measure] for result in self.results]
        columns = zip(*map(astuple, scores), strict=True)
        return type(scores[0])(*(fmean(column) for column in columns if None not in column))

    def __iter__(self) -> Iterator[str]:
        return iter(self.results[0])

    def __len__(self) -> int:
        return len(self.results[0])

    def __repr__(self) -> str:
        figures = ", ".join(f"{measure} {self.headline(measure):.2f}" for measure in self)
        return f"<{self.seeds} seeds: {figures}; {self.signature}>"

    def signature_of(self, measure: str) -> str:
        return self.results[0].signature_of(measure)

    def headline(self, measure: str) -> float:
        return fmean(result.headline(measure) for result in self.results)

    def std(self, measure: str) -> float | None:
        """The sample standard deviation of the runs' headlines, or None for one run."""
        return stdev(result.headline(measure) for result in self.results) if self.seeds > 1 else None

    def interval(self, measure: str) -> tuple[float, float] | None:
        """The 95% interval of the mean over seeds and examples. One run has only its bootstrap interval."""
        own = self.results[0].interval(measure)
        if own is None or self.seeds == 1:
            return own
        spread = spread_of_mean(self._table(measure))
        margin = t_quantile(1 - CONFIDENCE / 100, spread.freedom) * math.sqrt(spread.variance)
        return max(self.headline(measure) - margin, 0.0), min(self.headline(measure) + margin, 100.0)

    def p_value(self, baseline: "SeedGroup", measure: str) -> float:
        """Two-sided, of the difference between the means. Two single runs have only the paired bootstrap."""
        if self.seeds == baseline.seeds == 1:
            return self.results[0].p_value(baseline.results[0], measure)
        self.results[0]._check_comparable(baseline.results[0], measure)
        return p_value_over_seeds(self._table(measure), baseline._table(measure), self._fixed or baseline._fixed)

    def to_dict(self) -> dict[str, Any]:
        """What `sumtk score --group-seeds --json` prints for a row."""
        content: dict[str, Any] = {
            "count": self.count,
            "seeds": self.seeds,
            "signature": self.signature,
            "report": self.report,
        }
        for measure in self:
            content[measure] = figures_of(self[measure]) | {"mean": self.headline(measure), "std": self.std(measure)}
            if interval := self.interval(measure):
                content[measure] |= dict(zip(("low", "high"), interval, strict=True))
            if measure in OTHER_MEASURES:
                content[measure]["signature"] = self.signature_of(measure)
        return content | {"runs": [result.to_dict() for result in self.results]}

    def _table(self, measure: str) -> np.ndarray:
        return np.stack([result._of(measure).contributions for result in self.results])


def _signatures(result: Result) -> dict[str, str]:
    return {measure: result.signature_of(measure) for measure in result}


class Spread(NamedTuple):
    """An estimate of a variance, or of one part of it."""

    variance: float
    freedom: float  # its degrees of freedom: the fewer, the less sure the estimate


def spread_of_mean(table: np.ndarray) -> Spread:
    """How the mean of `table` [runs, examples] would vary with other seeds and other examples."""
    return _spread(table.mean(axis=0), [(table, 1 / len(table))])


def p_value_over_seeds(first: np.ndarray, second: np.ndarray, fixed: bool = False) -> float:
    """Of the difference between two tables [runs, examples]. At least one has several runs.

    A single run is taken to vary between seeds as the other system's runs do, unless it is `fixed`.
    """
    groups = [(table, 1 / len(table)) for table in (first, second) if len(table) > 1]
    if len(groups) == 1 and not fixed:
        table, weight = groups[0]
        groups = [(table, weight + 1)]
    differences = first.mean(axis=0) - second.mean(axis=0)
    spread = _spread(differences, groups)
    distance = abs(float(differences.mean()))
    if distance < 1e-9:
        return 1.0
    return t_tails(distance / math.sqrt(spread.variance), spread.freedom) if spread.variance else 0.0


def _spread(by_example: np.ndarray, groups: list[tuple[np.ndarray, float]]) -> Spread:
    """Of the mean of `by_example`. Each group is a table of runs, and the share of one run's variance that it adds."""
    count = len(by_example)
    parts = [Spread(weight * float(table.mean(axis=1).var(ddof=1)), len(table) - 1) for table, weight in groups]
    if count > 1:
        # The noise shows both between runs and between examples, and must count once.
        noise = sum(weight * _noise(table) for table, weight in groups)
        parts.append(Spread(max(float(by_example.var(ddof=1)) - noise, 0.0) / count, count - 1))
    variance = sum(part.variance for part in parts)
    if variance < 1e-24:
        return Spread(0.0, 1.0)
    return Spread(variance, variance**2 / sum(part.variance**2 / part.freedom for part in parts))  # Satterthwaite's


def _noise(table: np.ndarray) -> float:
    """The variance that is left when each run's mean and each example's mean are taken out."""
    runs, count = table.shape
    left = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    return float((left**2).sum()) / ((runs - 1) * (count - 1))


def t_tails(t: float, freedom: float) -> float:
    """The chance that Student's t lies further from 0 than `t`.

    The angle atan(t / sqrt(freedom)) has a density in proportion to cos ** (freedom - 1), which is summed here.
    """
    freedom = min(freedom, 10_000)  # as good as normal, and still wide enough for the grid
    start = math.atan(t / math.sqrt(freedom))
    steps = 4000
    width = (math.pi / 2 - start) / steps
    area = float((np.cos(start + width * (np.arange(steps) + 0.5)) ** (freedom - 1)).sum()) * width
    whole = math.sqrt(math.pi) / 2 * math.exp(math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2))
    return min(area / whole, 1.0)


def t_quantile(tails: float, freedom: float) -> float:
    """The inverse of `t_tails`, by bisection."""
    low = 0.0
    high = 2 / tails  # beyond the answer even for one degree of freedom
    while high - low > 1e-7:
        middle = (low + high) / 2
        if t_tails(middle, freedom) > tails:
            low = middle
        else:
            high = middle
    return low
