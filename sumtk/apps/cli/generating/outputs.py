"""The formats that `generate` writes."""

import csv
import json
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any, Literal

from sumtk.apps.cli.generating.inputs import Item
from sumtk.documents.fields import MISSING, plain_name
from sumtk.documents.records import Numeral
from sumtk.summarizing.results import Summarized

Format = Literal["text", "jsonl", "csv"]
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@－＋＝＠]")
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?([eE][-+]?\d+)?", re.ASCII)


def check_format(format: Format, output: Path | None) -> None:
    """The output's name does not decide the format, which a user may expect."""
    if format == "text" and output and (named := output.suffix.lower()[1:]) in ("csv", "jsonl"):
        logging.getLogger("sumtk").warning("%s gets plain lines. Add --format %s for that format.", output, named)


def writer(format: Format, file: IO[str], nbest: int, is_saved: bool) -> Callable[[Item, Summarized], object]:
    """A function that writes one result. `is_saved` tells a file from a stream."""
    if format == "csv":
        return _Table(file, nbest, is_saved).write
    if format == "jsonl":
        return lambda item, result: file.write(json.dumps(_record(item, result), ensure_ascii=False) + "\n")
    return lambda item, result: file.write("\t".join(each.text for each in result.summaries) + "\n")


def _record(item: Item, result: Summarized) -> dict[str, Any]:
    about = {"id": item.id, "error": item.error}
    return {key: value for key, value in about.items() if value is not None} | result.record()


class _Table:
    def __init__(self, file: IO[str], nbest: int, is_saved: bool) -> None:
        self._file = file
        self._rows = csv.writer(file, lineterminator="\n")
        self._nbest = nbest
        self._is_saved = is_saved
        self._started = False

    def write(self, item: Item, result: Summarized) -> None:
        if not self._started:
            self._started = True
            if self._is_saved:
                self._file.write("\ufeff")  # without this mark, Excel takes UTF-8 for a local code page
            names = [name for name, _ in item.fields]
            self._write_row([*names, *self._summary_names(names)])
        summaries = [each.text for each in result.summaries]
        self._write_row([*(value for _, value in item.fields), *summaries, *[""] * (self._nbest - len(summaries))])

    def _summary_names(self, names: Sequence[str]) -> list[str]:
        ours = ["summary", *(f"summary_{rank}" for rank in range(2, self._nbest + 1))]
        while not set(map(plain_name, names)).isdisjoint(ours):
            ours = [f"generated_{name}" for name in ours]
        if ours[0] != "summary":
            logging.getLogger("sumtk").info("The input has a column of summaries, so the new one is '%s'.", ours[0])
        return ours

    def _write_row(self, values: Sequence[Any]) -> None:
        self._rows.writerow(_as_text(_cell(value)) for value in values)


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


def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    return "'" + cell if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell
