"""Formats whose rows name their own fields: JSON Lines, JSON and Parquet."""

import io
import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from sumtk.core.errors import SumtkError, import_extra
from sumtk.documents.tables.fields import MISSING, SAMPLE_ROWS, FieldsSoFar, Request, TableRows, plain_name

MAX_JSON = 200_000_000  # characters in a JSON file, which unlike the others is read whole
Records = Iterator[tuple[str, Any]]  # each one's place in the file, and the record


class Numeral(str):
    """A number of a JSON file, as it was written."""


def select_fields(request: Request, records: Records) -> TableRows:
    rest = _objects(request, records)
    sample = list(islice(rest, SAMPLE_ROWS))  # writers leave out null fields, so the first row may not have them all
    if not sample:
        return
    names = _names([record for _, record in sample])
    chosen = [[names[index] for index in indices] for indices in request.choose(names)]
    seen = set(map(plain_name, names))
    for place, record in chain(sample, rest):
        whole = FieldsSoFar()
        if request.all_fields:
            if not seen.issuperset(map(plain_name, record)):
                names = _names([dict.fromkeys(names), record])
                seen = set(map(plain_name, names))
            whole.extend((name, _get(record, name)) for name in names)
        yield place, [[_get(record, name) for name in each] for each in chosen], whole


def _objects(request: Request, records: Records) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, record in records:
        if not isinstance(record, dict):
            raise SumtkError(f'{request.name}, {place}: each row must be an object, as in {{"text": "..."}}.')
        yield place, record


def _names(records: list[dict[str, Any]]) -> list[str]:
    """The first record's keys, then those of the others that are not just spelt differently."""
    names = list(records[0])
    seen = set(map(plain_name, names))
    for name in dict.fromkeys(chain.from_iterable(records[1:])):
        if plain_name(name) not in seen:
            seen.add(plain_name(name))
            names.append(name)
    return names


def _get(record: dict[str, Any], name: str) -> Any:
    if name in record:
        return record[name]
    wanted = plain_name(name)
    return next((value for key, value in record.items() if plain_name(key) == wanted), MISSING)


def _parse(request: Request, text: str, line: int, cure: str) -> Any:
    try:
        # Numbers stay as they were written, and NaN is how pandas and Python write a missing value.
        return json.loads(text, strict=False, parse_float=Numeral, parse_int=Numeral, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno - 1}, column {error.colno}"
        raise SumtkError(f"{request.name}, {place}: not valid JSON ({error.msg}). {cure}") from None
    except RecursionError:
        raise SumtkError(f"{request.name}, line {line}: the JSON is nested too deeply. {cure}") from None


def _json_lines(request: Request, lines: Iterable[str]) -> Records:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield f"line {number}", _parse(request, line, number, "JSON Lines has one whole object on each line.")


def _json_document(request: Request, lines: Iterable[str]) -> Records:
    text = io.StringIO()
    for line in lines:
        if text.tell() + len(line) > MAX_JSON:
            raise SumtkError(f"{request.name} is over the limit of {MAX_JSON:,} characters. Save it as JSON Lines.")
        text.write(line + "\n")
    document = _parse(request, text.getvalue(), 1, "Mend the file there.")
    rows = _rows_inside(request, document) if isinstance(document, dict) else document
    for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
        yield f"row {number}", row


def _rows_inside(request: Request, document: dict[str, Any]) -> list[Any]:
    """The rows of `{"data": [...]}`, or the object itself as the only row."""
    lists = [value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) == 1 and (request.count_names(lists[0][0]) or not request.count_names(document)):
        return lists[0]
    holds_rows = any(request.count_names(rows[0]) for rows in lists)
    if (len(lists) > 1 and holds_rows) or not any(isinstance(value, str) for value in document.values()):
        raise SumtkError(f"{request.name} is not a list of rows. Save it as [{{...}}, {{...}}], or as JSON Lines.")
    return [document]


def read_json(request: Request, lines: Iterator[str], named_jsonl: bool) -> TableRows:
    """Either form is read under either name, since many tools write JSON Lines to a `.json` file."""
    top = []
    filled = []
    for line in lines:
        top.append(line)
        if line.strip():
            filled.append(line.strip())
        if len(filled) == 2:
            break
    read = _json_lines if _is_json_lines(filled, named_jsonl) else _json_document
    return select_fields(request, read(request, chain(top, lines)))


def _is_json_lines(start: list[str], named_jsonl: bool) -> bool:
    """`start` is the first two lines that are not blank, if there are so many."""
    if not start:
        return True
    several = len(start) > 1
    if start[0] == "{" or start[0].startswith("["):
        return named_jsonl and several and start[0].endswith("]")
    return named_jsonl or (several and start[0].endswith("}") and start[1].startswith("{"))


def read_parquet(request: Request) -> TableRows:
    arrow = import_extra("pyarrow", "parquet", f"Reading {request.name}")
    parquet = import_extra("pyarrow.parquet", "parquet", f"Reading {request.name}")
    source: Any = request.path
    if request.path is None or not request.path.is_file():  # Parquet is read from its end, which a pipe cannot give
        source = io.BytesIO(request.path.read_bytes() if request.path else sys.stdin.buffer.read())
    try:
        with parquet.ParquetFile(source) as file:
            names = file.schema_arrow.names
            chosen = [[names[index] for index in indices] for indices in request.choose(names)]
            columns = names if request.all_fields else list(chain.from_iterable(chosen))
            batches = file.iter_batches(1024, columns=columns, use_threads=False)
            for number, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                whole = list(row.items()) if request.all_fields else ()
                yield f"row {number}", [[row[name] for name in each] for each in chosen], whole
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        raise SumtkError(f"{request.name} is not a whole Parquet file ({cause}). Fetch or write it again.") from None
