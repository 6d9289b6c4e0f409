"""What checking gives back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sumtk.documents.document import Document, Place

Outcome = Literal["supported", "unsupported", "unchecked", "quoted"]


@dataclass(frozen=True)
class Evidence:
    """A passage of the source that bears on a sentence, whether for it or against it."""

    text: str
    start: int  # in `Document.text`
    end: int
    place: Place
    document: str | None = None  # its id, where a summary has several sources

    @classmethod
    def of(cls, document: Document, start: int, end: int) -> "Evidence":
        return cls(document.text[start:end], start, end, document.place(start, end))

    def record(self) -> dict[str, Any]:
        where = {"document": self.document, **self.place._asdict()}
        known = {key: value for key, value in where.items() if value is not None}
        return {"text": self.text, "start": self.start, "end": self.end, **known}


@dataclass(frozen=True)
class Verdict:
    text: str  # one sentence
    support: float | None  # from 0 to 1. None if it is unchecked
    verdict: Outcome
    evidence: tuple[Evidence, ...] = ()  # the closest first
    missing: tuple[str, ...] = ()  # its names and numbers that the source lacks

    def record(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "support": self.support,
            "verdict": self.verdict,
            "evidence": [each.record() for each in self.evidence],
            "missing": list(self.missing),
        }


def weakest(verdicts: Iterable[Verdict]) -> float | None:
    """A summary's support: that of its weakest sentence. None if no sentence of it could be checked."""
    return min((each.support for each in verdicts if each.support is not None), default=None)


def summary_record(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    """As `sumtk check --format jsonl` writes it."""
    return {"support": weakest(verdicts), "sentences": [each.record() for each in verdicts]}
