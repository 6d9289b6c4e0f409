"""What `generate` reads: lines, a table's rows, or documents."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from sumtk.core.checksums import checksum
from sumtk.core.errors import OptionError, SumtkError
from sumtk.core.files import is_stream, require_separate
from sumtk.core.options import build, flag, option
from sumtk.documents.fields import SAMPLE_ROWS, Fields
from sumtk.documents.folders import id_of, is_document, is_markdown, list_documents, read_document, seems_wrapped
from sumtk.documents.formats import stated_format
from sumtk.documents.lines import name_of
from sumtk.documents.options import ReadOptions
from sumtk.documents.readers import Value, column_request, count_lines, read_rows
from sumtk.documents.stories import is_story
from sumtk.documents.tag_files import side_files

log = logging.getLogger("sumtk")
_FOR_TABLES = ("source_field", "input_format", "delimiter", "header", "quoting", "min_rating")


@dataclass(frozen=True)
class SourceReading(ReadOptions):
    source_field: str | None = option(None, "The input's field in a table: a name, or a number from 1.")
    whole_file: bool = option(False, "Read the file, or stdin, as one document instead of one text a line.")


class Item(NamedTuple):
    text: Value
    fields: Fields  # the input's columns, if they were asked for
    id: str | None = None  # of a document
    error: str | None = None  # why it could not be read


class Inputs:
    def __init__(self, path: Path | None, given: Mapping[str, Any]) -> None:
        """A `path` of None is standard input. `given` has the flags that the user typed."""
        self.path = path
        self.reading = build(SourceReading, given)
        self.files: list[Path | None] = [path]  # all that will be read
        self.documents: Mapping[str, Path | None] | None = None  # by their ids
        self._request = column_request(path, "source", self.reading.source_field, self.reading)
        if path and path.is_dir():
            self._open_folder(path)
        elif self.reading.whole_file:
            self.documents = {id_of(Path(path.name)) if path else "stdin": path}
        elif is_markdown(path):
            log.info("%s is read as one text on each line. --whole-file reads it as one document.", path)
        if self.documents and (unused := [name for name in _FOR_TABLES if name in given]):
            raise SumtkError(f"{flag(unused[0])} has no effect on documents, which are read whole. Leave it out.")

    def _open_folder(self, folder: Path) -> None:
        documents, others = list_documents(folder)
        if stories := sorted(filter(is_story, folder.iterdir())):
            self.files = list(stories)
            names = {id_of(Path(story.name)) for story in stories}
            _note_skipped(folder, sorted({*documents, *others} - names), "the folder's .story files")
        elif documents:
            self.files = list(documents.values())
            self.documents = documents
            _note_skipped(folder, others, ".txt, .text, .md and .markdown files that are not hidden")
        else:
            raise SumtkError(
                f"{folder} holds no .txt, .md or .story files. Save the documents as text, or name a file."
            )

    def require_separate(self, outputs: Sequence[Path | None]) -> None:
        if self.documents and self.path and self.path.is_dir():
            for output in filter(None, outputs):
                if is_document(output) and Path(os.path.realpath(output)).is_relative_to(self.path.resolve()):
                    raise SumtkError(
                        f"{output} lies inside the input folder, where it would be read as a document. Write elsewhere."
                    )
        require_separate(self.files, outputs)

    def count(self) -> int | None:
        """For the progress bar: how many inputs there are, if that is cheap to find out."""
        if self.path and self.path.is_dir():
            return len(self.files)
        return 1 if self.documents else count_lines(self._request)

    def items(self, with_fields: bool) -> Iterator[Item]:
        if self.documents:
            return (self._document(id, path) for id, path in self.documents.items())
        rows = read_rows(replace(self._request, all_fields=with_fields))
        items = (Item(record[0][0], fields) for record, fields in rows)
        is_settled = stated_format(self.path, self.reading) or is_markdown(self.path)
        return items if is_settled else self._noting_wrapping(items)

    def _noting_wrapping(self, items: Iterator[Item]) -> Iterator[Item]:
        top = []
        for item in islice(items, SAMPLE_ROWS):
            top.append(item.text.strip() if isinstance(item.text, str) else "")
            yield item
        if seems_wrapped(top):
            problem = "seems to be one wrapped text, but each line is summarized by itself"
            log.warning("%s %s. --whole-file reads it as one document.", name_of(self.path), problem)
        yield from items

    def _document(self, id: str, path: Path | None) -> Item:
        try:
            if path and path != self.path and is_stream(path) and not path.is_dir():  # a pipe could wait for ever
                raise SumtkError(f"{path} is not an ordinary file.")
            return Item(read_document(path, self.reading.encoding), [("id", id)], id)
        except (SumtkError, OSError) as error:
            if path == self.path:
                raise
            cause = f"{path}: {error.strerror}." if isinstance(error, OSError) else str(error)
            if isinstance(error, OptionError) and error.flag == "--encoding":
                cause = f"{error.problem} Save it as UTF-8. --encoding would apply to every file of the folder."
            log.error("%s", cause)
            return Item("", [("id", id)], id, cause.encode("utf-8", "backslashreplace").decode())

    def describe(self) -> Any:
        """For `--resume`. A pipe can be read only once, so its texts are compared batch by batch instead."""
        tags = side_files(self.path).values() if self.path else ()
        return [list(self.documents or ()), [_checksum_or_none(path) for path in (*self.files, *tags)]]


def _checksum_or_none(path: Path | None) -> str | None:
    try:
        return None if path is None or is_stream(path) else checksum(path)
    except OSError:  # reading it will tell the cause
        return None


def _note_skipped(folder: Path, names: Sequence[str], kept: str) -> None:
    if names:
        log.warning("%s: skipped %d other file(s), first %s. Only %s are read.", folder, len(names), names[0], kept)
