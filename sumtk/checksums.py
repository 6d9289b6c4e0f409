"""Checksums of a stored folder's files, which its header lists. They find damage; they are no signature."""

import hashlib
from pathlib import Path

import xxhash


def checksum(path: Path) -> str:
    """XXH3 of 64 bits, which keeps up with any disk."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()  # type: ignore[arg-type]


def checksum_folder(folder: Path) -> dict[str, str]:
    """The checksum of every file in `folder` and below it, by its path from there."""
    return {path.relative_to(folder).as_posix(): checksum(path) for path in sorted(folder.rglob("*")) if path.is_file()}
