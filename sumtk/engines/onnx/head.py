"""From the decoder's output to the next token's log-probabilities, with a shortlist and with copying.

The result has a column for each word that search may choose. `sumtk.models.columns` explains their order.
"""

import numpy as np

from sumtk.data.vocabulary import FIRST_WORD, PAD, Vocabulary
from sumtk.engines.onnx.network import Decoded, Network, Words


def log_sigmoid(values: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -values)


class Head:
    """For one batch. `sources` [N] always means the place in the batch of each row's source."""

    def __init__(
        self, network: Network, vocabulary: Vocabulary, source: np.ndarray, copies: bool, shortlist: int
    ) -> None:
        self._network = network
        self._source = source
        self._size = len(vocabulary)
        self.width = self._size + source.shape[1] if copies else self._size
        self.ids: np.ndarray | None = None  # [B, width]: with a shortlist, each column's extended id
        self._columns: np.ndarray | None = None  # [B, V + S]: with a shortlist, each extended id's column
        if 0 < shortlist < len(vocabulary.words):
            self._choose_shortlist(np.array(vocabulary.by_target_frequency[: FIRST_WORD + shortlist]))
        # [B, S]: for each position, the first that holds the same word
        self._first = np.array([self._first_positions(row) for row in source]) if copies else None

    @staticmethod
    def _first_positions(ids: np.ndarray) -> np.ndarray:
        _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
        return first[inverse]

    def _choose_shortlist(self, shared: np.ndarray) -> None:
        count, length = self._source.shape
        self.width = len(shared) + length
        self.ids = np.full((count, self.width), PAD)
        self._columns = np.full((count, self._size + length), PAD, np.int32)
        for row, source in enumerate(self._source):
            ids, columns = np.unique(np.concatenate([shared, source]), return_index=True)
            self.ids[row, columns] = ids
            self._columns[row, ids] = columns

        own = self.ids[:, len(shared) :]
        unused = (own == PAD) | (own >= self._size)
        words = self._network.words(np.where(unused, PAD, own))
        self._shared = self._network.frequent_words(shared)
        self._own = Words(words.weight, np.where(unused, -np.inf, words.bias))

    def narrow(self, kept: np.ndarray) -> None:
        """Go on with only these of the sources that are still here."""
        if self.ids is not None:
            self._own = Words(self._own.weight[kept], self._own.bias[kept])

    def columns_of(self, ids: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """Of extended ids [N, M]. A word without a column gets PAD's."""
        if self._columns is None:
            return np.where(ids < self.width, ids, PAD)
        return self._columns[sources[:, None], ids]

    def ids_in(self, columns: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """The extended ids in `columns` [N, M]."""
        return columns if self.ids is None else self.ids[sources[:, None], columns]

    def log_probs(self, decoded: Decoded, sources: np.ndarray) -> np.ndarray:
        """[N, width]."""
        if self.ids is None:
            generated = self._network.softmax(decoded.hidden)
        else:
            generated = self._network.shortlist_softmax(decoded.hidden, self._shared, self._own)
        if decoded.gate is None or self._first is None:
            return generated

        mixed = np.empty((len(generated), self.width), np.float32)
        np.add(generated, log_sigmoid(decoded.gate), out=mixed[:, : generated.shape[1]])
        mixed[:, generated.shape[1] :] = -np.inf

        # A word's chance of being copied is the attention on all the positions that hold it.
        attention = decoded.attention[:, -1]
        rows = np.arange(len(mixed))[:, None]
        first = self._first[sources] + rows * attention.shape[1]
        mass = np.bincount(first.ravel(), attention.ravel(), attention.size)[first].astype(np.float32)
        columns = self.columns_of(self._source[sources], sources)
        with np.errstate(divide="ignore"):
            mixed[rows, columns] = np.logaddexp(mixed[rows, columns], np.log(mass) + log_sigmoid(-decoded.gate))
        return mixed
