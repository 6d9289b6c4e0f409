"""What the measures beyond ROUGE share: their names, their options and the form of their results.

They are computed in the package `metrics`, which is imported only when one is asked for.
"""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.core.options import build, flag, option
from sumtk.scoring.bootstrap import resample_means


@dataclass(frozen=True)
class MetricOptions:
    bleu_tokenizer: Literal["13a", "zh", "char", "intl", "none"] = option(
        "13a", "sacreBLEU's tokenizer. Chinese needs zh, and other scripts without spaces char."
    )
    bertscore_model: str = option(
        "FacebookAI/roberta-large", "An encoder: a name on the Hugging Face hub, or a folder."
    )
    bertscore_layer: int | None = option(
        None, "The layer whose vectors are compared. For the usual models, bert-score's choice is the default.", min=0
    )
    bertscore_prefix_space: bool = option(
        False, "Put a space before each text, as bert-score did for RoBERTa under transformers 4."
    )
    faithfulness_model: str = option(
        "facebook/bart-large-mnli", "An entailment (NLI) classifier: a name on the Hugging Face hub, or a folder."
    )
    faithfulness_window: int = option(400, "The most tokens of a source that the model reads at once.", min=8)
    device: str = option("auto", "For BERTScore and faithfulness: auto, cpu, cuda or cuda:N.")


class Entry(NamedTuple):
    title: str
    home: str  # of its class
    options: tuple[str, ...]


METRICS = {
    "bleu": Entry("BLEU", "sumtk.scoring.sacre:Bleu", ("bleu_tokenizer",)),
    "chrf": Entry("chrF", "sumtk.scoring.sacre:Chrf", ()),
    "bertscore": Entry(
        "BERTScore",
        "sumtk.scoring.bertscore:BertScore",
        ("bertscore_model", "bertscore_layer", "bertscore_prefix_space", "device"),
    ),
    "faithfulness": Entry(
        "Faithfulness",
        "sumtk.scoring.faithfulness:Faithfulness",
        ("faithfulness_model", "faithfulness_window", "device"),
    ),
}


@dataclass(frozen=True)
class MetricScore:
    """From 0 to 100. Only BERTScore, whose score is an F1, has a precision and a recall."""

    score: float
    precision: float | None = None
    recall: float | None = None


@dataclass(frozen=True, eq=False)
class Measured:
    """One system under a measure whose score is the mean of its examples' scores."""

    signature: str
    examples: np.ndarray  # [count, figure], in the order of MetricScore's fields
    resamples: int = field(default=0, kw_only=True)

    def total(self) -> MetricScore:
        return MetricScore(*self.examples.mean(axis=0).tolist())

    @cached_property
    def resampled(self) -> np.ndarray:
        """The score of each bootstrap resample."""
        return resample_means(self.examples[:, 0], self.resamples)

    @cached_property
    def contributions(self) -> np.ndarray:
        """A value for each example. Their mean is the score, and it varies between test sets as the score does."""
        return self.examples[:, 0]


@dataclass(frozen=True, eq=False)
class Pooled(Measured):
    """One system under a measure that adds up counts over the examples, and applies a formula to the sums."""

    counts: np.ndarray  # [count, kind], whole numbers
    formula: Callable[[list[int]], float]

    def total(self) -> MetricScore:
        return MetricScore(self.formula(self.counts.sum(axis=0).tolist()))

    @cached_property
    def resampled(self) -> np.ndarray:
        sums = np.rint(resample_means(self.counts.astype(float), self.resamples) * len(self.counts))
        return self._scores(sums.astype(np.int64))

    @cached_property
    def contributions(self) -> np.ndarray:
        """The jackknife's pseudo-values, moved so that their mean is the score."""
        without_each = self._scores(self.counts.sum(axis=0) - self.counts)
        return self.total().score + (len(self.counts) - 1) * (without_each.mean() - without_each)

    def _scores(self, sums: np.ndarray) -> np.ndarray:
        return np.array([self.formula(each) for each in sums.tolist()])


class Texts(NamedTuple):
    """What summaries are judged against, with an item for each example. A list that was not given is empty."""

    references: list[list[str]]
    sources: list[str]
    language: str


class Metric(Protocol):
    """Made from `MetricOptions` and `Texts`, once for all the systems that are compared."""

    def measure(self, summaries: Sequence[str]) -> Measured: ...

    def pitfalls(self, summaries: Sequence[str]) -> list[str]: ...


def choose_options(measures: Sequence[str], given: Mapping[str, Any]) -> MetricOptions:
    for name in given:
        users = [measure for measure, entry in METRICS.items() if name in entry.options]
        if not set(users) & set(measures):
            raise SumtkError(f"{flag(name)} has no effect without --measure {' or '.join(users)}.")
    return build(MetricOptions, given)


def load_metric(measure: str, options: MetricOptions, texts: Texts) -> Metric:
    return pkgutil.resolve_name(METRICS[measure].home)(options, texts)
