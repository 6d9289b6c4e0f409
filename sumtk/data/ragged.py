"""Rows of integers of any length on disk: NAME.ids holds them end to end, and NAME.offsets where each row starts."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ID, OFFSET = np.dtype("<u4"), np.dtype("<i8")
_BUFFER = 1 << 20


@contextmanager
def write_rows(folder: Path, name: str) -> Iterator[Callable[[Iterable[int]], None]]:
    """Yield a function that appends one row."""
    pending, offsets, written = array("I"), array("q", [0]), 0
    with (folder / f"{name}.ids").open("wb") as file:

        def flush() -> None:
            nonlocal written
            file.write(np.asarray(pending, ID).tobytes())
            written += len(pending)
            del pending[:]

        def append(row: Iterable[int]) -> None:
            pending.extend(row)
            offsets.append(written + len(pending))
            if len(pending) >= _BUFFER:
                flush()

        yield append
        flush()
    np.asarray(offsets, OFFSET).tofile(folder / f"{name}.offsets")


def _map(path: Path, dtype: np.dtype) -> np.ndarray:
    return np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.zeros(0, dtype)


class RaggedArray:
    def __init__(self, folder: Path, name: str) -> None:
        self.ids = _map(folder / f"{name}.ids", ID)
        self.offsets = _map(folder / f"{name}.offsets", OFFSET)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[int]:
        return self.ids[self.offsets[index] : self.offsets[index + 1]].tolist()

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)
