"""The delimiter and the header of a CSV or TSV file. docs/data.md states these rules."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from sumtk.documents.tables.cells import QuotingError, Row, split_rows
from sumtk.documents.tables.fields import SAMPLE_ROWS, Request, is_number

DELIMITERS = ",\t;|"
_MOST_TITLE_ROWS = 5


class Layout(NamedTuple):
    delimiter: str
    header: Row | None


class _Fitness(NamedTuple):
    """Of a row as the header. The first field that differs decides between two rows."""

    known_names: int
    unlike_a_title: bool  # a spreadsheet pads its title with empty cells
    height: int


def find_layout(request: Request, lines: Sequence[str], start: int, delimiters: str) -> Layout:
    """`lines` are the file's first ones, from line `start`. Of the possible `delimiters`, the format's is first."""
    samples = {delimiter: _sample(request, lines, start, delimiter) for delimiter in delimiters}
    named: dict[_Fitness, Layout] = {}
    if request.options.header is not False:
        for delimiter, rows in samples.items():
            for row in _possible_headers(request, rows):
                if count := request.count_names(row.cells):
                    padded = row.width == 1 and len(row.cells) > 1
                    named.setdefault(_Fitness(count, not padded, -row.line), Layout(delimiter, row))
    if named and not request.numbered:
        return named[max(named)]

    shown = [layout.delimiter for layout in named.values() if layout.header and not _holds_prose(layout.header)]
    delimiter = shown[0] if shown else _without_names(request, samples)
    first = next((row for row in samples[delimiter] if row.width), None)
    return Layout(delimiter, first if first and _is_header(request, first) else None)


def _sample(request: Request, lines: Sequence[str], start: int, delimiter: str) -> list[Row]:
    rows = []
    with suppress(QuotingError):  # the wrong delimiter, or a fault that the real reading will report
        for row in islice(split_rows(request, lines, delimiter, start), SAMPLE_ROWS):
            rows.append(row)
    return rows


def _possible_headers(request: Request, rows: Sequence[Row]) -> list[Row]:
    """The first row, and for named fields those under a title: which is narrower, or is set off by an empty row."""
    filled = [row for row in rows if row.width][: _MOST_TITLE_ROWS + 1]
    possible = filled[:1]
    if not request.numbered:
        for index, row in enumerate(filled[1:], 1):
            above = filled[index - 1]
            set_off = above.line + len(above.written) < row.line
            narrower = all(_count_filled(each) < _count_filled(row) for each in filled[:index])
            if (set_off or narrower) and not _holds_prose(row):
                possible.append(row)
    return possible


def _count_filled(row: Row) -> int:
    return len([cell for cell in row.cells if cell.strip()])


def _without_names(request: Request, samples: dict[str, list[Row]]) -> str:
    """The format's delimiter, unless it cannot give the fields that are wanted and just one other can."""
    own = next(iter(samples))
    needed = max((int(field) for field in request.fields if is_number(field)), default=len(request.wanted))
    lengths = {delimiter: {len(row.cells) for row in rows if row.cells} for delimiter, rows in samples.items()}
    even = [each for each, found in lengths.items() if len(found) == 1 and min(found) >= max(needed, 2)]
    others = [each for each in even if each != own]
    if len(others) == 1 and min(lengths[own], default=0) < needed and (needed > 1 or not lengths[own]):
        request.say(f"the fields are taken to be separated by {others[0]!r}. --delimiter names another character.")
        return others[0]
    if others and len(samples[others[0]]) > 1:
        doubt = f"the delimiter is taken to be {own!r}, but every row holds {others[0]!r}. Give --delimiter to be sure."
        request.say(doubt, logging.WARNING)
    return own


def _is_header(request: Request, first: Row) -> bool:
    """Whether the first row names the fields, where no name that was asked for can show it."""
    stated = request.options.header
    chosen = {int(field) for field in request.fields if is_number(field)}
    cells = [cell for number, cell in enumerate(first.cells, 1) if number in chosen]
    has_names = bool(cells) and request.count_names(cells) == len(cells)
    if stated is False and has_names:
        doubt = f"line {first.line} looks like the names of the fields, but --no-header makes it a row."
        request.say(doubt, logging.WARNING)
    if stated is not None:
        return stated
    if not request.numbered:
        return True
    if _holds_prose(first) and not (has_names and len(cells) > 1):
        request.say(f"line {first.line} holds text, not names, and is read as a row. --header makes it names.")
        return False
    doubt = f"line {first.line} is read as the names of the fields. If it has no row of names, add --no-header."
    request.say(doubt, logging.INFO if has_names else logging.WARNING)
    return True


def _holds_prose(row: Row) -> bool:
    for cell in row.cells:
        words = cell.split()
        is_sentence = cell.endswith("。") or (len(words) > 2 and cell.endswith("."))
        if is_sentence or len(words) > 6 or len(cell.encode()) > 80:
            return True
    return False
