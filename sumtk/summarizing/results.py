"""What summarizing gives back."""

from dataclasses import dataclass

import numpy as np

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
    score: float | None  # None for a blank input
    log_prob: float | None
    cut: bool  # it reached the length limit
    ids: list[int]  # extended ids
    trace: Trace | None = None


BLANK = Summary("", None, None, False, [])  # of a blank input


@dataclass(frozen=True)
class Summarized:
    source: Source
    truncated: bool  # the input was longer than the model reads
    summaries: list[Summary]  # best first
    unspellable: str = ""  # the input's characters that the model's tokenizer lacks
    pieces: tuple["Summarized", ...] = ()  # if the input was read in several, the result of each
