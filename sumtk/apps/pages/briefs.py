"""Briefs beside their documents: what the reading view shows, and that view as a page by itself."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sumtk.apps.pages.rendering import assets, render
from sumtk.documents.document import Document
from sumtk.scoring.checking.verdicts import Evidence, Verdict
from sumtk.summarizing.briefs.brief import Brief
from sumtk.summarizing.briefs.citing import citation, place_name

READER = ("reader/theme.css", "reader/reader.css", "reader/document.js", "reader/sentences.js", "reader/reader.js")


def briefs_page(briefs: Iterable[Brief]) -> str:
    """One page that needs no other file. It holds the documents' whole texts."""
    shown = [view_of(brief) for brief in briefs]
    return render("reader/page.html", assets=assets(*READER, "reader/page.js"), briefs=shown)


def view_of(brief: Brief) -> dict[str, Any]:
    """The brief's record with citations, and with the documents that its evidence points into."""
    return brief.record() | {
        "sentences": [_cited(brief, each) for each in brief.sentences],
        "sources": [_source(each) for each in brief.documents],
    }


def _cited(brief: Brief, sentence: Verdict) -> dict[str, Any]:
    evidence = [
        each.record() | {"citation": citation(brief, replace(sentence, evidence=(each,)))} for each in sentence.evidence
    ]
    return sentence.record() | {"citation": citation(brief, sentence), "evidence": evidence}


def _source(document: Document) -> dict[str, Any]:
    return {
        "id": document.id,
        "text": document.text,
        "blocks": [block._asdict() for block in document.blocks],
        "places": list(_places(document)),
    }


def _places(document: Document) -> Iterator[dict[str, Any]]:
    """What citations refer to: the start of each page, or else of each block."""
    starts = []
    highest = 0
    for start, place in document.marks:
        if (place.page or 0) > highest:  # a footnote goes back to its page, after a paragraph that runs on to the next
            starts.append(start)
            highest = place.page or 0
    for start in starts or [block.start for block in document.blocks]:
        where = Evidence.of(document, start, start + 1)
        yield {"start": start, "name": place_name(document, where), "page": where.place.page}
