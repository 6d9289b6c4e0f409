"""Writing that is all or nothing, and the numbered JSON file that heads each stored format."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sumtk.errors import SumtkError


def _flush(path: Path) -> None:
    if os.name == "posix":  # Windows can open neither a folder nor a read-only file for this
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block ends well."""
    if path.exists() and not path.is_file():  # a pipe or /dev/stdout cannot be replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        _flush(partial)
        partial.replace(path)
        _flush(path.parent)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path, marker: str) -> Iterator[Path]:
    """Yield a temporary folder, which takes the place of `path` if the block ends well.

    An existing folder is replaced only if it is empty or holds `marker`, the sign that sumtk wrote it.
    """
    if path.exists() and not (path / marker).exists() and (path.is_file() or any(path.iterdir())):
        raise SumtkError(f"{path} exists and was not written by this command. Name a new or empty folder.")
    path = path.resolve()
    partial, old = (path.with_name(f".{path.name}.{state}") for state in ("partial", "old"))
    for leftover in (partial, old):
        shutil.rmtree(leftover, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        for written in partial.rglob("*"):
            _flush(written)
        if path.exists():
            path.rename(old)
        partial.rename(path)
        _flush(path.parent)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_header(path: Path, format_number: int, content: dict[str, Any]) -> None:
    text = json.dumps({"format": format_number, **content}, indent=1, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")


def read_header(path: Path, format_number: int, kind: str, cure: str) -> dict[str, Any]:
    """Read the JSON that heads a `kind` of folder, refusing formats newer than `format_number`."""
    if not path.is_file():
        raise SumtkError(f"{path.parent} is not a {kind}: it has no {path.name}. {cure}")
    try:
        header: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        newer = header["format"] > format_number
    except (ValueError, KeyError, TypeError) as error:
        raise SumtkError(f"{path} is damaged ({error}). {cure}") from error
    if newer:
        raise SumtkError(
            f"{path.parent} is a {kind} of format {header['format']}, and this sumtk reads up to format "
            f"{format_number}. Upgrade sumtk."
        )
    return header
