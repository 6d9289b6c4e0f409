"""The one file that holds the large constants of all of an export's graphs."""

from typing import Any, BinaryIO

import numpy as np
import xxhash

from sumtk.engines.onnx.folder import WEIGHTS

_LEAST_BYTES = 4096  # smaller constants stay in their graph
_ALIGNMENT = 64


class WeightFile:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._places: dict[bytes, dict[str, Any]] = {}

    def store(self, array: np.ndarray) -> dict[str, Any] | None:
        """Where ONNX finds `array`. A table that several graphs use is written once."""
        if array.nbytes < _LEAST_BYTES:
            return None
        data = np.ascontiguousarray(array).data.cast("B")
        digest = xxhash.xxh3_128_digest(data)
        if digest not in self._places:
            self._file.write(bytes(-self._file.tell() % _ALIGNMENT))
            self._places[digest] = {"location": WEIGHTS, "offset": self._file.tell(), "length": array.nbytes}
            self._file.write(data)
        return self._places[digest]
