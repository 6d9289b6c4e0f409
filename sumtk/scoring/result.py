"""The scores of one system on a test set."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.scoring.measured import Measured, MeasureScore, Score
from sumtk.scoring.other_measures import OTHER_MEASURES


@dataclass(frozen=True, eq=False, repr=False)
class Result(Mapping[str, Any]):
    """Maps the name of a ROUGE measure to its plain mean, a `Score`, and that of another to a `MeasureScore`."""

    signature: str
    report: str
    count: int
    _measured: Mapping[str, Measured]
    _resamples: int
    _references_hash: str

    def __getitem__(self, measure: str) -> Any:
        return self._of(measure).total()

    def __iter__(self) -> Iterator[str]:
        return iter(self._measured)

    def __len__(self) -> int:
        return len(self._measured)

    def __repr__(self) -> str:
        figures = ", ".join(f"{measure} {self.headline(measure):.2f}" for measure in self)
        return f"<{self.report}: {figures}; {self.signature}>"

    def signature_of(self, measure: str) -> str:
        return self._of(measure).signature

    def headline(self, measure: str) -> float:
        """The figure that tables show, in percent: for ROUGE the one that the protocol reports, else the score."""
        return float(getattr(self[measure], self._of(measure).shown))

    def headlines(self, measure: str) -> list[float]:
        """That figure for each example."""
        return [getattr(example, self._of(measure).shown) for example in self.examples(measure)]

    def interval(self, measure: str) -> tuple[float, float] | None:
        """The headline's 95% bootstrap interval in percent, or None if nothing was resampled."""
        if not self._resamples:
            return None
        _, low, high = self._of(measure).bootstrap()[self._of(measure).shown]
        return low, high

    def examples(self, measure: str) -> list[Any]:
        return self._of(measure).each()

    def p_value(self, baseline: "Result", measure: str) -> float:
        """The two-sided paired-bootstrap p-value of the headline's difference from another system's."""
        self._check_comparable(baseline, measure)
        if not self._resamples:
            raise SumtkError("A paired test needs resamples above 0.")
        other = baseline._of(measure)
        if other.resamples != self._resamples:
            other = replace(other, resamples=self._resamples)
        return self._of(measure).p_value(other)

    def to_dict(self) -> dict[str, Any]:
        """What `sumtk score --json` prints."""
        content: dict[str, Any] = {"count": self.count, "signature": self.signature, "report": self.report}
        for measure, measured in self._measured.items():
            content[measure] = figures_of(measured.total())
            if measure in OTHER_MEASURES:
                content[measure]["signature"] = measured.signature
        if self._resamples:
            content["bootstrap"] = {measure: self._resampled_figures(measure) for measure in self}
        return content

    def _resampled_figures(self, measure: str) -> dict[str, dict[str, float]]:
        figures = self._of(measure).bootstrap()
        return {name: dict(zip(("average", "low", "high"), each, strict=True)) for name, each in figures.items()}

    def _check_comparable(self, other: "Result", measure: str) -> None:
        same = other._references_hash == self._references_hash and other.report == self.report
        if not same or (measure in OTHER_MEASURES and other.signature_of(measure) != self.signature_of(measure)):
            raise SumtkError("A paired test needs two systems scored against the same references in the same way.")

    def _of(self, measure: str) -> Measured:
        if measure not in self._measured:
            raise KeyError(f"{measure} was not scored; this result has {', '.join(self)}")
        return self._measured[measure]


def figures_of(score: Score | MeasureScore) -> dict[str, Any]:
    return {name: figure for name, figure in asdict(score).items() if figure is not None}
