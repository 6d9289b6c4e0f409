"""Bytes to lines: the one place where text files are opened."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sumtk.errors import SumtkError

MAX_TEXT = 1_000_000  # characters in a line of a plain file, or in a field of a table
MAX_ROW = 10_000_000  # characters in a line of a table
CR_ALONE = "ends its lines with CR alone. Save it with LF or CRLF line ends."
_UNDECODED = re.compile("[\udc80-\udcff]")


def name_of(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


@contextmanager
def _opened(path: Path | None, encoding: str) -> Iterator[io.TextIOWrapper]:
    try:
        "".encode(encoding)
    except LookupError:
        raise SumtkError(f"--encoding {encoding} is not known. Try utf-8, utf-16, cp1252 or gb18030.") from None
    opener: Any = gzip.open if path and path.suffix.lower() == ".gz" else open
    binary = sys.stdin.buffer if path is None else opener(path, "rb")
    # Bad bytes are let through as surrogates, so that the error can name their line and not just their buffer.
    text = io.TextIOWrapper(binary, encoding, errors="surrogateescape", newline="\n")
    try:
        yield text
    finally:
        if path is None:
            text.detach()
        else:
            text.close()


def read_lines(path: Path | None, encoding: str = "utf-8", *, limit: int = MAX_TEXT) -> Iterator[str]:
    """The lines of a file, a `.gz` file or (for None) standard input. Lines end at LF or CRLF and nowhere else."""
    name, number = name_of(path), 1
    try:
        with _opened(path, encoding) as text:
            while ended := text.readline(limit + 3):
                line = ended.removesuffix("\n").removesuffix("\r").removeprefix("\ufeff")
                if not line.isascii() and _UNDECODED.search(line):
                    raise UnicodeError
                if number == 1 and not ended.endswith("\n") and ended.count("\r") > 1:
                    raise SumtkError(f"{name} {CR_ALONE}")
                if len(line) > limit:
                    raise SumtkError(f"{name}, line {number}: over the limit of {limit:,} characters. Shorten it.")
                yield line
                number += 1
    except UnicodeError:
        raise SumtkError(
            f"{name}, line {number}: not {encoding} text. Name its encoding with --encoding (cp1252, utf-16, "
            "gb18030...), or save it as UTF-8."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SumtkError(f"{name} is not a whole gzip file ({error}). Fetch or compress it again.") from None
