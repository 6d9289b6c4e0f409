"""Score a system's summaries of a whole test set."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.core.options import fields, flag
from sumtk.core.progress import progress
from sumtk.scoring import bootstrap
from sumtk.scoring.measured import Measured, Rouge
from sumtk.scoring.other_measures import (
    OTHER_MEASURES,
    MeasureOptions,
    OtherMeasure,
    Texts,
    choose_options,
    load_measure,
)
from sumtk.scoring.pitfalls import find_pitfalls
from sumtk.scoring.result import Result
from sumtk.scoring.rouge import batched
from sumtk.scoring.rouge.counting import DEFAULT_MEASURES, find_measure
from sumtk.scoring.rouge.scorer import Figures, Scorer, protocol_for
from sumtk.scoring.rouge.tokens import Text
from sumtk.scoring.signature import hash_references, sign
from sumtk.text.cleaning import normalize
from sumtk.text.markup import COLOUR_CODE
from sumtk.text.sentences import unmarked

log = logging.getLogger("sumtk")
FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 100_000
_PAIRS_AT_ONCE = 250
References = Iterable[str | Sequence[str]]


def score(
    hypotheses: Iterable[str],
    references: References | None,
    protocol: str | None = None,
    *,
    measures: Sequence[str] = DEFAULT_MEASURES,
    sources: Iterable[str] | None = None,
    resamples: int = 1000,
    engine: Literal["native", "pyrouge"] = "native",
    rouge_home: str | Path | None = None,
    warn: bool = True,
    **settings: Any,
) -> Result:
    """Score each hypothesis against its reference, or its list of references.

    With no `protocol` it is gigaword, or unicode if the references are not English by their letters.
    `settings` override the protocol's, or set the options of other measures than ROUGE. Faithfulness needs `sources`,
    and if it is the only measure, `references` may be None.
    """
    evaluation = Evaluation(
        references,
        protocol,
        measures=measures,
        sources=sources,
        resamples=resamples,
        engine=engine,
        rouge_home=rouge_home,
        **settings,
    )
    return evaluation.score(hypotheses, warn)


class Evaluation:
    """A test set and a way of scoring on it. Systems that share one also share its models, which are loaded once."""

    def __init__(
        self,
        references: References | None,
        protocol: str | None = None,
        *,
        measures: Sequence[str] = DEFAULT_MEASURES,
        sources: Iterable[str] | None = None,
        resamples: int = 1000,
        engine: Literal["native", "pyrouge"] = "native",
        rouge_home: str | Path | None = None,
        **settings: Any,
    ) -> None:
        self.measures = tuple(dict.fromkeys([measures] if isinstance(measures, str) else measures))
        self._rouges = [measure for measure in self.measures if measure not in OTHER_MEASURES]
        self._resamples = resamples
        self._engine = engine
        self._rouge_home = rouge_home
        self._cleans = protocol is None  # a named protocol takes texts as they are, as the script does
        self._given = {"references": references is not None, "sources": sources is not None}
        self.references = [] if references is None else list(map(self.cleaned, _checked_references(references)))
        self.sources = [] if sources is None else self.cleaned(_checked_texts(sources))
        if protocol is None and "tokens" not in settings:
            protocol = protocol_for(self.references, language=str(settings.get("language", "en")))
        protocol = "gigaword" if protocol is None else protocol

        other_settings = {name: settings.pop(name) for name in fields(MeasureOptions) if name in settings}
        self.scorer = Scorer(protocol, **settings)
        self._check_request(settings)
        self._options = choose_options(self.measures, other_settings)

        if references is None and (needy := [measure for measure in self.measures if measure != "faithfulness"]):
            raise SumtkError(f"{needy[0]} compares summaries with references. Give --ref.")
        if sources is None and "faithfulness" in self.measures:
            raise SumtkError("Faithfulness compares summaries with their inputs. Give --source (in Python, sources=).")

    def score(self, hypotheses: Iterable[str], warn: bool = True) -> Result:
        summaries = self.cleaned(_checked_texts(hypotheses))
        self._check_counts(len(summaries))
        others = self._others  # a model that cannot be loaded is known before any work is done
        offered = [self.scorer.sentences(text) for text in summaries]
        method = {"resamples": self._resamples} | ({"engine": self._engine} if self._rouges else {})
        signature = sign(self.scorer if self._rouges else None, self.references, len(summaries), self._digest, **method)
        measured = self._score_rouge(offered, signature) if self._rouges else {}
        if warn:
            pitfalls = list(find_pitfalls(self.scorer, offered, self._wanted, rouge=bool(self._rouges)))
            if empty := sum(not unmarked(source).strip() for source in self.sources):
                pitfalls.append(f"{empty:,} of the {len(self.sources):,} sources are empty, and support nothing.")
            for pitfall in pitfalls + [each for other in others.values() for each in other.pitfalls(summaries)]:
                log.warning("%s", pitfall)
        measured |= {name: other.measure(summaries) for name, other in others.items()}
        in_order = {name: replace(measured[name], resamples=self._resamples) for name in self.measures}
        return Result(signature, self.scorer.settings.report, len(summaries), in_order, self._resamples, self._digest)

    def cleaned(self, texts: list[str]) -> list[str]:
        """With each accent joined to its letter and without a terminal's colours, however the file was saved."""
        return [normalize("NFC", COLOUR_CODE.sub("", text)) for text in texts] if self._cleans else texts

    @cached_property
    def _others(self) -> dict[str, OtherMeasure]:
        texts = Texts(self.references, self.sources)
        return {name: load_measure(name, self._options, texts) for name in self.measures if name in OTHER_MEASURES}

    @cached_property
    def _wanted(self) -> list[list[Text]]:
        return [[self.scorer.sentences(text) for text in row] for row in self.references]

    @cached_property
    def _digest(self) -> str:
        return hash_references(self.references or [[source] for source in self.sources])

    def _score_rouge(self, offered: list[Text], signature: str) -> dict[str, Measured]:
        intervals = None
        if self._engine == "pyrouge":
            from sumtk.scoring.rouge.official import score_officially

            examples, intervals = score_officially(
                self.scorer.settings, offered, self._wanted, self._rouges, self._resamples, self._rouge_home
            )
        else:
            examples = _score_natively(self.scorer, offered, self._wanted, self._rouges)
        if self._resamples and intervals is None:
            intervals = bootstrap.average_and_bounds(bootstrap.resample_means(examples, self._resamples))
        shown = self.scorer.settings.report
        return {
            name: Rouge(signature, examples[:, at], None if intervals is None else intervals[at], shown=shown)
            for at, name in enumerate(self._rouges)
        }

    def _check_request(self, rouge_settings: Iterable[str]) -> None:
        resamples = self._resamples
        if not self.measures:
            raise SumtkError("Name at least one measure, such as rouge1.")
        for measure in self._rouges:
            find_measure(measure)
        if resamples and not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES:
            raise SumtkError(f"--resamples must be 0, or from {FEWEST_RESAMPLES} to {MOST_RESAMPLES}, not {resamples}.")
        if self._engine not in ("native", "pyrouge"):
            raise SumtkError(f"There is no engine {self._engine!r}. Choose native or pyrouge.")
        if self._rouge_home and self._engine != "pyrouge":
            raise SumtkError("--rouge-home has no effect without --engine pyrouge.")
        unused = list(rouge_settings) if self._engine == "native" else ["engine"]
        if unused and not self._rouges:
            raise SumtkError(f"{flag(unused[0])} has no effect without a ROUGE measure. Add --measure rouge1.")

    def _check_counts(self, count: int) -> None:
        if self._given["references"] and len(self.references) != count:
            raise SumtkError(
                f"There are {count:,} hypotheses but references for {len(self.references):,}. "
                "Give one item of references, a text or a list of texts, for each hypothesis."
            )
        if self._given["sources"] and len(self.sources) != count:
            raise SumtkError(f"There are {count:,} hypotheses but {len(self.sources):,} sources. Give one for each.")
        if not count:
            raise SumtkError("There is nothing to score: give at least one hypothesis and its reference.")


def _score_natively(
    scorer: Scorer, hypotheses: list[Text], references: list[list[Text]], measures: Sequence[str]
) -> np.ndarray:
    examples: list[list[Figures]] = []
    ids = batched.WordIds(scorer.settings)
    size = max(1, _PAIRS_AT_ONCE // max(map(len, references)))
    with progress("Scoring", len(hypotheses), "summaries") as advance:
        for start in range(0, len(hypotheses), size):
            offered = hypotheses[start : start + size]
            wanted = references[start : start + size]
            counted = batched.count_together(offered, wanted, measures, ids)
            for hypothesis, row, counts in zip(offered, wanted, counted, strict=True):
                try:
                    examples.append(scorer.figures(hypothesis, row, measures, counts))
                except SumtkError as error:
                    raise SumtkError(f"Example {len(examples) + 1:,}: {error}") from None
                advance(1)
    return np.array(examples)


def _checked_list(items: Iterable[Any]) -> list[Any]:
    if isinstance(items, str):
        raise SumtkError("Give lists with one item for each example, even for one: score([hypothesis], [reference]).")
    return list(items)


def _checked_texts(given: Iterable[Any], example: int | None = None) -> list[str]:
    """A text for each example, or all the references of one `example`."""
    texts = _checked_list(given)
    for number, text in enumerate(texts, start=1):
        if not isinstance(text, str):
            raise SumtkError(f"Example {example or number} holds a {type(text).__name__} where a text should be.")
    return texts


def _checked_references(given: References) -> list[list[str]]:
    rows = []
    for number, row in enumerate(_checked_list(given), start=1):
        rows.append(_checked_texts([row] if isinstance(row, str) or not isinstance(row, Iterable) else row, number))
        if not rows[-1]:
            raise SumtkError(f"Example {number} has no reference. Give it one, or leave the example out.")
    return rows
