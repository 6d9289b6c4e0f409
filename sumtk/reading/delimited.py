"""CSV and TSV files, as spreadsheets and scripts write them."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from sumtk.errors import SumtkError
from sumtk.reading.fields import MISSING, Request, TableRows
from sumtk.reading.lines import CR_ALONE, MAX_ROW, MAX_TEXT, read_lines

Row = tuple[int, list[str]]  # the line where it starts, and its cells
_SAMPLE_ROWS = 30
_MOST_TITLE_ROWS = 5
_DECLARED = re.compile(r'"?sep=(.)"?', re.IGNORECASE)  # Excel's own first line


def _rows(request: Request, **dialect: Any) -> Iterator[Row]:
    """The rows that are not empty."""
    csv.field_size_limit(MAX_TEXT)
    lines = read_lines(request.path, request.encoding, limit=MAX_ROW)
    reader = csv.reader((line.replace("\r", " ") + "\n" for line in lines), strict=True, **dialect)
    start = 1
    try:
        for cells in reader:
            if _width(cells):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a field is over the limit of {MAX_TEXT:,} characters. Shorten it, or close its quotation mark"
        else:
            problem = f'a quotation mark is out of place ({error}). Close each quoted field, and write " in it as ""'
        raise _Malformed(f"{request.path}, line {start}: {problem}.") from None


class _Malformed(SumtkError):
    pass


def _width(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _usual_length(rows: Iterable[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    lengths = Counter(len(cells) for _, cells in rows)
    return max(lengths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def _sample(request: Request, delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(_Malformed):  # the wrong delimiter, or a fault that the real reading will report
        for row in islice(_rows(request, delimiter=delimiter, skipinitialspace=True), _SAMPLE_ROWS):
            rows.append(row)
    return rows


def _dialect(request: Request, tabs: bool) -> dict[str, Any]:
    """csv.Sniffer goes by the characters of the text, and prose misleads it. This goes by the rows that result."""

    def merit(delimiter: str) -> tuple[object, ...]:
        rows = _sample(request, delimiter)
        length, count = _usual_length(rows)
        top = rows[: _MOST_TITLE_ROWS + 1] if request.header else []
        named = [len(cells) for _, cells in top if request.is_header(cells)]
        return max(named, default=0) > 1, bool(named), count if length > 1 else 0, delimiter == "\t"

    first = next(read_lines(request.path, request.encoding, limit=MAX_ROW), "").rstrip()
    if "\r" in first and request.header:
        raise SumtkError(f"{request.path} {CR_ALONE}")
    if declared := _DECLARED.fullmatch(first):
        delimiter = declared[1]
    else:
        merits = {delimiter: merit(delimiter) for delimiter in ("\t,;|" if tabs else ",;\t|")}
        delimiter = max(merits, key=lambda each: merits[each] if merits[each][2] else merits[each][:3])
    if delimiter == "\t" and not _is_quoted(request):
        return {"delimiter": delimiter, "quoting": csv.QUOTE_NONE}
    return {"delimiter": delimiter, "skipinitialspace": True}


def _is_quoted(request: Request) -> bool:
    """Spreadsheets quote a tab-separated field, and scripts do not, so that theirs may begin with a stray quote."""
    lengths: Counter[int] = Counter()
    swallowed = False
    try:
        for _, cells in _rows(request, delimiter="\t", skipinitialspace=True):
            lengths[len(cells)] += 1
            swallowed = swallowed or any("\t" in cell for cell in cells)
    except _Malformed:
        return False
    if not swallowed:
        return True
    # Tabs inside quotes: the quotes are stray if every line is a whole row without them.
    return len({len(cells) for _, cells in _rows(request, delimiter="\t", quoting=csv.QUOTE_NONE)}) > 1


def _first_row(request: Request, sample: Sequence[Row]) -> int:
    """The index of the table's first row, below any title."""
    top = [cells for _, cells in sample[: _MOST_TITLE_ROWS + 1]]
    length, _ = _usual_length(sample)
    wide = max(_width(cells) for _, cells in sample) > 1
    named = [index for index, cells in enumerate(top) if request.header and request.is_header(cells)]
    if named := [index for index in named if _width(top[index]) > 1] or named:
        return named[0]
    titles = (wide and (len(cells) < length or (request.header and _width(cells) == 1)) for cells in top)
    return next((index for index, title in enumerate(titles) if not title), 0)


def _looks_like_text(cells: Sequence[str]) -> bool:
    return any(len(cell.split()) > 6 or len(cell.encode()) > 80 for cell in cells)


def read_delimited(request: Request, tabs: bool) -> TableRows:
    dialect = _dialect(request, tabs)
    rows: Iterator[Row] = (row for row in _rows(request, **dialect) if row[0] > 1 or not _declares(row[1], dialect))
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not sample:
        return
    first = _first_row(request, sample)
    line, names = sample[first]
    if first:
        request.say(f"the table starts at line {line}, and what is above it is skipped.")
    header, hint = request.header, ""
    if header and not request.is_header(names):
        hint = " If it has no row of names, add --no-header."
        if request.numbered and _looks_like_text(names):
            header = False
            request.say(f"line {line} holds text, not names, and is read as a pair (as with --no-header).")
        elif request.numbered:
            request.say(f"line {line} is read as the names of the fields.{hint}", logging.WARNING)
    elif not header and request.is_header(names):
        request.say(
            f"line {line} looks like the names of the fields, but --no-header makes it a pair.", logging.WARNING
        )
    if not header and not request.numbered:
        flags = " and ".join(f"--{role}-field" for role in request.fields)
        raise SumtkError(f"{request.path}: with --no-header, give {flags} as numbers from 1 to {len(names)}.")
    chosen = request.choose(names, hint)

    for line, cells in chain(sample[first + header :], rows):
        if _width(cells) > len(names):
            raise SumtkError(
                f"{request.path}, line {line}: {_width(cells)} fields, where the table has {len(names)}. "
                f"Put quotation marks round any field that holds {dialect['delimiter']!r}."
            )
        if header and cells == names:
            request.say(f"line {line} repeats the header, and is skipped.")
        else:
            yield f"line {line}", [cells[index] if index < len(cells) else MISSING for index in chosen]


def _declares(cells: Sequence[str], dialect: dict[str, Any]) -> bool:
    return bool(_DECLARED.fullmatch(dialect["delimiter"].join(cells)))
