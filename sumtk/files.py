"""Writing that is all or nothing, and the numbered JSON file that heads each stored format."""

import json
import os
import re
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


def is_stream(path: Path) -> bool:
    """A pipe or a name such as /dev/stdout, which must be written to and not replaced."""
    return path.exists() and (not path.is_file() or str(path.parent) in ("/dev", "/dev/fd", "/proc/self/fd"))


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block ends well."""
    if is_stream(path):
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


def _check_replaceable(path: Path, header: str, contents: str) -> None:
    names = [path.name] if path.is_file() else sorted(each.name for each in path.iterdir() if each.name != ".DS_Store")
    ours = (path / header).is_file() and (path / header).read_bytes()[:20].split()[:2] == [b"{", b'"format":']
    foreign = [name for name in names if not (ours and (name == header or re.fullmatch(contents, name)))]
    if foreign:
        raise SumtkError(f"{path} would be replaced, but this command did not write {foreign[0]}. Name a new folder.")


@contextmanager
def atomic_folder(path: Path, header: str, contents: str) -> Iterator[Path]:
    """Yield a temporary folder, which takes the place of `path` if the block ends well.

    An existing folder is replaced only if it is empty, or has our `header` and otherwise only names that match the
    pattern `contents`.
    """
    if path.exists():
        _check_replaceable(path, header, contents)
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


def require_new(output: Path) -> None:
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise SumtkError(f"{output} exists already. Remove it, or name another --output.")
