"""`sumtk check`."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Annotated, Any, Literal, NamedTuple

import typer

from sumtk.apps.api.checking import CheckOptions
from sumtk.apps.cli.common.flags import with_flags
from sumtk.apps.cli.common.score_input import as_one_text
from sumtk.core.errors import SumtkError, printable
from sumtk.core.files import require_separate, text_output
from sumtk.core.options import build, fields, flag, option
from sumtk.core.progress import progress
from sumtk.documents.document import Document
from sumtk.documents.file import text_lines
from sumtk.documents.folders import Documents
from sumtk.documents.lines import name_of, or_stdin
from sumtk.documents.options import ReadOptions
from sumtk.documents.readers import format_of, read_records
from sumtk.documents.reading import is_document
from sumtk.documents.tables.fields import Request, Wanted
from sumtk.documents.tables.formats import format_by_name
from sumtk.scoring.checking.source import as_document
from sumtk.scoring.checking.verdicts import Verdict, summary_record
from sumtk.summarizing.briefs.citing import place_name

log = logging.getLogger("sumtk")
FAILED = 3  # the exit status under --strict. 1 is an error, and 2 a slip in the command
_WIDTH = 100
_MARGIN = " " * 19


@dataclass(frozen=True)
class PairReading(ReadOptions):
    source_field: str | None = option(None, "The sources' field in --input: a name, or a number from 1.")
    summary_field: str | None = option(None, "The summaries' field in --input.")


class Pair(NamedTuple):
    document: Document
    summary: str


@with_flags(("Checking", fields(CheckOptions).values()), ("Reading", fields(PairReading).values()))
def command(
    given: dict[str, Any],
    source: Annotated[Path | None, typer.Option(help="A document or a text file. - is stdin.")] = None,
    summary: Annotated[Path | None, typer.Option(help="Its summary, as text, Markdown or a document.")] = None,
    input: Annotated[
        Path | None, typer.Option(help="Instead, a table with a source and a summary in each row.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Where the results go.", show_default="stdout")] = None,
    format: Annotated[
        Literal["text", "jsonl"] | None,
        typer.Option(help="jsonl has one record for each summary.", show_default="the suffix of --output, or text"),
    ] = None,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict",
            help=f"Exit with {FAILED} if a sentence is unsupported, or a summary has none that is supported.",
        ),
    ] = False,
) -> None:
    """Mark the sentences of a summary that its source does not support, and show the evidence for each."""
    if input and (source or summary):
        raise SumtkError("Give --source and --summary, or a table of both as --input.")
    if not input and not (source and summary):
        raise SumtkError("Give --source report.pdf and --summary brief.md, or a table of both as --input.")
    if source == summary == Path("-"):
        raise SumtkError("Only one of --source and --summary can come from stdin. Name a file for the other.")
    output = output and or_stdin(output)
    require_separate([or_stdin(path) for path in (source, summary, input) if path], [output])
    is_json = format == "jsonl" if format else output is not None and output.suffix.lower() in (".jsonl", ".json")
    checker = build(CheckOptions, given).open()
    pairs = _one_pair(source, summary, given) if source and summary else _rows(or_stdin(input or Path("-")), given)

    counts: Counter[str] = Counter()
    have_all_passed = True
    with text_output(output) as file:
        bar = (
            progress("checking", None, "summaries") if input and not file.isatty() else nullcontext(lambda count: None)
        )
        with bar as advance:
            for number, (document, text) in enumerate(pairs, 1):
                (verdicts,) = checker.check(document, [text])
                counts.update(each.verdict for each in verdicts)
                have_all_passed &= {each.verdict for each in verdicts} - {"unchecked"} == {"supported"}
                if is_json:
                    file.write(json.dumps(summary_record(verdicts), ensure_ascii=False) + "\n")
                else:
                    title = f"Row {number}{'' if verdicts else ' has no summary'}\n\n" if input else ""
                    file.write(title + "".join(_readable(each, document) for each in verdicts))
                file.flush()
                advance(1)
    _tell(counts)
    if strict and not have_all_passed:
        raise typer.Exit(FAILED)


def _one_pair(source: Path, summary: Path, given: Mapping[str, Any]) -> Iterator[Pair]:
    if unused := [name for name in fields(PairReading) if name in given and name != "encoding"]:
        raise SumtkError(f"{flag(unused[0])} is for a table, given as --input. Leave it out.")
    encoding = build(PairReading, given).encoding
    for path in (source, summary):
        if path.is_dir():
            raise SumtkError(f"{path} is a folder. Name one file, or give a table of pairs as --input.")
    if format_by_name(or_stdin(summary)) in ("csv", "tsv", "jsonl", "json", "parquet"):
        raise SumtkError(f"{summary} is a table. Give one that has both sources and summaries as --input.")
    document = _read(source, encoding)
    text = _read(summary, encoding).text if is_document(summary) else "\n".join(text_lines(or_stdin(summary), encoding))
    for path, content in ((source, document.text), (summary, text)):
        if not any(map(str.isalnum, content)):
            raise SumtkError(f"{name_of(or_stdin(path))} holds no text, so there is nothing to check.")
    yield Pair(document, text)


def _read(path: Path, encoding: str) -> Document:
    return next(Documents.at(or_stdin(path)).read(encoding)).document


def _rows(path: Path | None, given: Mapping[str, Any]) -> Iterator[Pair]:
    reading = build(PairReading, given)
    sources = Wanted("source", "--source-field", (reading.source_field,) if reading.source_field else ())
    summaries = Wanted(
        "target", "--summary-field", (reading.summary_field,) if reading.summary_field else (), generated=True
    )
    request = Request(path, (sources, summaries), reading)
    problem = (
        f"{name_of(path)} is not a table of sources and summaries. Give --input-format, or --source and --summary."
    )
    if format_of(request) == "documents":
        raise SumtkError(problem)
    document = as_document("")
    for record in read_records(request):
        if len(record) < 2:
            raise SumtkError(problem)
        source, summary = (as_one_text(values[0]) for values in record)
        if source != document.text:  # rows that share a source share its index
            document = as_document(source)
        yield Pair(document, summary)


def _readable(verdict: Verdict, document: Document) -> str:
    word = verdict.verdict.upper() if verdict.verdict == "unsupported" else verdict.verdict
    figure = "" if verdict.support is None else f"{verdict.support:.2f}"
    lines = [_wrapped(verdict.text, f"{word:<12} {figure}".ljust(len(_MARGIN)))]
    if verdict.missing:
        lines.append(_wrapped(f"Not in the source: {'; '.join(verdict.missing)}", _MARGIN + "! "))
    for each in verdict.evidence:
        lines.append(_wrapped(f"[{place_name(document, each)}] {each.text}", _MARGIN + "> "))
    if verdict.verdict == "unsupported" and not verdict.evidence:
        lines.append(_MARGIN + "! No passage bears on it.")
    return "\n".join(lines) + "\n\n"


def _wrapped(text: str, start: str) -> str:
    return fill(printable(text), _WIDTH, initial_indent=start, subsequent_indent=" " * len(start))


def _tell(counts: Counter[str]) -> None:
    told = (
        f"Checked {counts['supported'] + counts['unsupported']:,} sentence(s): {counts['unsupported']:,} unsupported."
    )
    if counts["unchecked"]:
        told += f" {counts['unchecked']:,} more are unchecked: headings, or not in English (see --checker)."
    log.info("%s", told)
