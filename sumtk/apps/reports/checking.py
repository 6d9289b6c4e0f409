"""The checker's verdicts on a report's summaries."""

from collections.abc import Sequence
from typing import Any

from sumtk.apps.reports.marking import Marker
from sumtk.core.progress import progress
from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.source import as_document
from sumtk.scoring.checking.verdicts import Verdict


def check_all(checker: Checker, sources: Sequence[str], summaries: Sequence[Sequence[str]], language: str) -> list[Any]:
    """For each input, for each of its `summaries`, the sentences as the page's script shows them."""
    found = []
    with progress("Checking", len(sources), "inputs") as advance:
        for source, own in zip(sources, summaries, strict=True):
            distinct = list(dict.fromkeys(own))
            verdicts = dict(zip(distinct, checker.check(as_document(source), distinct), strict=True))
            marker = Marker(source, language)
            found.append([[_shown(each, marker) for each in verdicts[summary]] for summary in own])
            advance(1)
    return found


def _shown(sentence: Verdict, marker: Marker) -> dict[str, Any]:
    is_doubted = sentence.verdict != "supported" and sentence.evidence
    closest = sentence.evidence[0].text if is_doubted else None
    return {"pieces": marker.pieces(sentence.text), "verdict": sentence.verdict, "closest": closest}
