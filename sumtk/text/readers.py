"""Read a user's file, whatever its format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sumtk.text.lines import read_lines as read_lines


def is_table(path: Path, encoding: str) -> bool:
    return False


def read_fields(*a: Any, **k: Any) -> Iterator[Any]:
    raise NotImplementedError


def read_column(
    path: Path | None, role: str, field: str | None = None, *, encoding: str = "utf-8", header: bool = True
) -> Iterator[str | list[str]]:
    return read_lines(path, encoding)


def format_of(path: Path, encoding: str) -> str:
    return "lines"
