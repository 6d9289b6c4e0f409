"""Files that are each one text: those of a folder and its subfolders, or one by itself."""

import logging
import os
import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from sumtk.core.errors import SumtkError
from sumtk.documents.lines import MAX_DOCUMENT, name_of, read_lines
from sumtk.documents.markdown import prose_of
from sumtk.text.sentences import has_final_stop

log = logging.getLogger("sumtk")
_MARKDOWN = (".md", ".markdown")
_SUFFIXES = (".txt", ".text", *_MARKDOWN)
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s")
_FULL_LINE = 0.7  # of the paragraph's longest. An editor that wraps lines leaves none much shorter
_WIDEST_WRAPPING = 130
_BINARY_STARTS = ("%PDF-", "{\\rtf")


class Listing(NamedTuple):
    documents: dict[str, Path]  # by their ids, in order. A subfolder that cannot be listed is among them
    others: list[str]


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_markdown(path: Path | None) -> bool:
    return path is not None and _suffix(path) in _MARKDOWN


def is_document(path: Path) -> bool:
    return _suffix(path) in _SUFFIXES and not path.name.startswith(".")


def seems_wrapped(lines: Sequence[str]) -> bool:
    """Whether these first lines of a file are more likely one wrapped text than a text each."""
    pairs = [(line, following) for line, following in pairwise(lines) if line and following]
    running_on = [line for line, following in pairs if following[0].islower() and not has_final_stop(line)]
    is_cased = any(line[:1].isupper() for line in lines)
    return is_cased and 3 * len(running_on) > len(pairs) and max(map(len, lines)) <= _WIDEST_WRAPPING


def id_of(path: Path) -> str:
    """A name need not be UTF-8, but the output must be."""
    return os.fsencode(path.as_posix()).decode("utf-8", "backslashreplace")


def list_documents(folder: Path) -> Listing:
    """Hidden files and folders, and links to folders, are among the others."""
    documents = {}
    others = []
    waiting = list(folder.iterdir())
    while waiting:
        path = waiting.pop()
        name = id_of(path.relative_to(folder))
        try:
            if path.name.startswith("."):
                others.append(name)
            elif path.is_dir() and not path.is_symlink():
                waiting += list(path.iterdir())
            elif is_document(path) and not path.is_dir():
                documents[name] = path
            else:
                others.append(name)
        except OSError:  # reading it will tell the cause, in its place
            documents[name] = path
    return Listing(dict(sorted(documents.items())), sorted(others))


def read_document(path: Path | None, encoding: str) -> str:
    """Its paragraphs, one on each line. None is standard input."""
    lines: list[str] = []
    size = 0
    for line in read_lines(path, encoding, limit=MAX_DOCUMENT):
        size += len(line) + 1
        if size > MAX_DOCUMENT + 1:
            raise SumtkError(f"{name_of(path)} is over the limit of {MAX_DOCUMENT:,} characters. Split it.")
        if "\0" in line or (not lines and line.startswith(_BINARY_STARTS)):
            raise SumtkError(f"{name_of(path)} is not plain text. Save it as that, in UTF-8.")
        lines.append(line)
    if not is_markdown(path):
        groups = groupby((line.strip() for line in lines), key=bool)
        return "\n".join(_unwrapped(list(group)) for is_filled, group in groups if is_filled)
    prose = prose_of("\n".join(lines))
    if prose.code_blocks:
        log.info("%s: left out %d block(s) of code or indented text.", path, prose.code_blocks)
    return "\n".join(prose.paragraphs)


def _unwrapped(lines: Sequence[str]) -> str:
    """A line break ends a sentence, so those that only wrap a paragraph go. One after a title or list item stays."""
    full = _FULL_LINE * max(map(len, lines))
    parts = [lines[0]]
    for line, following in pairwise(lines):
        had_no_room = len(line) + len(following.split(maxsplit=1)[0]) >= full
        if _BULLET.match(following) or not (had_no_room or following[0].islower()):
            parts.append("\n")
        elif not (_is_wide(line[-1]) and _is_wide(following[0])):
            parts.append(" ")
        parts.append(following)
    return "".join(parts)


def _is_wide(character: str) -> bool:
    """Han, kana and their punctuation, which are wrapped anywhere."""
    return "\u2e80" <= character <= "\u9fff" or "\uff00" <= character <= "\uff9f"
