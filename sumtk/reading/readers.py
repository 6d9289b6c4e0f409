"""Texts from a user's file, whatever its format."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sumtk.errors import SumtkError
from sumtk.options import option
from sumtk.reading import records
from sumtk.reading.delimited import read_delimited
from sumtk.reading.fields import MISSING, Request, Role, TableRows
from sumtk.reading.lines import MAX_TEXT, name_of, read_lines

_FORMATS = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".parquet": "parquet"}
TABLES = ".csv, .tsv, .jsonl, .json or .parquet"


@dataclass(frozen=True)
class ReadOptions:
    """What every command that reads a user's files takes."""

    encoding: str = option("utf-8", "The encoding of the files that are read.")
    header: bool = option(True, "The first row of a CSV or TSV file names its fields.")
    min_rating: int | None = option(
        None, "Of an LCSTS file, read only the pairs rated this or more. The standard sets take 3.", min=1, max=5
    )

    def request(self, path: Path, fields: Mapping[Role, str | None], quiet: bool = False) -> Request:
        return Request(path, fields, self.encoding, self.header, self.min_rating, quiet)


def format_of(path: Path | None, encoding: str = "utf-8") -> str:
    """One of lines, csv, tsv, jsonl, json, parquet, lcsts and story."""
    if path is None:
        return "lines"
    if path.is_dir():
        return "story"
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods", ".zip", ".tar", ".tgz"):
        raise SumtkError(f"{path}: sumtk does not read {suffix} files. Save it as CSV, or unpack it.")
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    if not path.is_file():  # a pipe can be read only once
        return "lines"
    first = next(filter(str.strip, read_lines(path, encoding)), "")
    return "lcsts" if records.LCSTS_START.match(first) else "lines"


def count_lines(path: Path | None, encoding: str = "utf-8") -> int | None:
    """How many texts a plain file holds, or None for a table or a pipe."""
    if path is None or not path.is_file() or format_of(path, encoding) != "lines":
        return None
    return sum(1 for _ in read_lines(path, encoding))


def read_column(path: Path | None, role: Role, field: str | None, options: ReadOptions) -> Iterator[str | list[str]]:
    """The lines of a plain file (None is standard input), or one field of a table."""
    if path is not None and format_of(path, options.encoding) != "lines":
        return (row[0] for row in read_fields(options.request(path, {role: field})))
    if field is not None:
        raise SumtkError(
            f"--{role}-field has no effect on {name_of(path)}, which is plain lines. Name a {TABLES} file."
        )
    return read_lines(path, options.encoding)


def read_fields(request: Request) -> Iterator[list[str | list[str]]]:
    """The wanted fields of each row of a table."""
    lacking, first = 0, ""
    for place, values in _rows(request):
        if MISSING in values:
            lacking, first = lacking + 1, first or place
        try:
            row = [_value(value) for value in values]
        except ValueError as error:
            raise SumtkError(f"{request.path}, {place}: {error}") from None
        yield row
    if lacking:
        message = f"a wanted field is missing, and read as empty, in {lacking:,} of the rows. The first is at {first}."
        request.say(message, logging.WARNING)


def _rows(request: Request) -> TableRows:
    kind = format_of(request.path, request.encoding)
    if kind in ("csv", "tsv"):
        return read_delimited(request, tabs=kind == "tsv")
    if kind in ("jsonl", "json"):
        return records.read_json(request, lines=kind == "jsonl")
    return {"parquet": records.read_parquet, "lcsts": records.read_lcsts, "story": records.read_stories}[kind](request)


def _value(value: Any) -> str | list[str]:
    if not isinstance(value, list):
        return _limited(_text(value))
    # A list inside a list is the sentences of one reference.
    items = ["\n".join(map(_text, item)) if isinstance(item, list) else _text(item) for item in value]
    _limited("".join(items))
    return items


def _text(value: Any) -> str:
    if value is None or value is MISSING:
        return ""
    if isinstance(value, dict | list | bytes | bool):
        kind = {dict: "an object", list: "lists within lists", bytes: "bytes", bool: "true or false"}[type(value)]
        raise ValueError(f"the field holds {kind}, not text. Name a field of text, or of lists of text.")
    return str(value)


def _limited(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise ValueError(f"a field is over the limit of {MAX_TEXT:,} characters. Shorten it.")
    return text
