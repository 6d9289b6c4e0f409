"""The keys and values of the tokens that a Transformer's decoder has read. B sources have K hypotheses each.

Reordering them with the beam would copy them all at every step. Instead, each source has T slots, a token stays in the
slot that it was given, and a hypothesis attends to the slots of its own tokens. So a token that several hypotheses
share is kept once, and its slot is free again when none of them needs it.
"""

from collections.abc import Mapping

import numpy as np

NOT_OWN = -1
_MORE_SLOTS = 16  # a multiple of any vector's length, so that sums over the slots add in the same order in any batch


class History:
    def __init__(self, shapes: Mapping[str, tuple[int, int]], sources: int) -> None:
        """`shapes` has the number of heads, and their width, for each of the decoder's inputs."""
        self._tensors = {
            name: np.zeros((sources, heads, 0, width), np.float32) for name, (heads, width) in shapes.items()
        }
        self._positions = np.empty((sources, 0), np.int64)  # [N, T]: of each slot's token in each hypothesis
        self._sources = sources
        self._free = np.empty((sources, 0), np.int64)  # [B, K]: the slots for this step's tokens

    def inputs(self, parents: np.ndarray) -> dict[str, np.ndarray]:
        """For a step whose hypotheses continue those of the last that `parents` [N] names."""
        if not self._tensors:
            return {}
        self._positions = self._positions[parents]
        width = len(parents) // self._sources
        taken = (self._by_source() != NOT_OWN).any(axis=1)
        # The last slot stays free: a sum over one more than the slots has it outside the last whole vector.
        if (missing := taken.sum(axis=1).max() + width + 1 - taken.shape[1]) > 0:
            more = missing + -missing % _MORE_SLOTS
            self._grow(more)
            taken = np.pad(taken, ((0, 0), (0, more)))
        self._free = np.argsort(taken, axis=1, kind="stable")[:, :width]
        return self._tensors | {"positions": self._by_source()}

    def add(self, new: Mapping[str, np.ndarray], position: int) -> None:
        """Keep what that step made of its tokens, [B, K, heads, width] for each input."""
        if not self._tensors:
            return
        each = np.arange(self._sources)[:, None]
        for name, tensor in self._tensors.items():
            tensor[each, :, self._free] = new[name]
        self._positions[np.arange(len(self._positions)), self._free.ravel()] = position

    def narrow(self, kept: np.ndarray) -> None:
        """Go on with only these sources, in this order."""
        moved = np.flatnonzero(kept != np.arange(len(kept)))
        for name, tensor in self._tensors.items():
            tensor[moved] = tensor[kept[moved]]
            self._tensors[name] = tensor[: len(kept)]
        self._sources = len(kept)

    def _by_source(self) -> np.ndarray:
        hypotheses, slots = self._positions.shape
        return self._positions.reshape(self._sources, hypotheses // self._sources, slots)

    def _grow(self, more: int) -> None:
        self._positions = np.pad(self._positions, ((0, 0), (0, more)), constant_values=NOT_OWN)
        for name, tensor in self._tensors.items():
            self._tensors[name] = np.pad(tensor, ((0, 0), (0, 0), (0, more), (0, 0)))
