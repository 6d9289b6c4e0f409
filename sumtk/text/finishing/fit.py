"""How well a stretch of the source suits a stretch of the output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sumtk.text.source import Source

_CONTEXT = 5


@dataclass(frozen=True)
class Fit:
    tokens: Sequence[str]
    source: Source
    attention: np.ndarray | None

    def __call__(self, indices: range, positions: range) -> float:
        """By attention or, without it, by the number of neighbours that the two share."""
        if self.attention is not None:
            block = self.attention[indices.start : indices.stop, positions.start : positions.stop]
            return float(block.sum()) / len(indices)
        before = self._shared(indices[0], positions[0], direction=-1)
        return before + self._shared(indices[-1], positions[-1], direction=1)

    def neighbour(self, index: int, position: int) -> str | None:
        """The source's token at `position` as it was written, if the output has the same token at `index`."""
        inside = 0 <= index < len(self.tokens) and 0 <= position < len(self.source.tokens)
        if inside and self.tokens[index] == self.source.tokens[position]:
            return self.source.whole_surface[position]
        return None

    def _shared(self, index: int, position: int, direction: int) -> int:
        for distance in range(1, _CONTEXT + 1):
            if self.neighbour(index + direction * distance, position + direction * distance) is None:
                return distance - 1
        return _CONTEXT
