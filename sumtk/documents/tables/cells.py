"""The lines of a CSV or TSV file to rows of cells."""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sumtk.core.errors import SumtkError
from sumtk.documents.lines import MAX_TEXT
from sumtk.documents.tables.fields import Request


class Row(NamedTuple):
    line: int  # where it starts
    cells: list[str]  # none for a blank line
    written: list[str]  # its lines

    @property
    def width(self) -> int:
        """The number of cells up to the last that is filled."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width


class QuotingError(SumtkError):
    pass


def split_rows(request: Request, lines: Iterable[str], delimiter: str, start: int = 1) -> Iterator[Row]:
    csv.field_size_limit(MAX_TEXT)
    rest = (line.replace("\r", " ") for line in lines)
    for line in rest:
        written = [line]
        if delimiter not in line and not line.strip():
            cells = []
        elif request.options.quoting is False:
            cells = line.split(delimiter)
        elif delimiter == "\t" and not any(map(_opens_quotation, line.split("\t"))):
            # Scripts do not quote a TSV's fields, so one may well be `"No," he said`, which CSV forbids.
            cells = [_unquoted(cell.lstrip(" ")) for cell in line.split("\t")]
        else:
            try:
                cells = next(csv.reader(_fed(written, rest), delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error as error:
                raise QuotingError(f"{request.name}, line {start}: {_problem(error)}.") from None
        yield Row(start, cells, written)
        start += len(written)


def _fed(written: list[str], rest: Iterator[str]) -> Iterator[str]:
    """A row's first line, then as many more as the parser asks for, which are added to `written`."""
    yield written[0] + "\n"
    for line in rest:
        written.append(line)
        yield line + "\n"


def _opens_quotation(cell: str) -> bool:
    return cell.lstrip(" ").startswith('"') and cell.count('"') % 2 == 1


def _unquoted(cell: str) -> str:
    if cell.startswith('"') and cell.endswith('"') and '"' not in cell[1:-1].replace('""', ""):
        return cell[1:-1].replace('""', '"')
    return cell


def _problem(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"a field is over the limit of {MAX_TEXT:,} characters. Shorten it, or close its quotation mark"
    return (
        'a quotation mark is unclosed or out of place. Close each quoted field and write " in it as "", '
        "or give --no-quoting if the marks are just text"
    )
