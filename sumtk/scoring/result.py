"""The scores of one system on a test set."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.scoring.bootstrap import paired_p_value, share_as_extreme, summarize
from sumtk.scoring.metric import Measured, MetricScore
from sumtk.scoring.rouge.scorer import FIGURES


@dataclass(frozen=True)
class Score:
    """In percent."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False, repr=False)
class Result(Mapping[str, Any]):
    """Maps the name of a ROUGE measure to its plain mean, a `Score`, and that of another to a `MetricScore`."""

    signature: str
    report: str
    _measures: tuple[str, ...]
    _examples: np.ndarray  # [count, ROUGE measure, figure], from 0 to 1
    _bootstrap: np.ndarray | None  # [ROUGE measure, figure, (average, low, high)], from 0 to 1
    _resamples: int
    _references_hash: str
    _metrics: Mapping[str, Measured] = field(default_factory=dict)  # the measures that are not ROUGE

    @property
    def count(self) -> int:
        return len(self._examples)

    def __getitem__(self, measure: str) -> Any:
        if measure in self._metrics:
            return self._metrics[measure].total()
        return Score(*(100 * self._examples[:, self._index(measure)].mean(axis=0)).tolist())

    def __iter__(self) -> Iterator[str]:
        return iter(self._measures)

    def __len__(self) -> int:
        return len(self._measures)

    def __repr__(self) -> str:
        figures = ", ".join(f"{measure} {self.headline(measure):.2f}" for measure in self)
        return f"<{self.report}: {figures}; {self.signature}>"

    def signature_of(self, measure: str) -> str:
        if measure in self._metrics:
            return self._metrics[measure].signature
        self._index(measure)
        return self.signature

    def headline(self, measure: str) -> float:
        """The figure that tables show, in percent: for ROUGE the one that the protocol reports, else the score."""
        return float(getattr(self[measure], self._shown(measure)))

    def headlines(self, measure: str) -> list[float]:
        """That figure for each example."""
        return [getattr(example, self._shown(measure)) for example in self.examples(measure)]

    def interval(self, measure: str) -> tuple[float, float] | None:
        """The headline's 95% bootstrap interval in percent, or None if nothing was resampled."""
        if measure in self._metrics and self._resamples:
            _, low, high = summarize(self._metrics[measure].resampled).tolist()
            return low, high
        if self._bootstrap is None:
            return None
        _, low, high = _percent(self._bootstrap[self._index(measure), FIGURES.index(self.report)])
        return low, high

    def examples(self, measure: str) -> list[Any]:
        if measure in self._metrics:
            return [MetricScore(*figures) for figures in self._metrics[measure].examples.tolist()]
        return [Score(*_percent(figures)) for figures in self._examples[:, self._index(measure)]]

    def p_value(self, baseline: "Result", measure: str) -> float:
        """The two-sided paired-bootstrap p-value of the headline's difference from another system's."""
        self._check_comparable(baseline, measure)
        if not self._resamples:
            raise SumtkError("A paired test needs resamples above 0.")
        if measure not in self._metrics:
            return paired_p_value(self._reported(measure) - baseline._reported(measure), self._resamples)
        other = baseline._metrics[measure]
        if other.resamples != self._resamples:
            other = replace(other, resamples=self._resamples)
        observed = self.headline(measure) - baseline.headline(measure)
        return share_as_extreme(observed, self._metrics[measure].resampled - other.resampled)

    def to_dict(self) -> dict[str, Any]:
        """What `sumtk score --json` prints."""
        content: dict[str, Any] = {"count": self.count, "signature": self.signature, "report": self.report}
        content |= {measure: figures_of(self[measure]) for measure in self}
        for measure, measured in self._metrics.items():
            content[measure]["signature"] = measured.signature
        if self._resamples:
            content["bootstrap"] = {measure: self._resampled_figures(measure) for measure in self}
        return content

    def _resampled_figures(self, measure: str) -> dict[str, dict[str, float]]:
        if measure in self._metrics:
            summaries = {"score": summarize(self._metrics[measure].resampled).tolist()}
        else:
            assert self._bootstrap is not None
            summaries = dict(zip(FIGURES, map(_percent, self._bootstrap[self._index(measure)]), strict=True))
        return {name: dict(zip(("average", "low", "high"), each, strict=True)) for name, each in summaries.items()}

    def _check_comparable(self, other: "Result", measure: str) -> None:
        same = other._references_hash == self._references_hash and other.report == self.report
        if not same or (measure in self._metrics and other.signature_of(measure) != self.signature_of(measure)):
            raise SumtkError("A paired test needs two systems scored against the same references in the same way.")

    def _contributions(self, measure: str) -> np.ndarray:
        """A value for each example, whose mean is the headline."""
        return self._metrics[measure].contributions if measure in self._metrics else 100 * self._reported(measure)

    def _shown(self, measure: str) -> str:
        return "score" if measure in self._metrics else self.report

    def _reported(self, measure: str) -> np.ndarray:
        return self._examples[:, self._index(measure), FIGURES.index(self.report)]

    def _index(self, measure: str) -> int:
        if measure not in self._measures:
            raise KeyError(f"{measure} was not scored; this result has {', '.join(self._measures)}")
        return [each for each in self._measures if each not in self._metrics].index(measure)


def figures_of(score: Score | MetricScore) -> dict[str, Any]:
    return {name: figure for name, figure in asdict(score).items() if figure is not None}


def _percent(fractions: np.ndarray) -> list[float]:
    return [round(100 * fraction, 10) for fraction in fractions.tolist()]  # 33.333, not 33.333000000000006
