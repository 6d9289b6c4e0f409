"""Where a split comes from, besides files of pairs: a Python list, or texts that have no pairs."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from sumtk.core.errors import SumtkError
from sumtk.documents.lines import MAX_TEXT, STDIN, or_stdin
from sumtk.documents.pairs import InputOptions, Pair
from sumtk.documents.readers import Value, column_request, format_of, read_records


class Origin(Protocol):
    @property
    def source(self) -> Path | str:
        """The file of the sources, or what messages call a list."""

    @property
    def format(self) -> str:
        """A file's format, or "list"."""

    def pairs(self, tags: bool = False, quiet: bool = False) -> Iterator[Pair]:
        """It may be read more than once, and all but one of those times `quiet`."""


@dataclass(frozen=True)
class Listed:
    source: str
    items: list[Pair]
    format: str = "list"

    @classmethod
    def of_pairs(cls, name: str, items: Iterable[Any], target_sentences: bool) -> "Listed":
        """An item is read as a table's row is: a list in it holds the source's sentences, or several references."""
        pairs = []
        for number, item in enumerate(items, 1):
            place = f"{name}, item {number:,}"
            sides = _parts(item)
            if sides is None or len(sides) != 2:
                raise SumtkError(f"{place} is {reprlib.repr(item)}. Give each pair as (text, summary).")
            target = _value(sides[1], place)
            if not isinstance(target, str) and target_sentences:
                target = "\n".join(target)
            pairs.append(Pair(number, _value(sides[0], place), [target] if isinstance(target, str) else target))
        return cls(name, pairs)

    @classmethod
    def of_texts(cls, name: str, items: Iterable[Any]) -> "Listed":
        pairs = []
        for number, item in enumerate(items, 1):
            place = f"{name}, item {number:,}"
            if not isinstance(item, str):
                raise SumtkError(f"{place} is {reprlib.repr(item)}. With --only-source, give each text as a string.")
            pairs.append(_on_both_sides(number, _value(item, place)))
        return cls(name, pairs)

    def pairs(self, tags: bool = False, quiet: bool = False) -> Iterator[Pair]:
        return iter(self.items)


class Unpaired:
    """A file of texts without summaries: plain lines, or one field of a table."""

    def __init__(self, path: Path, options: InputOptions) -> None:
        if path != STDIN and not path.exists():
            raise SumtkError(f"{path} does not exist. With --only-source, name the file of texts in full.")
        self.source = path
        self._request = column_request(or_stdin(path), "source", options.source_field, options)
        self.format = format_of(replace(self._request, quiet=True))
        # A pipe can be read only once, and drawing a split takes two passes.
        self._piped = None if path != STDIN and (path.is_file() or path.is_dir()) else list(self._read(quiet=False))

    def _read(self, quiet: bool) -> Iterator[Pair]:
        for number, [[text]] in enumerate(read_records(replace(self._request, quiet=quiet)), 1):
            yield _on_both_sides(number, text)

    def pairs(self, tags: bool = False, quiet: bool = False) -> Iterator[Pair]:
        return self._read(quiet) if self._piped is None else iter(self._piped)


def _on_both_sides(number: int, text: Value) -> Pair:
    """So that a text can be drawn and examined as a pair is. Its source is dropped before tokenizing."""
    return Pair(number, text, [text if isinstance(text, str) else "\n".join(text)])


def _parts(item: Any) -> list[Any] | None:
    """The members of a tuple, a list, an array's row or the like. None for what has no members in order."""
    if isinstance(item, str | bytes | Mapping | set | frozenset) or not isinstance(item, Iterable):
        return None
    return list(item)


def _value(value: Any, place: str) -> Value:
    parts = _parts(value)
    texts = [value] if parts is None else parts
    for text in texts:
        if not isinstance(text, str):
            raise SumtkError(f"{place} holds {reprlib.repr(text)} where a string should be. Mend it, or leave it out.")
        try:
            text.encode()
        except UnicodeEncodeError:
            raise SumtkError(f"{place} holds half a surrogate pair. Decode it from its right encoding.") from None
    if sum(map(len, texts)) > MAX_TEXT:
        raise SumtkError(f"{place} is over the limit of {MAX_TEXT:,} characters. Shorten it.")
    return str(value) if parts is None else [str(text) for text in parts]
