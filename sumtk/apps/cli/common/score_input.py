"""The files that `sumtk score` and `sumtk tune` read, checked against each other."""

import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sumtk.core.errors import SumtkError
from sumtk.core.options import option
from sumtk.documents.lines import STDIN, or_stdin
from sumtk.documents.options import ReadOptions
from sumtk.documents.readers import Value, format_of, read_records
from sumtk.documents.tables.fields import Request, Role, Wanted
from sumtk.documents.tables.formats import options_among

log = logging.getLogger("sumtk")


@dataclass(frozen=True)
class ReferenceReading(ReadOptions):
    ref_field: tuple[str, ...] = option((), "The references' field in a table. Repeat it for several per example.")
    source_field: str | None = option(None, "The inputs' field in a table: a name, or a number from 1.")
    target_sentences: bool = option(False, "A list in the reference field is sentences, not several references.")


@dataclass(frozen=True)
class ScoreReading(ReferenceReading):
    hyp_field: str | None = option(None, "The summaries' field in a table.")


def shown(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


@dataclass(frozen=True)
class AlignedFiles:
    """All the inputs of one command, which have a line or row for each example."""

    paths: Sequence[Path]
    reading: ReferenceReading

    def __post_init__(self) -> None:
        if self.paths.count(STDIN) > 1:
            raise SumtkError("Only one input can come from stdin. Name a file for the others.")

    def references(self, paths: Sequence[Path]) -> list[list[str]]:
        fields = self.reading.ref_field
        if len(fields) > 1:  # --ref a.csv --ref-field x --ref a.csv --ref-field y
            paths = list(dict.fromkeys(paths))
        wanted = Wanted("target", "--ref-field", fields, several=True, judges=True)
        columns = [self._read(path, wanted, shares_fields=len(paths) > 1) for path in paths]
        if not columns[0]:
            raise SumtkError(f"{shown(paths[0])} is empty. Give a file with one reference on each line or row.")
        align([Column(path, column) for path, column in zip(paths, columns, strict=True)])
        rows: list[list[str]] = [[] for _ in columns[0]]
        for column in columns:
            for row, values in zip(rows, column, strict=True):
                for value in values:
                    is_several = isinstance(value, list) and not self.reading.target_sentences
                    row += value if is_several else [as_one_text(value)]
        # A blank line is how one of several files says that an example has fewer references.
        kept = [[text for text in row if text.strip()] or [""] for row in rows]
        if blank := sum(max(len(row) - len(texts), 0) for row, texts in zip(rows, kept, strict=True)):
            log.info("Left out %s blank references of examples that have others.", f"{blank:,}")
        return kept

    def values(self, path: Path, role: Role, flag: str, field: str | None) -> list[Value]:
        wanted = Wanted(role, flag, () if field is None else (field,), generated=flag == "--hyp-field")
        return [values[0] for values in self._read(path, wanted)]

    def texts(self, path: Path, role: Role, flag: str, field: str | None) -> list[str]:
        return [as_one_text(value) for value in self.values(path, role, flag, field)]

    def shares_table(self, path: Path, others: Sequence[Path]) -> bool:
        """Whether `path` is a table, and one of `others` under any name."""
        is_among = path.is_file() and any(other.is_file() and path.samefile(other) for other in others)
        return is_among and format_of(self._request(path, Wanted("target", "--hyp-field"))) != "lines"

    def _request(self, path: Path, wanted: Wanted, shares_fields: bool = False) -> Request:
        options = options_among(or_stdin(path), [or_stdin(each) for each in self.paths], self.reading)
        return Request(or_stdin(path), (wanted,), options, shares_fields=shares_fields)

    def _read(self, path: Path, wanted: Wanted, shares_fields: bool = False) -> list[list[Value]]:
        if path == STDIN and sys.stdin.isatty():
            raise SumtkError("There are no texts on stdin. Pipe them in, or name their file (summaries with --hyp).")
        return [record[0] for record in read_records(self._request(path, wanted, shares_fields), beside_others=True)]


def as_one_text(value: Value) -> str:
    return value if isinstance(value, str) else " ".join(f"<t> {sentence} </t>" for sentence in value)


class Column(NamedTuple):
    """What one file gives for each example."""

    path: Path
    entries: list[Any]  # texts, or lists of them
    has_gaps: bool = False  # whether a blank entry in the middle may be no example. An empty summary is always one


def align(columns: Sequence[Column]) -> None:
    """Take out the blank lines and rows that are all that makes a file longer than the shortest, or else refuse."""
    shortest = min(columns, key=lambda column: len(column.entries)).entries
    count = len(shortest)
    for path, entries, has_gaps in columns:
        extra = len(entries) - count
        if not (extra and count):
            continue
        filled = list(filter(_is_filled, entries))
        if not any(map(_is_filled, entries[count:])):
            del entries[count:]
        elif has_gaps and len(filled) == count and all(map(_is_filled, shortest)):
            entries[:] = filled
        else:
            continue
        log.info("%s: left out %s blank lines or rows, which the other files lack.", shown(path), f"{extra:,}")
    first, *others = columns
    for other in others:
        if len(other.entries) != len(first.entries):
            raise SumtkError(
                f"{shown(other.path)} has {len(other.entries):,} lines or rows, but {shown(first.path)} has "
                f"{len(first.entries):,}. Every file needs one for each example, in the same order."
            )


def drop_padding(columns: Sequence[Column]) -> list[int]:
    """Take out what is blank in every file, and so is no example. Gives the numbers of the others, from 1."""
    rows = list(zip(*(column.entries for column in columns), strict=True))
    numbers = [number for number, row in enumerate(rows, start=1) if _is_filled(row)]
    if len(numbers) < len(rows):
        log.info("Left out %s lines or rows that are blank in every file.", f"{len(rows) - len(numbers):,}")
        for column in columns:
            column.entries[:] = [column.entries[number - 1] for number in numbers]
    return numbers


def _is_filled(entry: Any) -> bool:
    return bool(entry.strip()) if isinstance(entry, str) else any(map(_is_filled, entry))
