"""Rows of integers of any length on disk: NAME.ids holds them end to end, and NAME.offsets where each row starts."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ID = np.dtype("<u4")
OFFSET = np.dtype("<i8")
_BUFFER = 1 << 20


@contextmanager
def write_rows(folder: Path, name: str) -> Iterator[Callable[[Iterable[int]], None]]:
    """Yield a function that appends one row."""
    offsets = array("q", [0])
    with (folder / f"{name}.ids").open("wb", buffering=_BUFFER) as file:

        def append(row: Iterable[int]) -> None:
            offsets.append(offsets[-1] + file.write(np.fromiter(row, ID).data) // ID.itemsize)

        yield append
    (folder / f"{name}.offsets").write_bytes(np.asarray(offsets, OFFSET).tobytes())


def _map(path: Path, dtype: np.dtype) -> np.ndarray:
    count = path.stat().st_size // dtype.itemsize
    return np.asarray(np.memmap(path, dtype, "r", shape=count)) if count else np.zeros(0, dtype)


class RaggedArray:
    def __init__(self, folder: Path, name: str) -> None:
        self.ids = _map(folder / f"{name}.ids", ID)
        self.offsets = _map(folder / f"{name}.offsets", OFFSET)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[int]:
        return self.ids[self.offsets[index] : self.offsets[index + 1]].tolist()

    def padded(self, indices: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
        """Those rows, cut at `limit` and padded with 0 to the longest, and their lengths before the cut."""
        starts = self.offsets.take(indices)
        lengths = self.offsets.take(indices + 1) - starts
        places = np.arange(min(int(lengths.max()), limit))
        rows = self.ids.take(starts[:, None] + places, mode="clip")
        rows *= places < lengths[:, None]
        return rows.astype(np.int64), lengths

    def is_sound(self, rows: int, ids_below: int) -> bool:
        if len(self.offsets) != rows + 1 or rows < 0:
            return False
        ordered = bool((self.offsets[1:] >= self.offsets[:-1]).all())
        spans_ids = self.offsets[0] == 0 and self.offsets[-1] == len(self.ids)
        return ordered and spans_ids and (len(self.ids) == 0 or int(self.ids.max()) < ids_below)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)
