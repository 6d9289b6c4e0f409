"""Checksums of a stored folder's files, which its header lists. They find damage; they are no signature."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import xxhash

from sumtk.core.errors import SumtkError
from sumtk.core.files import write_header
from sumtk.core.schema import INNER_PATH, Table, check_shape

_OWN = "header_checksum"


def checksum(path: Path) -> str:
    """XXH3 of 64 bits, which keeps up with any disk."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def checksum_folder(folder: Path) -> dict[str, str]:
    """The checksum of every file in `folder` and below it, by its path from there."""
    return {path.relative_to(folder).as_posix(): checksum(path) for path in sorted(folder.rglob("*")) if path.is_file()}


def _checksum_header(header: Mapping[str, Any]) -> str:
    """Of the values, whatever the file's spacing."""
    return xxhash.xxh3_64_hexdigest(json.dumps({key: header[key] for key in header if key != _OWN}).encode())


def write_checked_header(path: Path, format_number: int, content: dict[str, Any], checksums: dict[str, str]) -> None:
    content = content | {"checksums": checksums}
    write_header(path, format_number, content | {_OWN: _checksum_header({"format": format_number, **content})})


def check_keys(header: Mapping[str, Any], shape: dict[str, Any], path: Path, cure: str) -> None:
    """`shape` has a header's own keys. From format 2 on, the checksums follow them."""
    shape = {"format": int, **shape}
    if header["format"] > 1:
        shape |= {"checksums": Table(INNER_PATH, str), _OWN: str}
    check_shape(header, shape, path, cure)


def verify_header(header: Mapping[str, Any], path: Path, cure: str) -> None:
    if _OWN in header and header[_OWN] != _checksum_header(header):
        raise SumtkError(f"{path} is damaged or was edited: its checksum differs. {cure}")


def verify_file(path: Path, allowed: Iterable[str], cure: str) -> None:
    if not path.is_file():
        raise SumtkError(f"{path} is missing. {cure}")
    if checksum(path) not in allowed:
        raise SumtkError(f"{path} is cut short, damaged or edited: its checksum differs. {cure}")
