"""The words that search may choose from, as the columns of the head's log-probabilities."""

from typing import NamedTuple

import torch
from torch import Tensor

from sumtk.data.vocabulary import PAD
from sumtk.models.contract import Memory


class Columns(NamedTuple):
    """Without a shortlist a column is an extended id. With one, the shared words come first, then each source's own.

    Column 0 is always PAD, which search never emits, so a word without a column is sent there.
    """

    width: int
    shared: Tensor | None = None  # [F] ids
    ids: Tensor | None = None  # [B, width]: each column's extended id; PAD in columns that a source does not use
    table: Tensor | None = None  # [B, V + S]: each extended id's column

    @classmethod
    def whole(cls, size: int, memory: Memory, copies: bool) -> "Columns":
        return cls(size + memory.ids.size(1) if copies else size)

    @classmethod
    def shortlist(cls, size: int, memory: Memory, shared: Tensor) -> "Columns":
        sources, length = memory.ids.shape
        wanted = torch.cat([shared.expand(sources, -1), memory.ids.masked_fill(~memory.mask, PAD)], dim=1)
        numbers = torch.arange(wanted.size(1), device=wanted.device).expand_as(wanted)
        table = wanted.new_zeros(sources, size + length).scatter_reduce_(1, wanted, numbers, "amin", include_self=False)
        return cls(wanted.size(1), shared, wanted.masked_fill(table.gather(1, wanted) != numbers, PAD), table)

    def narrow(self, sources: Tensor) -> "Columns":
        if self.ids is None or self.table is None:
            return self
        return self._replace(ids=self.ids[sources], table=self.table[sources])

    def of(self, ids: Tensor) -> Tensor:
        """The columns of extended ids [B or N, M]."""
        if self.table is None:
            return ids.masked_fill(ids >= self.width, PAD)
        return self.table.gather(1, ids.reshape(len(self.table), -1)).view(ids.shape)

    def ids_in(self, columns: Tensor) -> Tensor:
        """The extended ids in columns [B or N, M]."""
        if self.ids is None:
            return columns
        return self.ids.gather(1, columns.reshape(len(self.ids), -1)).view(columns.shape)
