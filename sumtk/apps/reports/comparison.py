"""The runs of a report on one test set: their scores, as `score` would give them, and their summaries."""

import csv
import io
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sumtk.apps.reports.checking import check_all
from sumtk.apps.reports.examples import Column, side_by_side
from sumtk.apps.reports.runs import Run
from sumtk.apps.reports.score_tables import System, group_seeds, title
from sumtk.apps.reports.systems import run_label
from sumtk.core.errors import SumtkError, printable
from sumtk.scoring import SeedGroup
from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.evaluation import Evaluation
from sumtk.scoring.lead import lead_baseline
from sumtk.scoring.rouge.scorer import protocol_for
from sumtk.text.pipeline import Pipeline
from sumtk.text.sentences import unmarked

log = logging.getLogger("sumtk")
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Scoring:
    protocol: str | None  # None takes the models' own
    measures: Sequence[str]  # none leaves the scores out
    settings: Mapping[str, Any]  # overrides of the protocol, and the options of other measures than ROUGE
    group_seeds: bool
    checker: Checker | None  # marks the sentences


class Comparison(NamedTuple):
    rows: list[System]  # the systems, then the lead baseline. Empty if nothing is scored
    examples: dict[str, Any]


def compare(
    runs: Sequence[Run],
    outputs: Iterable[list[str] | None],
    sources: Sequence[str],
    references: Sequence[Sequence[str]] | None,
    scoring: Scoring,
) -> Comparison | None:
    """`outputs` has each run's summaries, or None for a run with no model yet. If all are None, so is the result.

    `outputs` may decode as it is read, so whatever can be refused comes before that.
    """
    pipelines = [Pipeline.load(folder) for run in runs if (folder := run.model)]
    language = scoring.settings.get("language", pipelines[0].language if pipelines else "en")
    evaluation = None
    leads = []
    if scoring.measures:
        protocol = scoring.protocol or _own_protocol(pipelines, references or [], language)
        settings = dict(scoring.settings)
        if protocol == "unicode" and any(measure.startswith("rouge") for measure in scoring.measures):
            settings["language"] = language
        evaluation = Evaluation(references, protocol, measures=scoring.measures, sources=sources, **settings)
        if references is not None:  # they give the baseline its length
            lead_name, starts = lead_baseline(sources, references, evaluation.scorer)
            leads.append(System(lead_name, evaluation.score(starts, warn=False), None))

    rows = []
    columns = []
    for run, summaries in zip(runs, outputs, strict=True):
        if summaries is None:
            continue
        scores = None
        if evaluation:
            log.info("Scoring %s", run.path)
            result = evaluation.score(summaries)
            rows.append(System(run.name, result, None))
            scores = result.headlines(scoring.measures[0])
        columns.append(Column(run.name, run_label(run, runs), summaries, scores, run.cut))
    if not columns:
        return None
    examples = side_by_side(sources, references, columns, language)
    if scoring.checker:
        by_input = [[unmarked(column.summaries[at] or "") for column in columns] for at in range(len(sources))]
        examples["checked"] = check_all(scoring.checker, list(map(unmarked, sources)), by_input, language)
    if not evaluation:
        return Comparison([], examples)
    if scoring.group_seeds:
        rows = group_seeds(rows) + group_seeds(leads, fixed=True)
    else:
        rows += leads
    return Comparison(rows, examples | {"measure": title(scoring.measures[0])})


def _own_protocol(pipelines: Sequence[Pipeline], references: Sequence[Sequence[str]], language: str) -> str:
    own = {pipeline.protocol for pipeline in pipelines} or {"gigaword"}
    protocols = sorted({protocol_for(references, each, language) for each in own})
    if len(protocols) > 1:
        raise SumtkError(
            f"These models have different protocols ({' and '.join(protocols)}). Choose one with --protocol."
        )
    return protocols[0]


def as_csv(rows: Sequence[System]) -> str:
    """The table of scores with one plain number in each cell, for a spreadsheet or a script."""
    first: Any = rows[0].result  # the rows of one table are all results, or all groups
    records = []
    for row in rows:
        result = row.result
        record: dict[str, Any] = {"system": _not_a_formula(row.name)}
        if isinstance(result, SeedGroup):
            record["seeds"] = result.seeds
        for measure in result:
            record[measure] = f"{result.headline(measure):.2f}"
            if isinstance(result, SeedGroup):
                deviation = result.std(measure)
                record[f"{measure}_std"] = "" if deviation is None else f"{deviation:.2f}"
            for side, bound in zip(("low", "high"), result.interval(measure) or (), strict=False):
                record[f"{measure}_{side}"] = f"{bound:.2f}"
            record[f"{measure}_p"] = "" if result is first else f"{result.p_value(first, measure):.3g}"
        records.append(record)
    content = io.StringIO()
    writer = csv.DictWriter(content, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return content.getvalue()


def _not_a_formula(name: str) -> str:
    """A spreadsheet would run a cell such as `=1+1`. After an apostrophe it is text."""
    name = " ".join(printable(name).split())
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name
