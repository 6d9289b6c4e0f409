"""The scores of one system on a test set."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sumtk.errors import SumtkError
from sumtk.scoring.bootstrap import paired_p_value
from sumtk.scoring.scorer import FIGURES


@dataclass(frozen=True)
class Score:
    """In percent."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False, repr=False)
class Result(Mapping[str, Score]):
    """Maps each measure's name to its plain mean over the examples."""

    signature: str
    report: str
    _measures: tuple[str, ...]
    _examples: np.ndarray  # [count, measure, figure], from 0 to 1
    _bootstrap: np.ndarray | None  # [measure, figure, (average, low, high)], from 0 to 1
    _resamples: int
    _references_hash: str

    @property
    def count(self) -> int:
        return len(self._examples)

    def __getitem__(self, measure: str) -> Score:
        return Score(*(100 * self._examples[:, self._index(measure)].mean(axis=0)).tolist())

    def __iter__(self) -> Iterator[str]:
        return iter(self._measures)

    def __len__(self) -> int:
        return len(self._measures)

    def __repr__(self) -> str:
        figures = ", ".join(f"{measure} {self.headline(measure):.2f}" for measure in self)
        return f"<{self.report}: {figures}; {self.signature}>"

    def headline(self, measure: str) -> float:
        """The figure that the protocol reports, in percent."""
        return float(getattr(self[measure], self.report))

    def interval(self, measure: str) -> tuple[float, float] | None:
        """The headline's 95% bootstrap interval in percent, or None if nothing was resampled."""
        if self._bootstrap is None:
            return None
        _, low, high = _percent(self._bootstrap[self._index(measure), FIGURES.index(self.report)])
        return low, high

    def examples(self, measure: str) -> list[Score]:
        return [Score(*_percent(figures)) for figures in self._examples[:, self._index(measure)]]

    def p_value(self, baseline: "Result", measure: str) -> float:
        """The two-sided paired-bootstrap p-value of the headline's difference from another system's."""
        if baseline._references_hash != self._references_hash or baseline.report != self.report:
            raise SumtkError("A paired test needs two systems scored against the same references in the same way.")
        if not self._resamples:
            raise SumtkError("A paired test needs resamples above 0.")
        own, other = (each._examples[:, each._index(measure), FIGURES.index(self.report)] for each in (self, baseline))
        return paired_p_value(own - other, self._resamples)

    def to_dict(self) -> dict[str, Any]:
        """What `sumtk score --json` prints."""
        content: dict[str, Any] = {"count": self.count, "signature": self.signature, "report": self.report}
        content |= {measure: asdict(self[measure]) for measure in self}
        if self._bootstrap is not None:
            content["bootstrap"] = {
                measure: {
                    figure: dict(zip(("average", "low", "high"), _percent(values), strict=True))
                    for figure, values in zip(FIGURES, figures, strict=True)
                }
                for measure, figures in zip(self, self._bootstrap, strict=True)
            }
        return content

    def _index(self, measure: str) -> int:
        if measure not in self._measures:
            raise KeyError(f"{measure} was not scored; this result has {', '.join(self._measures)}")
        return self._measures.index(measure)


def _percent(fractions: np.ndarray) -> list[float]:
    return [round(100 * fraction, 10) for fraction in fractions.tolist()]  # 33.333, not 33.333000000000006
