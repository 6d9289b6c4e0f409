"""Summaries side by side: what each has that its input lacks, and how far their wordings differ."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from sumtk.apps.reports.marking import Marker
from sumtk.apps.reports.runs import Run
from sumtk.apps.reports.systems import run_label
from sumtk.scoring.rouge.tokens import unicode_words
from sumtk.text.sentences import unmarked


@dataclass(frozen=True)
class Column:
    """One run's summaries. None stands where the run has none for an input."""

    system: str
    label: str
    summaries: Sequence[str | None]
    scores: Sequence[float] | None = None
    cut: Collection[int] = ()  # the places of the inputs of which it read only the start


def side_by_side(
    sources: Sequence[str], references: Sequence[Sequence[str]] | None, columns: Sequence[Column], language: str
) -> dict[str, Any]:
    """What the page's script shows and sorts."""
    inputs = []
    for at, source in enumerate(map(unmarked, sources)):
        summaries = [None if (text := column.summaries[at]) is None else unmarked(text) for column in columns]
        marker = Marker(source, language)
        marked = {text: marker.pieces(text) for text in set(summaries) if text is not None}
        inputs.append(
            {
                "source": source,
                "references": [unmarked(text) for text in references[at]] if references else [],
                "summaries": [None if text is None else marked[text] for text in summaries],
                "scores": [round(column.scores[at], 1) for column in columns if column.scores],
                "cut": [number for number, column in enumerate(columns) if at in column.cut],
                "wording": round(_difference_in_wording(summaries, columns, language), 3),
            }
        )
    return {"columns": [{"system": column.system, "label": column.label} for column in columns], "inputs": inputs}


def _difference_in_wording(summaries: Sequence[str | None], columns: Sequence[Column], language: str) -> float:
    """The share of two summaries' words that only one of them has, as a mean over pairs from different systems."""
    written = [
        (column.system, set(unicode_words(text, language)))
        for column, text in zip(columns, summaries, strict=True)
        if text is not None
    ]
    pairs = list(itertools.combinations(written, 2))
    across = [(first, second) for (one, first), (other, second) in pairs if one != other]
    compared = across or [(first, second) for (_, first), (_, second) in pairs]  # the seeds of a single system
    return fmean([len(first ^ second) / max(len(first | second), 1) for first, second in compared] or [0])


def validation_samples(runs: Sequence[Run]) -> dict[str, Any] | None:
    """The few summaries that each run logged in its latest validation, side by side."""
    references: dict[str, str] = {}
    written = []
    for run in runs:
        if samples := run.valid and run.valid[-1].get("samples"):
            references |= {each["source"]: each["reference"] for each in samples}
            written.append((run, {each["source"]: each["summary"] for each in samples}))
    if not written:
        return None
    sources = list(references)
    columns = [Column(run.name, run_label(run, runs), [own.get(each) for each in sources]) for run, own in written]
    return side_by_side(sources, [[references[each]] for each in sources], columns, "en")
