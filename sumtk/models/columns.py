"""The words that search may choose from, as the columns of the head's log-probabilities."""

from typing import NamedTuple

from sumtk.data.vocabulary import PAD
from sumtk.models.runtime.namespace import Array, first_places, gather, masked, namespace


class Columns(NamedTuple):
    """Without a shortlist a column is an extended id. With one, the shared words come first, then each source's own.

    Column 0 is always PAD, which search never emits, so a word without a column is sent there.
    """

    width: int
    shared: Array | None = None  # [F] ids
    ids: Array | None = None  # [B, width]: each column's extended id; PAD in columns that a source does not use
    table: Array | None = None  # [B, V + S]: each extended id's column
    sources: Array | None = None  # [B, 1]: the rows of those two for the sources that are still in the batch

    @classmethod
    def whole(cls, size: int, source: Array, copies: bool) -> "Columns":
        return cls(size + source.shape[1] if copies else size)

    @classmethod
    def shortlist(cls, size: int, source: Array, shared: Array) -> "Columns":
        """`source` [B, S] has PAD wherever the decoder may not look."""
        xp = namespace(source)
        count, length = source.shape
        wanted = xp.concat([xp.broadcast_to(shared, (count, len(shared))), source], axis=1)
        table = first_places(wanted, size + length)
        again = gather(table, wanted) != xp.arange(wanted.shape[1], device=source.device)
        sources = xp.arange(count, device=source.device)[:, None]
        return cls(wanted.shape[1], shared, masked(wanted, again, PAD), table, sources)

    def narrow(self, kept: Array) -> "Columns":
        return self if self.sources is None else self._replace(sources=self.sources[kept])

    def of(self, ids: Array) -> Array:
        """The columns of extended ids [B or N, M]."""
        return masked(ids, ids >= self.width, PAD) if self.table is None else self._look_up(self.table, ids)

    def ids_in(self, columns: Array) -> Array:
        """The extended ids in columns [B or N, M]."""
        return columns if self.ids is None else self._look_up(self.ids, columns)

    def _look_up(self, table: Array, keys: Array) -> Array:
        assert self.sources is not None
        return table[self.sources, keys.reshape(len(self.sources), -1)].reshape(keys.shape)
