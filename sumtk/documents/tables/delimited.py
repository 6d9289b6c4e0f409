"""CSV and TSV files, as spreadsheets and scripts write them."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat

from sumtk.core.errors import SumtkError
from sumtk.documents.tables.cells import Row, split_rows
from sumtk.documents.tables.fields import MISSING, Request, TableRows
from sumtk.documents.tables.generated import marked_names
from sumtk.documents.tables.layout import DELIMITERS, find_layout

_SAMPLE_LINES = 200
_QUOTED = re.compile(r'"[^"]*"?')
_DECLARED = re.compile(r'"?sep=([^"])"?', re.IGNORECASE)  # Excel's own first line


def read_delimited(request: Request, lines: Iterator[str], own_delimiter: str) -> TableRows:
    top = list(islice(lines, _SAMPLE_LINES))
    if not top:
        return
    if "\r" in _QUOTED.sub("x", top[0]).rstrip():  # rows end in CR, though a field may hold an LF
        lines = (part for line in chain(top, lines) for part in line.split("\r"))
        top = list(islice(lines, _SAMPLE_LINES))
    delimiters = own_delimiter + DELIMITERS.replace(own_delimiter, "")
    start = 1
    if declared := _DECLARED.fullmatch(top[0].rstrip(" ")):
        delimiters = declared[1]
        start = 2
        del top[0]
    delimiter, header = find_layout(request, top, start, request.options.delimiter or delimiters)

    rows = split_rows(request, chain(top, lines), delimiter, start)
    above = []  # up to the first row, which sets the number of fields
    for row in rows:
        above.append(row)
        if row.cells and (header is None or row.line == header.line):
            break
    else:
        return
    first = above[-1]
    if not header:
        if not request.numbered:
            flags = " and ".join(wanted.flag for wanted in request.wanted)
            raise SumtkError(f"{request.name}: with no header, give {flags} as numbers from 1 to {len(first.cells)}.")
        rows = chain(above, rows)
    elif any(row.width for row in above[:-1]):
        request.say(f"the table starts at line {first.line}, and what is above it is skipped.")
    hint = " If it has no row of names, add --no-header." if header and not request.count_names(first.cells) else ""
    if len(first.cells) == 1:
        hint += f" If {delimiter!r} does not separate its fields, give --delimiter."
    names = marked_names(first.cells, "\n".join(first.written))
    chosen = request.choose(names, hint)
    if not header:
        names = [f"field_{number}" for number in range(1, len(first.cells) + 1)]

    for row in _checked(request, _without_gaps(rows, len(first.cells)), first, delimiter, bool(header)):
        cells = row.cells if row.width else [""] * len(first.cells)
        wanted = [[cells[at] if at < len(cells) else MISSING for at in each] for each in chosen]
        whole = list(zip(names, chain(cells, repeat("")), strict=False)) if request.all_fields else ()
        yield f"line {row.line}", wanted, whole


def _without_gaps(rows: Iterable[Row], columns: int) -> Iterator[Row]:
    """A blank line is no row, except inside a table of one column, where that is how an empty cell is saved."""
    blank: list[Row] = []
    for row in rows:
        if row.cells:
            yield from blank
            blank.clear()
            yield row
        elif columns == 1:
            blank.append(row)


def _checked(request: Request, rows: Iterable[Row], first: Row, delimiter: str, has_header: bool) -> Iterator[Row]:
    columns = len(first.cells)
    named = first.width if has_header else columns
    empty = []
    short = []
    for row in rows:
        place = f"{request.name}, line {row.line}"
        if len(row.cells) > columns and row.width > named:
            raise SumtkError(
                f"{place}: {row.width} fields, where the table has {named}. "
                f"Put quotation marks round any field that holds {delimiter!r}, or name another --delimiter."
            )
        if delimiter == "\t" and request.options.quoting is None and _may_hide_rows(row, columns):
            raise SumtkError(
                f"{place}: a quotation mark opens a field that takes in what look like other fields or rows. "
                "Give --no-quoting if the marks are just text, or --quoting if it is one field."
            )
        if has_header and named > 1 and row.cells == first.cells:
            if not request.numbered:  # files that were joined end to end
                request.say(f"line {row.line} repeats the header, and is skipped.")
                continue
            request.say(f"line {row.line} repeats the header. Name the fields to skip it.", logging.WARNING)
        if not row.width:
            empty.append(row.line)
        elif len(row.cells) < named:
            short.append(row.line)
        yield row
    if empty:
        request.say(
            f"{len(empty):,} of the rows are empty, and keep their place. The first is at line {empty[0]}. "
            "Delete any that are only a spreadsheet's padding."
        )
    if short:
        message = f"{len(short):,} of the rows have fewer than {named} fields. The first is at line {short[0]}."
        request.say(message, logging.WARNING)


def _may_hide_rows(row: Row, columns: int) -> bool:
    """Whether there is a tab within quotes, though each line would be a whole row without them."""
    quoted_tab = any("\t" in cell for cell in row.cells)
    return quoted_tab and all(line.count("\t") == columns - 1 for line in row.written if line.strip())
