"""The files that `sumtk score` reads, checked against each other."""

import logging
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sumtk.errors import SumtkError
from sumtk.options import option
from sumtk.reading.readers import ReadOptions, read_column

log = logging.getLogger("sumtk")
STDIN = Path("-")
Flag = Literal["hyp", "ref", "source"]


@dataclass(frozen=True)
class ScoreReading(ReadOptions):
    hyp_field: str | None = option(None, "The summaries' field in a table: a name, or a number from 1.")
    ref_field: str | None = option(None, "The references' field in a table.")
    source_field: str | None = option(None, "The inputs' field in a table.")
    target_sentences: bool = option(False, "A list in the reference field is sentences, not several references.")


def shown(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


def read_references(paths: list[Path], reading: ScoreReading) -> list[list[str]]:
    columns = [_read(path, "ref", reading) for path in paths]
    if not columns[0]:
        raise SumtkError(f"{shown(paths[0])} is empty. Give a file with one reference on each line or row.")
    rows: list[list[str]] = [[] for _ in columns[0]]
    for path, column in zip(paths, columns, strict=True):
        _check_count(path, len(column), paths[0], len(rows))
        for row, value in zip(rows, column, strict=True):
            row += [value] if isinstance(value, str) else [_mark(value)] if reading.target_sentences else value
    # A blank line is how one of several files says that an example has fewer references.
    kept = [[text for text in row if text.strip()] or [""] for row in rows]
    if blank := sum(max(len(row) - len(texts), 0) for row, texts in zip(rows, kept, strict=True)):
        log.info("Left out %s blank references of examples that have others.", f"{blank:,}")
    return kept


def read_texts(path: Path, flag: Flag, reading: ScoreReading, references: Path, count: int) -> list[str]:
    texts = [value if isinstance(value, str) else _mark(value) for value in _read(path, flag, reading)]
    _check_count(path, len(texts), references, count)
    return texts


def _read(path: Path, flag: Flag, reading: ScoreReading) -> list[str | list[str]]:
    if path == STDIN and sys.stdin.isatty():
        raise SumtkError("There are no summaries to score. Name their file with --hyp, or pipe them in.")
    file = None if path == STDIN else path
    role: Literal["source", "target"] = "source" if flag == "source" else "target"
    field = getattr(reading, f"{flag}_field")
    try:
        return list(read_column(file, role, field, reading))
    except SumtkError as error:  # the reader names the flag that `preprocess` has
        raise SumtkError(str(error).replace("--target-field", f"--{flag}-field")) from error


def _mark(sentences: list[str]) -> str:
    return " ".join(f"<t> {sentence} </t>" for sentence in sentences)


def _check_count(path: Path, found: int, references: Path, count: int) -> None:
    if found != count:
        raise SumtkError(
            f"{shown(path)} has {found:,} lines or rows, but {shown(references)} has {count:,}. "
            "Every file needs one for each example, in the same order."
        )
