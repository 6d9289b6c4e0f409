"""Which format an input has, and the signs that what is taken for prose is a table."""

import dataclasses
import json
import logging
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from sumtk.core.errors import SumtkError
from sumtk.documents.chunks import chunks_at
from sumtk.documents.options import ReadOptions
from sumtk.documents.reading import SPREADSHEETS, is_document, refusal, suffix_of
from sumtk.documents.stories import is_story
from sumtk.documents.tables import lcsts
from sumtk.documents.tables.fields import SAMPLE_ROWS, Request

TABLES = ".csv, .tsv, .jsonl, .json or .parquet"
_EXTENSIONS = {
    ".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".parquet": "parquet",
    ".story": "story",
}  # fmt: skip
_ARCHIVES = (".zip", ".tar", ".tgz")
_DELIMITER = re.compile(r"[,\t;|]")
_JSON_START = re.compile(r"""\s*+(\{\s*+(["']|$)|\[\s*+([{"]|$))""")
_CSV_HEADER = re.compile(r"sep=.|\w*+([,;|][A-Za-z_]\w*+)++", re.ASCII)
_CSV_ROW = re.compile(r'(^|[,;|])"[^"]*+"([,;|]\S)|\S[,;|]"[^"]*+"$|^\d++[,;|][^\d\s]')
_CURE = "Name its format with --input-format, which is `lines` if it really is one text on each line."
Options = TypeVar("Options", bound=ReadOptions)


def format_by_name(path: Path | None) -> str | None:
    if path is None:
        return None
    if chunks_at(path):
        return "chunks"
    if path.is_dir():
        return "story" if any(map(is_story, path.iterdir())) else "documents"
    suffix = suffix_of(path)
    if suffix in SPREADSHEETS and (problem := refusal(path)):
        raise SumtkError(problem)
    if suffix not in _EXTENSIONS and is_document(path):
        return "documents"
    if suffix in _ARCHIVES:
        raise SumtkError(f"{path}: sumtk does not read {suffix} files. Unpack it.")
    return _EXTENSIONS.get(suffix)


def stated_format(path: Path | None, options: ReadOptions) -> str | None:
    """The format that the flag or else the name gives, if either does."""
    by_name = format_by_name(path)
    return by_name if path and path.is_dir() else options.input_format or by_name


def options_among(path: Path | None, paths: Collection[Path | None], options: Options) -> Options:
    """The options for one of a command's inputs: `--input-format` is meant for those whose names give no format."""
    if format_by_name(path) and not all(map(format_by_name, paths)):
        return dataclasses.replace(options, input_format=None)
    return options


def format_by_start(request: Request, first: str) -> str:
    """Of an input whose format nothing states. `first` is its first line."""
    if lcsts.START.match(first):
        return "lcsts"
    if first.lstrip().startswith("{"):
        try:
            record = json.loads(first, strict=False, parse_int=str)
        except (ValueError, RecursionError):
            return "lines"
        if request.count_names(record):
            return "jsonl"
    return "lines"


def starts_like(kind: str, request: Request, first: str) -> bool:
    """Whether a first line could be that of a table of this kind, with a field that can be found unasked."""
    if kind in ("json", "jsonl"):
        return bool(_JSON_START.match(first))
    return _is_header(request, first) or (kind == "tsv" and "\t" in first.strip())


def _cells(request: Request, line: str) -> list[str]:
    delimiter = request.options.delimiter
    return [cell.strip('"') for cell in (line.split(delimiter) if delimiter else _DELIMITER.split(line))]


def _is_header(request: Request, line: str) -> bool:
    cells = _cells(request, line)
    if any(len(cell.split()) > 3 for cell in cells):
        return False
    spaced_like_prose = any(cell.startswith(" ") for cell in cells)
    return request.count_names(cells) >= (2 if spaced_like_prose else 1)


def prose(request: Request, lines: Iterable[str]) -> Iterator[str]:
    """The lines, with a message if they seem to be a table. Each is given before the next is read."""
    suspects = 0
    seen = 0
    for line in lines:
        if seen < SAMPLE_ROWS and line.strip():
            seen += 1
            if seen == 1 and _check_first(request, line):
                seen = SAMPLE_ROWS
            elif "\t" in line.strip() or _JSON_START.match(line) or _CSV_ROW.search(line):
                suspects += 1
        yield line
    if 2 * suspects > seen:
        request.say(f"its lines look like the rows of a table, but are read as prose. {_CURE}", logging.WARNING)


def _check_first(request: Request, line: str) -> bool:
    """Refuse a header, and warn of what may be one or may open JSON. Returns whether it warned."""
    cells = _cells(request, line)
    if len(cells) > 1 and _is_header(request, line):
        raise SumtkError(f"{request.name} starts with the header of a table. {_CURE}")
    has_name = request.count_names(cells) and all(len(cell.split()) < 2 for cell in cells)
    if has_name or _JSON_START.match(line) or _CSV_HEADER.fullmatch(line.rstrip()):
        request.say(f"it starts like a table, but is read as prose. {_CURE}", logging.WARNING)
        return True
    return False
