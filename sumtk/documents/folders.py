"""Files that are each one text: those of a folder and its subfolders, or one by itself."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sumtk.core.errors import OptionError, SumtkError
from sumtk.core.files import is_stream
from sumtk.documents.document import Document
from sumtk.documents.reading import IMAGES, PLAIN, is_document, read_document, refusal, suffix_of

log = logging.getLogger("sumtk")


class Outcome(NamedTuple):
    document: Document  # empty if there is an error
    error: str | None = None


@dataclass(frozen=True)
class Documents:
    paths: Mapping[str, Path | None]  # by their ids, in order. None is standard input
    folder: Path | None = None

    @classmethod
    def at(cls, path: Path | None, quiet: bool = False) -> "Documents":
        """The file, whatever its name, or the documents in the folder."""
        if path is None or not path.is_dir():
            return cls({id_of(Path(path.name)) if path else "stdin": path})
        documents, others = list_folder(path)
        # Pictures are in most folders, and are seldom meant to be read. So they get a word, but are no failure.
        pictures = [id for id, each in documents.items() if suffix_of(each) in IMAGES and refusal(each)]
        for id in pictures:
            picture = documents.pop(id)
            if not quiet:
                log.warning("%s", refusal(picture))
        if not documents:
            formats = "PDF, Word, HTML, EPUB, e-mail, subtitle, .txt, .md or .story"
            raise SumtkError(f"{path} holds no {formats} files. Name a file, or a prefix such as {path}/train.")
        if not quiet:
            note_skipped(path, others, "documents that are not hidden")
        return cls(documents, path)

    def require_outside(self, outputs: Sequence[Path | None]) -> None:
        for output in filter(None, outputs):
            is_inside = self.folder and Path(os.path.realpath(output)).is_relative_to(self.folder.resolve())
            if is_inside and is_listed(output):
                raise SumtkError(
                    f"{output} lies inside the input folder, where it would be read as a document. Write elsewhere."
                )

    def read(self, encoding: str, quiet: bool = False) -> Iterator[Outcome]:
        """In a folder, a file that cannot be read is logged and keeps its place."""
        for id, path in self.paths.items():
            try:
                if self.folder and path and is_stream(path) and not path.is_dir():  # a pipe could wait for ever
                    raise SumtkError(f"{path} is not an ordinary file.")
                document = read_document(path, id, encoding)
            except (SumtkError, OSError) as error:
                if not self.folder:
                    raise
                cause = cause_of(error, path)
                if isinstance(error, OptionError) and error.flag == "--encoding":
                    cause = f"{error.problem} Save it as UTF-8. --encoding would apply to every file of the folder."
                if not quiet:
                    log.error("%s", cause)
                yield Outcome(Document(id, "", ()), cause.encode("utf-8", "backslashreplace").decode())
                continue
            for warning in () if quiet else document.warnings:
                log.warning("%s: %s", path, warning)
            yield Outcome(document)


def cause_of(error: Exception, path: Path | None) -> str:
    return f"{path}: {error.strerror}." if isinstance(error, OSError) else str(error)


def id_of(path: Path) -> str:
    """A name need not be UTF-8, but the output must be."""
    return os.fsencode(path.as_posix()).decode("utf-8", "backslashreplace")


def is_listed(path: Path) -> bool:
    """Whether a file of this name counts as a document in a folder."""
    return (suffix_of(path) in PLAIN or is_document(path)) and not _is_hidden(path)


def _is_hidden(path: Path) -> bool:
    """Word marks an open file with one named ~$..., and a browser saves a page's parts in NAME_files."""
    is_parts = path.name.endswith("_files") and any(
        path.with_name(path.name.removesuffix("_files") + suffix).exists() for suffix in (".html", ".htm")
    )
    return path.name.startswith((".", "~$")) or path.name == "__MACOSX" or is_parts


def list_folder(folder: Path) -> tuple[dict[str, Path], list[str]]:
    """The documents by their ids, and the names of the rest. A subfolder that cannot be listed is among the first."""
    documents = {}
    others = []
    waiting = list(folder.iterdir())
    while waiting:
        path = waiting.pop()
        name = id_of(path.relative_to(folder))
        try:
            if _is_hidden(path):
                others.append(name)
            elif path.is_dir() and not path.is_symlink():
                waiting += list(path.iterdir())
            elif is_listed(path) and not path.is_dir():
                documents[name] = path
            else:
                others.append(name)
        except OSError:  # reading it will tell the cause, in its place
            documents[name] = path
    return dict(sorted(documents.items())), sorted(others)


def note_skipped(folder: Path, names: Sequence[str], kept: str) -> None:
    if names:
        log.warning("%s: skipped %d other file(s), first %s. Only %s are read.", folder, len(names), names[0], kept)
