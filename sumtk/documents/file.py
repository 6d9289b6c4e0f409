"""What a reader is given, and the limits on what it reads."""

import gzip
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.documents.lines import MAX_DOCUMENT, name_of, read_lines

MAX_BYTES = 100_000_000  # of markup, once unpacked. Pictures in an archive do not count
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


@dataclass
class File:
    path: Path  # messages name it as the user did
    encoding: str = "utf-8"  # of text that does not state its own
    password: str | None = field(default=None, repr=False)
    warnings: list[str] = field(default_factory=list)  # a reader adds a line for what it could not read

    def read_bytes(self) -> bytes:
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        with opener(self.path, "rb") as binary:
            data: bytes = binary.read(MAX_BYTES + 1)
        self.require_size(len(data))
        return data

    def read_lines(self) -> list[str]:
        return text_lines(self.path, self.encoding)

    def require_size(self, size: int) -> None:
        if size > MAX_BYTES:
            raise SumtkError(f"{self.path} is over the limit of {MAX_BYTES // 10**6} MB unpacked. Split it.")

    @contextmanager
    def archive(self) -> Iterator[zipfile.ZipFile]:
        with self.path.open("rb") as binary:
            if binary.read(4) == _OLD_OFFICE:  # Word saves a file with a password in its old container
                cure = "Open it, and save it as .docx without a password."
                raise SumtkError(f"{self.path} is locked, or in Word's old format. {cure}")
            with zipfile.ZipFile(binary) as archive:
                yield archive

    def require_members(self, archive: zipfile.ZipFile, names: Iterable[str]) -> None:
        """A member is never read past the size that it states."""
        self.require_size(sum(archive.getinfo(name).file_size for name in names))


def text_lines(path: Path | None, encoding: str) -> list[str]:
    """All the lines of a file that is one text. None is standard input."""
    name = name_of(path)
    lines: list[str] = []
    size = 0
    for line in read_lines(path, encoding, limit=MAX_DOCUMENT):
        size += len(line) + 1
        if size > MAX_DOCUMENT + 1:
            raise SumtkError(f"{name} is over the limit of {MAX_DOCUMENT:,} characters. Split it.")
        if "\0" in line:
            raise SumtkError(f"{name} is not plain text. Save it as that, in UTF-8.")
        lines += line.split("\r")
    return lines
