"""Score a system's summaries of a whole test set."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sumtk.errors import SumtkError
from sumtk.progress import progress
from sumtk.scoring import bootstrap
from sumtk.scoring.measures import DEFAULT_MEASURES, find_measure
from sumtk.scoring.pitfalls import find_pitfalls
from sumtk.scoring.result import Result
from sumtk.scoring.scorer import Scorer
from sumtk.scoring.signature import hash_references, sign
from sumtk.scoring.tokens import tokenize

log = logging.getLogger("sumtk")
FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 100_000


def score(
    hypotheses: Iterable[str],
    references: Iterable[str | Sequence[str]],
    protocol: str = "gigaword",
    *,
    measures: Sequence[str] = DEFAULT_MEASURES,
    resamples: int = 1000,
    engine: Literal["native", "pyrouge"] = "native",
    rouge_home: str | Path | None = None,
    warn: bool = True,
    **settings: Any,
) -> Result:
    """ROUGE of each hypothesis against its reference, or its list of references. `settings` override the protocol's."""
    scorer = Scorer(protocol, **settings)
    measures = tuple(dict.fromkeys([measures] if isinstance(measures, str) else measures))
    _check_request(measures, resamples, engine)
    if rouge_home and engine != "pyrouge":
        raise SumtkError("--rouge-home has no effect without --engine pyrouge.")
    summaries, rows = _checked_texts(hypotheses, references)
    offered = [scorer.sentences(text) for text in summaries]
    wanted = [[scorer.sentences(text) for text in row] for row in rows]
    if engine == "pyrouge":
        from sumtk.scoring.official import score_officially

        examples, intervals = score_officially(scorer.settings, offered, wanted, measures, resamples, rouge_home)
    else:
        examples = _score_natively(scorer, offered, wanted, measures)
        intervals = None
    if resamples and intervals is None:
        intervals = bootstrap.summarize(bootstrap.resample_means(examples, resamples))
    if warn:
        for pitfall in find_pitfalls(scorer, offered, wanted):
            log.warning("%s", pitfall)
    digest = hash_references(rows)
    signature = sign(scorer, rows, digest, engine, resamples)
    return Result(signature, scorer.settings.report, measures, examples, intervals, resamples, digest)


def _score_natively(
    scorer: Scorer, hypotheses: list[list[str]], references: list[list[list[str]]], measures: Sequence[str]
) -> np.ndarray:
    examples = []
    with progress("Scoring", len(hypotheses), "summaries") as advance:
        for number, (hypothesis, row) in enumerate(zip(hypotheses, references, strict=True), start=1):
            offered, *wanted = (tokenize(sentences, scorer.settings) for sentences in (hypothesis, *row))
            try:
                examples.append([scorer.figures(offered, wanted, measure) for measure in measures])
            except SumtkError as error:
                raise SumtkError(f"Example {number:,}: {error}") from None
            advance(1)
    return np.array(examples)


def _check_request(measures: Sequence[str], resamples: int, engine: str) -> None:
    if not measures:
        raise SumtkError("Name at least one measure, such as rouge1.")
    for measure in measures:
        find_measure(measure)
    if resamples and not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES:
        raise SumtkError(f"--resamples must be 0, or from {FEWEST_RESAMPLES} to {MOST_RESAMPLES}, not {resamples}.")
    if engine not in ("native", "pyrouge"):
        raise SumtkError(f"There is no engine {engine!r}. Choose native or pyrouge.")


def _checked_texts(
    hypotheses: Iterable[str], references: Iterable[str | Sequence[str]]
) -> tuple[list[str], list[list[str]]]:
    if isinstance(hypotheses, str) or isinstance(references, str):
        raise SumtkError("Give lists with one item for each example, even for one: score([hypothesis], [reference]).")
    summaries = list(hypotheses)
    rows = [[row] if isinstance(row, str) or not isinstance(row, Iterable) else list(row) for row in references]
    if len(summaries) != len(rows):
        raise SumtkError(
            f"There are {len(summaries):,} hypotheses but references for {len(rows):,}. "
            "Give one item of references, a text or a list of texts, for each hypothesis."
        )
    if not summaries:
        raise SumtkError("There is nothing to score: give at least one hypothesis and its reference.")
    for number, (summary, row) in enumerate(zip(summaries, rows, strict=True), start=1):
        if not row:
            raise SumtkError(f"Example {number} has no reference. Give it one, or leave the example out.")
        for text in (summary, *row):
            if not isinstance(text, str):
                raise SumtkError(f"Example {number} holds a {type(text).__name__} where a text should be.")
    return summaries, rows
