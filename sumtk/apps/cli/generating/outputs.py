"""The formats that `generate` writes."""

import csv
import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Literal

from sumtk.apps.cli.generating.inputs import Item
from sumtk.core.errors import SumtkError
from sumtk.documents.tables.fields import MISSING, FieldsSoFar, plain_name
from sumtk.documents.tables.generated import Generated, header_line
from sumtk.documents.tables.records import Numeral
from sumtk.summarizing.results import Summarized

Format = Literal["text", "jsonl", "csv"]
_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".parquet", ".docx", ".pdf", ".gz", ".zip")  # no program would open them
_MOST_HELD_IN_MEMORY = 10_000_000
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@－＋＝＠]")
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?([eE][-+]?\d+)?", re.ASCII)


def format_for(output: Path | None, written: str = ".csv") -> Format:
    """What the name of the output asks for."""
    suffix = output.suffix.lower() if output else ""
    if suffix in _NOT_WRITTEN:
        raise SumtkError(f"sumtk writes no {suffix} files. Name an --output that ends in {written}, .jsonl or .txt.")
    return _BY_SUFFIX.get(suffix, "text")


@contextmanager
def writer(format: Format, file: IO[str], nbest: int, is_saved: bool) -> Iterator[Callable[[Item, Summarized], object]]:
    """A function that writes one result. `is_saved` tells a file from a stream."""
    if format == "jsonl":
        yield lambda item, result: file.write(json.dumps(_record(item, result), ensure_ascii=False) + "\n")
    elif format == "text":
        yield lambda item, result: file.write("\t".join(each.text for each in result.summaries) + "\n")
    else:
        with SpooledTemporaryFile(_MOST_HELD_IN_MEMORY, "w+", encoding="ascii") as held:
            table = _Table(file, held, nbest, is_saved)
            yield table.add
            table.finish()


def _record(item: Item, result: Summarized) -> dict[str, Any]:
    about = {"id": item.id, "error": item.error, "warnings": (item.document and item.document.warnings) or None}
    return {key: value for key, value in about.items() if value is not None} | result.record()


class _Table:
    """Rows that may yet gain a field wait in `held`, since the header must name them all."""

    def __init__(self, file: IO[str], held: IO[str], nbest: int, is_saved: bool) -> None:
        self._file = file
        self._held = held
        self._rows = csv.writer(file, lineterminator="\n")
        self._nbest = nbest
        self._is_saved = is_saved
        self._names: list[str] = []
        self._started = False

    def add(self, item: Item, result: Summarized) -> None:
        self._names = [name for name, _ in item.fields]
        cells = [_cell(value) for _, value in item.fields]
        summaries = [each.text for each in result.summaries]
        if isinstance(item.fields, FieldsSoFar):
            self._held.write(json.dumps([cells, summaries]) + "\n")
        else:
            self._write(cells, summaries)

    def finish(self) -> None:
        self._held.seek(0)
        for line in self._held:
            self._write(*json.loads(line))

    def _write(self, cells: Sequence[str], summaries: Sequence[str]) -> None:
        if not self._started:
            self._started = True
            if self._is_saved:
                self._file.write("\ufeff")  # without this mark, Excel takes UTF-8 for a local code page
            names = [name if isinstance(name, Generated) else as_text(_cell(name)) for name in self._names]
            self._file.write(header_line([*names, *map(Generated, self._summary_names(self._names))]) + "\n")
        self._write_row([*_filled(cells, len(self._names)), *_filled(summaries, self._nbest)])

    def _summary_names(self, names: Sequence[str]) -> list[str]:
        ours = ["summary", *(f"summary_{rank}" for rank in range(2, self._nbest + 1))]
        while not set(map(plain_name, names)).isdisjoint(ours):
            ours = [f"generated_{name}" for name in ours]
        if ours[0] != "summary":
            logging.getLogger("sumtk").info("The input has a column of summaries, so the new one is '%s'.", ours[0])
        return ours

    def _write_row(self, values: Sequence[Any]) -> None:
        self._rows.writerow(as_text(_cell(value)) for value in values)


def _filled(cells: Sequence[str], count: int) -> list[str]:
    return [*cells, *[""] * (count - len(cells))]


def _cell(value: Any) -> str:
    if value is None or value is MISSING:
        return ""
    text = _as_json(value) if isinstance(value, list | dict | bool) else str(value)
    return text.replace("\r\n", "\n").replace("\r", "\n")  # the writer would not quote a cell for a CR


def _as_json(value: Any) -> str:
    """As `json.dumps`, with numbers spelt as the input had them."""
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(key)}: {_as_json(each)}" for key, each in value.items()) + "}"
    return value if isinstance(value, Numeral) else json.dumps(value, ensure_ascii=False, default=str)


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    return "'" + cell if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell
