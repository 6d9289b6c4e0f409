"""The formats that `summarize` writes."""

import csv
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from textwrap import fill
from typing import IO, Literal

from sumtk.apps.cli.generating.outputs import as_text, format_for
from sumtk.core.errors import printable
from sumtk.core.files import is_stream
from sumtk.scoring.checking.sentences import OWN_NOTE
from sumtk.scoring.checking.verdicts import Verdict, weakest
from sumtk.summarizing.briefs.brief import Brief
from sumtk.summarizing.briefs.citing import citation
from sumtk.summarizing.briefs.outline import title_of

BriefFormat = Literal["text", "markdown", "csv", "html", "jsonl"]
_BY_SUFFIX: dict[str, BriefFormat] = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html"}
_WIDEST = 100
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#]|^[-+=]|(?<=\d)[.)](?= )(?<!\D\d.)(?<!\D\d\d.)(?<!\d{3}.)")


def brief_format_for(output: Path | None) -> BriefFormat:
    return _BY_SUFFIX.get(output.suffix.lower() if output else "") or format_for(output, ".md, .html, .csv")


def write_briefs(briefs: Iterable[Brief], format: BriefFormat, file: IO[str], path: Path | None, is_one: bool) -> None:
    """Each as it comes, but for a page. `is_one` says that they need no names."""
    if format == "html":
        from sumtk.apps.pages.briefs import briefs_page

        file.write(briefs_page(briefs))
        return
    rows = csv.writer(file, lineterminator="\n")
    if format == "csv":
        file.write("\ufeff" if path and not is_stream(path) else "")  # or Excel takes UTF-8 for a local code page
        rows.writerow(["id", "summary", "with_citations", "support", "notes", "error"])
    for number, brief in enumerate(briefs):
        if format == "jsonl":
            file.write(json.dumps(brief.record(), ensure_ascii=False) + "\n")
        elif format == "csv":
            rows.writerow(map(as_text, _row(brief)))
        else:
            width = min(shutil.get_terminal_size().columns, _WIDEST) if file.isatty() else None
            lines = _markdown(brief) if format == "markdown" else _text(brief, is_one, width)
            file.write("\n" * bool(number) + "\n".join(lines) + "\n")
        file.flush()


def _cited(brief: Brief, sentence: Verdict) -> str:
    """What is not simply a checked sentence says so."""
    text = f"“{sentence.text}”" if sentence.verdict == "quoted" else sentence.text
    return f"{text}{' (unchecked)' if sentence.verdict == 'unchecked' else ''} {citation(brief, sentence)}"


def _row(brief: Brief) -> list[str]:
    cited = " ".join(_cited(brief, each) for each in brief.sentences)
    support = weakest(brief.sentences)
    figure = "" if support is None else str(support)
    return [brief.id, brief.summary, cited, figure, " ".join(brief.notes), brief.error or ""]


def _text(brief: Brief, is_one: bool, width: int | None) -> Iterator[str]:
    def line(text: str, start: str = "") -> str:
        text = printable(text)
        return fill(text, width, initial_indent=start, subsequent_indent=" " * len(start)) if width else start + text

    if not is_one:
        yield f"==> {printable(brief.id)} <=="
    for number, (_, sentences) in enumerate(groupby(brief.sentences, lambda each: brief.document_of(each).id)):
        own = list(sentences)
        yield from [""] * bool(number)
        if title := title_of(brief.document_of(own[0])):
            yield from (line(title), "")
        yield from (line(_cited(brief, each), "- ") for each in own)
    if brief.error:
        yield line(f"Not summarized: {brief.error}")
    if brief.notes:
        yield from ("", *(line(note, OWN_NOTE) for note in brief.notes))


def _markdown(brief: Brief) -> Iterator[str]:
    yield f"# {'Digest' if brief.is_digest else _escaped(brief.id)}"
    for id, sentences in groupby(brief.sentences, lambda each: brief.document_of(each).id):
        own = list(sentences)
        if brief.is_digest:
            yield from ("", f"## {_escaped(id)}")
        if title := title_of(brief.document_of(own[0])):
            yield from ("", f"**{_escaped(title)}**")
        yield ""
        for sentence in own:
            cited = citation(brief, sentence)
            yield f"- {_escaped(_cited(brief, sentence).removesuffix(cited))}[{_escaped(cited[1:-1])}]"
    for note in [f"Not summarized: {brief.error}"] if brief.error else brief.notes:
        yield from ("", f"*{OWN_NOTE}{_escaped(note)}*")


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], printable(text))
