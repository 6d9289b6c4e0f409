"""What summarizing gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from sumtk.scoring.checking.verdicts import Verdict, summary_record
from sumtk.text.source import Source


@dataclass(frozen=True)
class Trace:
    """How a summary was written, by its tokens (T) and the source's (S)."""

    tokens: list[str]
    attention: np.ndarray | None  # [layers, T, S], from the bottom layer
    copy_probability: list[float] | None


@dataclass(frozen=True)
class Summary:
    text: str
    score: float | None = None  # None if no model wrote it
    log_prob: float | None = None
    cut: bool = False  # it reached the length limit
    ids: list[int] = field(default_factory=list)  # extended ids
    trace: Trace | None = None
    error: str | None = None  # why this input has no summary
    new_names: tuple[str, ...] = ()  # those that the input lacks
    sentences: tuple[Verdict, ...] | None = None  # if it was checked

    @property
    def is_unsupported(self) -> bool:
        return any(each.verdict == "unsupported" for each in self.sentences or ())

    def record(self) -> dict[str, Any]:
        record = {"summary": self.text, "score": self.score, "log_prob": self.log_prob, "summary_truncated": self.cut}
        names = {"new_names": list(self.new_names)} if self.new_names else {}
        return record | names | ({} if self.sentences is None else summary_record(self.sentences))

    @classmethod
    def made_of(cls, parts: Sequence["Summary"], text: str, cut: bool = False) -> "Summary":
        scored = [each for each in parts if each.score is not None]
        if not scored:
            return cls(text, cut=cut)
        return cls(text, fmean(each.score or 0.0 for each in scored), sum(each.log_prob or 0.0 for each in scored), cut)


BLANK = Summary("")  # of a blank input


@dataclass(frozen=True)
class Summarized:
    text: str  # the input, cleaned
    source: Source | None  # the tokens that a model read of it
    truncated: bool  # the input was longer than the model reads
    summaries: list[Summary]  # best first
    unspellable: str = ""  # the input's characters that the model's tokenizer lacks
    pieces: tuple["Summarized", ...] = ()  # if the input was read in several, the result of each
    name: str | None = None

    @property
    def error(self) -> str | None:
        return self.summaries[0].error

    def record(self) -> dict[str, Any]:
        """As `generate --format jsonl`, the server and `Summarizer.records` give it."""
        found = [each.record() for each in self.summaries]
        record = {**found[0], "source_truncated": self.truncated, "nbest": found}
        return {"error": self.error, **record} if self.error else record
