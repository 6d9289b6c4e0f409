"""Bytes to lines: the one place where text files are opened."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import webencodings

from sumtk.core.errors import OptionError, SumtkError

MAX_TEXT = 1_000_000  # characters in a line of a plain file, or in a field of a table
MAX_ROW = 10_000_000  # characters in a line of a table
MAX_DOCUMENT = 10_000_000  # characters in a file that is one text
STDIN = Path("-")
UNDECODED = "\udcff"  # stands for bad bytes, so that an error can name their line and not just their buffer
_WIDE_CHARACTERS = re.compile("(?:[^\0]\0){3}")  # what UTF-16 looks like when it is read a byte at a time
_NOT_TEXT = {"%PDF-": "a PDF", "PK\x03\x04": "an archive, as .docx and .epub files are", "{\\rtf": "RTF"}
_CURE = "Name its encoding with {flag} (cp1252, utf-16, gb18030...), or save it as UTF-8."

codecs.register_error("sumtk.mark", lambda error: (UNDECODED, error.end))


def name_of(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def or_stdin(path: Path) -> Path | None:
    """The path as the readers take it: None for a user's `-`."""
    return None if path == STDIN else path


def plain_or_gzipped(path: Path) -> Path | None:
    """The file, or else its `.gz`, if either exists."""
    return next((each for each in (path, Path(f"{path}.gz")) if each.is_file()), None)


def too_long(name: str, number: int, limit: int) -> SumtkError:
    return SumtkError(f"{name}, line {number}: over the limit of {limit:,} characters. Shorten it.")


def read_lines(
    path: Path | None, encoding: str = "utf-8", *, limit: int = MAX_TEXT, strict: bool = True
) -> Iterator[str]:
    """The lines of a file, a `.gz` file or (for None) standard input.

    Unless `strict`, a line with bad bytes is no error, and holds UNDECODED in their place.
    """
    name = name_of(path)
    for number, ended in enumerate(_ended_lines(path, encoding, limit), 1):
        line = ended.removesuffix("\n").removesuffix("\r").removeprefix("\ufeff")
        if number == 1 and (kind := next((kind for start, kind in _NOT_TEXT.items() if line.startswith(start)), None)):
            raise SumtkError(f"{name} is not plain text, but {kind}. Name a file that has the suffix of its format.")
        if strict and (UNDECODED in line or (number == 1 and _WIDE_CHARACTERS.search(line))):
            raise OptionError(f"{name}, line {number}: not {encoding} text.", _CURE, "--encoding")
        if len(line) > limit:
            raise too_long(name, number, limit)
        yield line


def _ended_lines(path: Path | None, encoding: str, limit: int) -> Iterator[str]:
    """Lines with their ends. One that is well over `limit` is given before its end."""
    opener: Any = gzip.open if path and path.suffix.lower() == ".gz" else open
    opened: Any = nullcontext(sys.stdin.buffer) if path is None else opener(path, "rb")
    try:
        with opened as stream:
            binary = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
            text = io.TextIOWrapper(binary, _codec(binary.peek(3), encoding), "sumtk.mark", newline="")
            try:
                pieces = iter(partial(text.readline, limit + 3), "")  # a byte-order mark and CRLF do not count
                yield from _at_line_ends(pieces, limit)
            finally:
                text.detach()  # or it would close standard input
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SumtkError(f"{path} is not a whole gzip file ({error}). Fetch or compress it again.") from None
    except UnicodeError as error:
        raise SumtkError(f"{name_of(path)} is not {encoding} text ({error}). Name another --encoding.") from None


def _at_line_ends(pieces: Iterator[str], limit: int) -> Iterator[str]:
    """`pieces` end at CR, LF or CRLF. But in a file that has LF, a CR alone is text, or aligned files would part."""
    has_lf = False
    held: list[str] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        has_lf = has_lf or piece.endswith("\n")
        if has_lf and (piece.endswith("\n") or size > limit + 2):
            yield "".join(held)
            held = []
            size = 0
        elif size > limit + 2:
            break
    if held:
        yield from ["".join(held)] if has_lf else chain(held, pieces)


def _codec(start: bytes, encoding: str) -> str:
    """As browsers choose: a byte-order mark overrules `encoding`, and latin-1 means Windows-1252."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise SumtkError(f"--encoding {encoding} is not known. Try utf-8, utf-16, cp1252 or gb18030.") from None
    codec = codecs.lookup(encoding)
    if codec.name.startswith("utf-32"):  # browsers have none, and take its mark for that of UTF-16
        return codec.name
    fallback = webencodings.lookup(codec.name) or webencodings.Encoding(codec.name, codec)
    return webencodings.decode(start[:3], fallback, "ignore")[1].codec_info.name
