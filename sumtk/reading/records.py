"""Formats whose rows name their own fields: JSON Lines, JSON, Parquet, LCSTS and `.story` files."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from sumtk.errors import SumtkError, import_extra
from sumtk.reading.fields import MISSING, Request, TableRows, plain_name
from sumtk.reading.lines import MAX_ROW, read_lines

MAX_JSON = 200_000_000  # characters in a JSON file, which unlike the others is read whole
_SAMPLE_ROWS = 30
LCSTS_START = re.compile(r"\s*<doc id=[^>]*>")
_LCSTS_FIELD = re.compile(r"<(human_label|summary|short_text)>(.*?)</\1>", re.DOTALL)


def _select(request: Request, records: Iterable[tuple[str, Any]]) -> TableRows:
    def checked() -> Iterator[tuple[str, dict[str, Any]]]:
        for place, record in records:
            if not isinstance(record, dict):
                raise SumtkError(f'{request.path}, {place}: each row must be an object, as in {{"text": "..."}}.')
            yield place, record

    rest = checked()
    sample = list(islice(rest, _SAMPLE_ROWS))  # writers leave out null fields, so the first row may not have them all
    if not sample:
        return
    names = list(sample[0][1])
    for name in chain.from_iterable(record for _, record in sample):
        if plain_name(name) not in map(plain_name, names):
            names.append(name)
    chosen = [names[index] for index in request.choose(names)]
    for place, record in chain(sample, rest):
        if not all(name in record for name in chosen):
            respelt = {plain_name(name): value for name, value in record.items()}
            record = {name: record.get(name, respelt.get(plain_name(name), MISSING)) for name in chosen}
        yield place, [record[name] for name in chosen]


def _parse(request: Request, text: str, line: int, cure: str) -> Any:
    try:
        # Numbers stay as they were written, and NaN is how pandas and Python write a missing value.
        return json.loads(text, strict=False, parse_float=str, parse_int=str, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno - 1}, column {error.colno}"
        raise SumtkError(f"{request.path}, {place}: not valid JSON ({error.msg}). {cure}") from None
    except RecursionError:
        raise SumtkError(f"{request.path}, line {line}: the JSON is nested too deeply. {cure}") from None


def _json_lines(request: Request) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(read_lines(request.path, request.encoding, limit=MAX_ROW), 1):
        if line.strip():
            yield f"line {number}", _parse(request, line, number, "JSON Lines has one whole object on each line.")


def _json_document(request: Request) -> Iterator[tuple[str, Any]]:
    lines, size = [], 0
    for line in read_lines(request.path, request.encoding, limit=MAX_JSON):
        lines.append(line)
        if (size := size + len(line)) > MAX_JSON:
            raise SumtkError(f"{request.path} is over the limit of {MAX_JSON:,} characters. Save it as JSON Lines.")
    rows = _parse(request, "\n".join(lines), 1, "Mend the file there.")
    if isinstance(rows, dict):
        lists = [value for value in rows.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        if len(lists) == 1 and (request.is_header(list(lists[0][0])) or not request.is_header(list(rows))):
            rows = lists[0]  # {"data": [...]}
        elif not any(isinstance(value, str) for value in rows.values()):
            raise SumtkError(f"{request.path} is not a list of rows. Save it as [{{...}}, {{...}}], or as JSON Lines.")
    for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
        yield f"row {number}", row


def read_json(request: Request, lines: bool) -> TableRows:
    """Either form is read under either name, since many tools write JSON Lines to a `.json` file."""
    filled = (line.strip() for line in read_lines(request.path, request.encoding, limit=MAX_ROW if lines else MAX_JSON))
    start = list(islice(filter(None, filled), 2))
    if start and (start[0] == "{" or start[0].startswith("[")):
        lines = lines and len(start) > 1 and start[0].endswith("]")
    else:
        lines = lines or not start or (len(start) > 1 and start[0].endswith("}") and start[1].startswith("{"))
    return _select(request, _json_lines(request) if lines else _json_document(request))


def read_parquet(request: Request) -> TableRows:
    arrow, parquet = (
        import_extra(name, "parquet", f"Reading {request.path}") for name in ("pyarrow", "pyarrow.parquet")
    )
    try:
        with parquet.ParquetFile(request.path) as file:
            names = file.schema_arrow.names
            chosen = [names[index] for index in request.choose(names)]
            batches = file.iter_batches(1024, columns=chosen, use_threads=False)
            for number, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                yield f"row {number}", [row[name] for name in chosen]
    except arrow.ArrowException as error:
        raise SumtkError(f"{request.path} is not a whole Parquet file ({error}). Fetch or write it again.") from None


def _lcsts_documents(request: Request) -> Iterator[tuple[str, dict[str, str]]]:
    """The format only looks like XML: its text is not escaped."""
    lines: list[str] = []
    start = 0
    for number, line in enumerate(read_lines(request.path, request.encoding), 1):
        if not line.strip():
            continue
        if bool(LCSTS_START.match(line)) == bool(lines) or len(lines) > 1000:
            break
        start = start if lines else number
        lines.append(line.strip())
        if lines[-1].endswith("</doc>"):
            record = {name: text.strip().replace("\n", " ") for name, text in _LCSTS_FIELD.findall("\n".join(lines))}
            yield f"line {start}", record
            lines = []
    else:
        if not lines:
            return
    raise SumtkError(f"{request.path}, line {start if lines else number}: not a whole <doc> ... </doc>. Mend it.")


def read_lcsts(request: Request) -> TableRows:
    def rated() -> Iterator[tuple[str, dict[str, str]]]:
        low = 0
        for place, record in _lcsts_documents(request):
            rating = record.get("human_label", "")  # Part I has none
            below = rating.isdecimal() and int(rating) < (request.min_rating or 3)
            low += below
            if not (below and request.min_rating):
                yield place, record
        if request.min_rating:
            request.say(f"{low:,} pairs rated below {request.min_rating} are dropped.")
        elif low:
            request.say(f"{low:,} pairs are rated below 3. The standard sets leave them out (--min-rating 3).")

    return _select(request, rated())


def _stories(request: Request) -> Iterator[tuple[str, dict[str, str]]]:
    paths = sorted(path for path in request.path.glob("*.story") if not path.name.startswith("._"))  # macOS's shadows
    if not paths:
        raise SumtkError(
            f"{request.path} holds no .story files. Name a table, or a prefix such as {request.path}/train."
        )
    for path in paths:
        parts: list[list[str]] = [[]]
        for line in filter(None, map(str.strip, read_lines(path, request.encoding))):
            if line == "@highlight":
                parts.append([])
            else:
                parts[-1].append(line)
        yield path.name, {"article": "\n".join(parts[0]), "highlights": "\n".join(map(" ".join, parts[1:]))}


def read_stories(request: Request) -> TableRows:
    return _select(request, _stories(request))
