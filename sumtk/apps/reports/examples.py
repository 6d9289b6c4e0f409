"""Summaries side by side: what each has that its input lacks, and how far their wordings differ."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from statistics import fmean
from typing import Any

from sumtk.apps.reports.runs import Run
from sumtk.apps.reports.systems import run_label
from sumtk.scoring.extraction import unsupported_numbers
from sumtk.scoring.rouge.tokens import UNSPACED_LETTER, unicode_words
from sumtk.text.sentences import unicode_pattern, unmarked

_LETTER = rf"[[\p{{L}}\p{{N}}]--{UNSPACED_LETTER}]"
_WORD = rf"{UNSPACED_LETTER}\p{{M}}*|{_LETTER}[{_LETTER}\p{{M}}\p{{Join_Control}}]*"
Piece = str | tuple[str, str]  # plain text, or a mark ("word" or "number") and its text


@dataclass(frozen=True)
class Column:
    """One run's summaries. None stands where the run has none for an input."""

    system: str
    label: str
    summaries: Sequence[str | None]
    scores: Sequence[float] | None = None


class Marker:
    """Marks what summaries have and their source lacks, by the rules of `score`'s novel words and numbers."""

    def __init__(self, source: str, language: str) -> None:
        self._source = source
        self._language = language
        self._words = set(unicode_words(source, language))

    def pieces(self, summary: str) -> list[Piece]:
        marks = [""] * len(summary)  # of each character
        for word in unicode_pattern(_WORD).finditer(summary):
            # Digits are left to the rule for numbers, by which `1200` is in `1,200`.
            if not word[0].isdecimal() and not self._words.issuperset(unicode_words(word[0], self._language)):
                marks[word.start() : word.end()] = ["word"] * len(word[0])
        for span in unsupported_numbers(summary, self._source):
            marks[span] = ["number"] * len(summary[span])
        stretches = itertools.groupby(zip(marks, summary, strict=True), key=itemgetter(0))
        texts = ((mark, "".join(character for _, character in stretch)) for mark, stretch in stretches)
        return [(mark, text) if mark else text for mark, text in texts]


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
