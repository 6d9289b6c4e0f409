"""Leaving a batch's padding out of the layers that treat each position alone, which is most of a Transformer."""

from torch import Tensor

from sumtk.data.batch import Batch


class Unpadding:
    """Between [B, S, width] and the real positions' [R, width].

    On a GPU both ways do nothing: arithmetic is cheap there, and finding the real positions would make it wait.
    """

    def __init__(self, batch: Batch) -> None:
        self.mask = mask = batch.mask
        self._real: Tensor | None = None
        known = not batch.lengths.is_meta  # a recorded step serves batches of any lengths, so it is given none
        if mask.is_cpu and known and not mask.all():
            self._real = mask.flatten().nonzero()[:, 0]
            self._rows = mask.flatten().cumsum(0) - 1

    def remove(self, padded: Tensor) -> Tensor:
        return padded if self._real is None else padded.flatten(0, 1).index_select(0, self._real)

    def restore(self, rows: Tensor) -> Tensor:
        """Padding repeats the last real row before it, so it must be masked."""
        return rows if self._real is None else rows.index_select(0, self._rows).unflatten(0, self.mask.shape)
