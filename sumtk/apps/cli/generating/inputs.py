"""What `generate` reads: lines, a table's rows, or documents."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from sumtk.core.checksums import checksum
from sumtk.core.errors import SumtkError
from sumtk.core.files import is_stream, require_separate
from sumtk.core.options import build, flag, option
from sumtk.core.registry import import_user_dir
from sumtk.documents.chunks import chunks_at
from sumtk.documents.document import Document
from sumtk.documents.folders import Documents, id_of, list_folder, note_skipped
from sumtk.documents.lines import name_of
from sumtk.documents.options import ReadOptions
from sumtk.documents.readers import Value, column_request, count_lines, read_rows
from sumtk.documents.reading import suffix_of
from sumtk.documents.stories import is_story
from sumtk.documents.tables.fields import SAMPLE_ROWS, Fields
from sumtk.documents.tables.formats import format_by_name, stated_format
from sumtk.documents.tag_files import side_files
from sumtk.text.sentences import has_final_stop

log = logging.getLogger("sumtk")
_WIDEST_WRAPPING = 130
_FOR_TABLES = ("source_field", "input_format", "delimiter", "header", "quoting", "min_rating")


@dataclass(frozen=True)
class SourceReading(ReadOptions):
    source_field: str | None = option(None, "The input's field in a table: a name, or a number from 1.")
    whole_file: bool = option(False, "Read a text file, or stdin, as one document instead of one text a line.")


class Item(NamedTuple):
    text: Value
    fields: Fields  # the input's columns, if they were asked for
    id: str | None = None  # of a document
    error: str | None = None  # why it could not be read
    document: Document | None = None  # `text` is its prose


class Inputs:
    def __init__(self, path: Path | None, given: Mapping[str, Any]) -> None:
        """A `path` of None is standard input. `given` has the flags that the user typed."""
        self.path = path
        self.reading = build(SourceReading, given)
        self.files: list[Path | None] = [path]  # all that will be read
        self.documents: Documents | None = None
        self._request = column_request(path, "source", self.reading.source_field, self.reading)
        if given.get("user_dir"):  # it may add readers
            import_user_dir(given["user_dir"])
        if path and path.is_dir() and format_by_name(path) == "story":
            self._open_stories(path)
        elif path and (chunks := chunks_at(path)):
            self.files = list(chunks)
        elif self.reading.whole_file or stated_format(path, self.reading) == "documents":
            self.documents = Documents.at(path)
            self.files = list(self.documents.paths.values())
        elif _is_markdown(path):
            log.info("%s is read as one text on each line. --whole-file reads it as one document.", path)
        if self.documents and (unused := [name for name in _FOR_TABLES if name in given]):
            raise SumtkError(f"{flag(unused[0])} has no effect on documents, which are read whole. Leave it out.")

    def _open_stories(self, folder: Path) -> None:
        stories = sorted(filter(is_story, folder.iterdir()))
        self.files = list(stories)
        documents, others = list_folder(folder)
        names = {id_of(Path(story.name)) for story in stories}
        note_skipped(folder, sorted({*documents, *others} - names), "the folder's .story files")

    def require_separate(self, outputs: Sequence[Path | None]) -> None:
        if self.documents:
            self.documents.require_outside(outputs)
        require_separate(self.files, outputs)

    def count(self) -> int | None:
        """For the progress bar: how many inputs there are, if that is cheap to find out."""
        if self.path and self.path.is_dir() and format_by_name(self.path) != "chunks":
            return len(self.files)
        return 1 if self.documents else count_lines(self._request)

    def items(self, with_fields: bool) -> Iterator[Item]:
        if self.documents:
            return (_item(*outcome) for outcome in self.documents.read(self.reading.encoding))
        rows = read_rows(replace(self._request, all_fields=with_fields))
        items = (Item(record[0][0], fields) for record, fields in rows)
        is_settled = stated_format(self.path, self.reading) or _is_markdown(self.path)
        return items if is_settled else self._noting_wrapping(items)

    def _noting_wrapping(self, items: Iterator[Item]) -> Iterator[Item]:
        top = []
        for item in islice(items, SAMPLE_ROWS):
            top.append(item.text.strip() if isinstance(item.text, str) else "")
            yield item
        if _seems_wrapped(top):
            problem = "seems to be one wrapped text, but each line is summarized by itself"
            log.warning("%s %s. --whole-file reads it as one document.", name_of(self.path), problem)
        yield from items

    def describe(self) -> Any:
        """For `--resume`. A pipe can be read only once, so its texts are compared batch by batch instead."""
        tags = side_files(self.path).values() if self.path else ()
        return [
            list(self.documents.paths if self.documents else ()),
            [_checksum_or_none(path) for path in (*self.files, *tags)],
        ]


def _checksum_or_none(path: Path | None) -> str | None:
    try:
        return None if path is None or is_stream(path) else checksum(path)
    except OSError:  # reading it will tell the cause
        return None


def _item(document: Document, error: str | None) -> Item:
    return Item(document.prose().text, [("id", document.id)], document.id, error, document)


def _is_markdown(path: Path | None) -> bool:
    return path is not None and suffix_of(path) in (".md", ".markdown")


def _seems_wrapped(lines: Sequence[str]) -> bool:
    """Whether these first lines of a file are more likely one wrapped text than a text each."""
    pairs = [(line, following) for line, following in pairwise(lines) if line and following]
    running_on = [line for line, following in pairs if following[0].islower() and not has_final_stop(line)]
    is_cased = any(line[:1].isupper() for line in lines)
    return is_cased and 3 * len(running_on) > len(pairs) and max(map(len, lines)) <= _WIDEST_WRAPPING
