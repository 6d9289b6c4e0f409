"""Texts from a user's file, whatever its format. Each input is opened once, so any may be a pipe."""

import logging
import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.documents.chunks import read_chunks
from sumtk.documents.folders import Documents
from sumtk.documents.lines import MAX_ROW, MAX_TEXT, read_lines, too_long
from sumtk.documents.options import ReadOptions
from sumtk.documents.stories import read_stories
from sumtk.documents.tables import formats, records
from sumtk.documents.tables.delimited import read_delimited
from sumtk.documents.tables.fields import MISSING, SAMPLE_ROWS, Fields, Request, Role, TableRows, Wanted
from sumtk.documents.tables.lcsts import read_lcsts

Value = str | list[str]
Record = list[list[Value]]  # for each `Wanted` of the request, the values of its fields


def format_of(request: Request) -> str:
    """One of lines, csv, tsv, jsonl, json, parquet, lcsts, story, chunks and documents. A pipe is not looked into."""
    if stated := formats.stated_format(request.path, request.options):
        return stated
    if request.path is None or not request.path.is_file():
        return "lines"
    first, _ = _peek(request, read_lines(request.path, request.options.encoding, limit=MAX_ROW))
    return formats.format_by_start(request, first)


def count_lines(request: Request) -> int | None:
    """How many texts a plain file holds, or None for a table or a pipe."""
    if request.path is None or not request.path.is_file() or format_of(request) != "lines":
        return None
    return sum(1 for _ in read_lines(request.path, request.options.encoding))


def column_request(path: Path | None, role: Role, field: str | None, options: ReadOptions) -> Request:
    return Request(path, (Wanted(role, f"--{role}-field", () if field is None else (field,)),), options)


def read_records(request: Request, *, beside_others: bool = False) -> Iterator[Record]:
    """The wanted fields of each row of a table. Each line of a plain file is a row with one field.

    An input that is read `beside_others` may be plain even under `--input-format`, which may be meant for them.
    """
    return (record for record, _ in read_rows(request, beside_others=beside_others))


def read_rows(request: Request, *, beside_others: bool = False) -> Iterator[tuple[Record, Fields]]:
    """As `read_records`, each with its whole row if the request is for `all_fields`. A line's one field is `text`."""
    path = request.path
    kind = formats.stated_format(path, request.options)
    may_be_plain = beside_others and not request.fields and not formats.format_by_name(path)
    if kind == "documents":
        return _documents(request)
    if kind == "story" and path:
        return _texts(request, read_stories(request, path))
    if kind == "chunks" and path:
        return _texts(request, read_chunks(request, path))
    if kind == "parquet":
        if not (may_be_plain and path and path.is_file() and not _is_parquet(path)):
            return _texts(request, records.read_parquet(request))
        kind = None

    lines = read_lines(path, request.options.encoding, limit=records.MAX_JSON if kind == "json" else MAX_ROW)
    first, lines = _peek(request, lines)
    if kind not in (None, "lines") and may_be_plain and not formats.starts_like(str(kind), request, first):
        request.say(f"it does not start like {kind}, so that format is not applied without {request.wanted[0].flag}.")
        kind = None
    kind = kind or formats.format_by_start(request, first)
    if kind in ("csv", "tsv"):
        return _texts(request, read_delimited(request, lines, "," if kind == "csv" else "\t"))
    if kind in ("jsonl", "json"):
        return _texts(request, records.read_json(request, lines, named_jsonl=kind == "jsonl"))
    if kind == "lcsts":
        return _texts(request, read_lcsts(request, lines))

    if request.fields or (request.options.delimiter and not beside_others):
        raise SumtkError(
            f"{request.wanted[0].flag if request.fields else '--delimiter'} has no effect on {request.name}, "
            f"which is plain lines. Name a {formats.TABLES} file, or give --input-format."
        )
    return (([[line]], [("text", line)] if request.all_fields else ()) for line in read_prose(request, lines))


def read_prose(request: Request, lines: Iterable[str]) -> Iterator[str]:
    """The lines of a plain file, checked."""
    if request.options.input_format != "lines":
        lines = formats.prose(request, lines)
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_TEXT:
            raise too_long(request.name, number, MAX_TEXT)
        yield line


def _documents(request: Request) -> Iterator[tuple[Record, Fields]]:
    """Each is a row. Of a source only the prose is given, but all of a summary counts."""
    if request.fields:
        raise SumtkError(f"{request.wanted[0].flag} has no effect on documents, which are read whole. Leave it out.")
    unread = []
    for document, error in Documents.at(request.path, request.quiet).read(request.options.encoding, request.quiet):
        if error:
            unread.append(document.id)
        text = document.prose().text if request.wanted[0].role == "source" else document.text
        yield [[text]], [("id", document.id)] if request.all_fields else ()
    if unread:  # as blank texts they would pull a score down
        raise SumtkError(f"{len(unread)} file(s) of {request.name} could not be read, first {unread[0]}. Mend them.")


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _peek(request: Request, lines: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The first line that is not blank, and all the lines. A pipe may wait for an answer, so it gives only one."""
    is_file = request.path is not None and request.path.is_file()
    top = []
    for line in islice(lines, SAMPLE_ROWS if is_file else 1):
        top.append(line)
        if line.strip():
            break
    return top[-1] if top else "", chain(top, lines)


def _texts(request: Request, rows: TableRows) -> Iterator[tuple[Record, Fields]]:
    lacking = 0
    first = ""
    for place, groups, whole in rows:
        if any(MISSING in values for values in groups):
            lacking += 1
            first = first or place
        try:
            record = [[_value(value) for value in values] for values in groups]
        except ValueError as error:
            raise SumtkError(f"{request.name}, {place}: {error}") from None
        yield record, whole
    if lacking:
        message = f"a wanted field is missing, and read as empty, in {lacking:,} of the rows. The first is at {first}."
        request.say(message, logging.WARNING)


def _value(value: Any) -> Value:
    if not isinstance(value, list):
        return _limited(_text(value))
    # A list inside a list is the sentences of one reference.
    items = ["\n".join(map(_text, item)) if isinstance(item, list) else _text(item) for item in value]
    _limited("".join(items))
    return items


def _text(value: Any) -> str:
    if value is None or value is MISSING or (isinstance(value, float) and math.isnan(value)):
        return ""
    kinds = {dict: "an object", tuple: "an object", list: "lists within lists", bytes: "bytes", bool: "true or false"}
    if type(value) in kinds:
        raise ValueError(f"the field holds {kinds[type(value)]}, not text. Name a field of text, or of lists of text.")
    return str(value)


def _limited(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise ValueError(f"a field is over the limit of {MAX_TEXT:,} characters. Shorten it.")
    return text
