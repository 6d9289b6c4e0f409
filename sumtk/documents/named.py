"""The documents that a command's arguments name: files, folders and standard input."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.core.files import require_separate
from sumtk.documents.document import Document
from sumtk.documents.folders import Documents, Outcome, cause_of, id_of, is_listed
from sumtk.documents.lines import MAX_DOCUMENT
from sumtk.documents.reading import text_document
from sumtk.documents.tables.formats import format_by_name

_LONGEST_NAME = 200
_TABLES = ("csv", "tsv", "jsonl", "json", "parquet")


class Named:
    """A path that cannot be read is logged, and keeps its place. None is standard input."""

    def __init__(self, paths: Sequence[Path | None], refuse_tables: bool = False) -> None:
        self._paths = paths
        self._found = [self._find(path, refuse_tables) for path in paths]
        self.is_one_file = len(paths) == 1 and not (paths[0] and paths[0].is_dir())

    def __len__(self) -> int:
        return sum(len(each.paths) if isinstance(each, Documents) else 1 for each in self._found)

    @staticmethod
    def _find(path: Path | None, refuse_tables: bool) -> Documents | SumtkError | OSError:
        try:
            if format_by_name(path) in _TABLES and refuse_tables:  # it refuses a spreadsheet or an archive itself
                raise SumtkError(f"{path} is a table. sumtk generate --input {path} summarizes each of its rows.")
            return Documents.at(path)
        except (SumtkError, OSError) as error:
            return error

    def require_separate(self, outputs: Sequence[Path | None]) -> None:
        found = [each for each in self._found if isinstance(each, Documents)]
        for documents in found:
            documents.require_outside(outputs)
        require_separate([*self._paths, *(path for each in found for path in each.paths.values())], outputs)

    def read(self, encoding: str) -> Iterator[Outcome]:
        """Among several paths, an id starts with its path, since the names of two files may be the same."""
        is_alone = len(self._paths) == 1
        for given, found in zip(self._paths, self._found, strict=True):
            path = given or Path("-")
            try:
                if not isinstance(found, Documents):
                    raise found
                for document, error in found.read(encoding):
                    id = document.id if is_alone else id_of(path / document.id if found.folder else path)
                    yield Outcome(replace(document, id=id), error)
            except (SumtkError, OSError) as error:
                logging.getLogger("sumtk").error("%s", cause_of(error, path))
                yield Outcome(Document(id_of(Path(path.name) if is_alone else path), "", ()), cause_of(error, path))


def documents_of(sources: Any) -> list[Outcome]:
    """What a Python caller gave: a text, a `Path` to a file or a folder, a document, or a list of those."""
    if not isinstance(sources, list | tuple):
        sources = [sources]
    found: list[Outcome] = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, str):
            _require_text(source)
            found.append(Outcome(text_document(source, f"text {number}" if len(sources) > 1 else "text")))
        elif isinstance(source, os.PathLike):
            found += Named([Path(source)], refuse_tables=True).read("utf-8")
        elif isinstance(source, Document | Outcome):
            found.append(source if isinstance(source, Outcome) else Outcome(source))
        else:
            raise TypeError(f"A source is a text or a Path, not {type(source).__name__}")
    if not found:
        raise SumtkError("There is nothing to summarize. Give a text or a Path.")
    counts = Counter(each.document.id for each in found)  # evidence finds its document by name
    for at, (document, error) in enumerate(found):
        if counts[document.id] > 1:
            found[at] = Outcome(replace(document, id=f"{document.id} ({at + 1})"), error)
    return found


def _require_text(source: str) -> None:
    if len(source) > MAX_DOCUMENT:
        raise SumtkError(f"A text is over the limit of {MAX_DOCUMENT:,} characters. Shorten it.")
    may_be_name = source.isprintable() and 0 < len(source.encode()) < _LONGEST_NAME
    if may_be_name and (is_listed(Path(source)) or Path(source).exists()):
        raise SumtkError(f"A string is taken as the text itself. For the file or folder, give Path({source!r}).")
