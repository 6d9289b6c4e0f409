"""The files of LCSTS. They only look like XML: their text is not escaped."""

import re
from collections.abc import Iterable

from sumtk.core.errors import SumtkError
from sumtk.documents.tables.fields import Request, TableRows, is_number
from sumtk.documents.tables.records import Records, select_fields

START = re.compile(r"\s*<doc id=[^>]*>")
_FIELDS = ("human_label", "summary", "short_text")
_MOST_LINES = 1000  # of one document
_STANDARD_RATING = 3


def read_lcsts(request: Request, lines: Iterable[str]) -> TableRows:
    return select_fields(request, _rated(request, _documents(request, lines)))


def _broken(request: Request, line: int) -> SumtkError:
    return SumtkError(f"{request.name}, line {line}: not a whole <doc> ... </doc>, or not just one. Mend it.")


def _documents(request: Request, lines: Iterable[str]) -> Records:
    document: list[str] = []
    start = 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line:
            continue
        if not document:
            start = number
            if not START.match(line):
                raise _broken(request, start)
        elif START.match(line) or len(document) > _MOST_LINES:
            raise _broken(request, start)
        document.append(line)
        if line.endswith("</doc>"):
            yield f"line {start}", _fields(request, " ".join(document), start)
            document = []
    if document:
        raise _broken(request, start)


def _fields(request: Request, document: str, line: int) -> dict[str, str]:
    """In the document's order, which gives them their numbers."""
    record = {}
    for name in sorted(_FIELDS, key=lambda name: document.find(f"<{name}>")):
        _, opened, rest = document.partition(f"<{name}>")
        text, closed, after = rest.partition(f"</{name}>")
        if opened and (not closed or f"<{name}>" in after):
            raise _broken(request, line)
        if opened:
            record[name] = text.strip()
    return record


def _rated(request: Request, documents: Records) -> Records:
    least = request.options.min_rating
    low = 0
    for place, record in documents:
        rating = record.get("human_label", "")  # Part I has none
        if least and rating and not is_number(rating):
            raise SumtkError(f"{request.name}, {place}: the rating is not a whole number. Mend it.")
        if is_number(rating) and int(rating) < (least or _STANDARD_RATING):
            low += 1
            if least:
                continue
        yield place, record
    if least:
        request.say(f"{low:,} pairs rated below {least} are dropped.")
    elif low:
        request.say(f"{low:,} pairs are rated below 3. The standard sets leave them out (--min-rating 3).")
