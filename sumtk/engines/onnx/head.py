"""From the decoder's output to the next token's log-probabilities, with a shortlist and with copying."""

import numpy as np

from sumtk.data.vocabulary import FIRST_WORD, PAD, Vocabulary
from sumtk.engines.onnx.network import Decoded, Network, Words
from sumtk.models.columns import Columns
from sumtk.models.runtime.namespace import first_places, gather


def log_sigmoid(values: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -values)


class Head:
    """For one batch."""

    def __init__(
        self, network: Network, vocabulary: Vocabulary, source: np.ndarray, copies: bool, shortlist: int
    ) -> None:
        self._network = network
        size = len(vocabulary)
        self.columns = Columns.whole(size, source, copies)
        self._own: Words | None = None
        if 0 < shortlist < len(vocabulary.words):
            shared = np.array(vocabulary.by_target_frequency[: FIRST_WORD + shortlist])
            self.columns = Columns.shortlist(size, source, shared)
            assert self.columns.ids is not None
            own = self.columns.ids[:, len(shared) :]
            unused = (own == PAD) | (own >= size)
            words = network.words(np.where(unused, PAD, own))
            self._shared = network.frequent_words(shared)
            self._own = Words(words.weight, np.where(unused, -np.inf, words.bias))
        # [B, S] each: every position's column, and the first position that holds the same word
        self._source = self.columns.of(source)
        self._first = gather(first_places(self._source, self.columns.width), self._source)

    def narrow(self, kept: np.ndarray) -> None:
        """Go on with only these of the sources that are still here."""
        self._source = self._source[kept]
        self._first = self._first[kept]
        if self._own:
            self._own = Words(self._own.weight[kept], self._own.bias[kept])

    def log_probs(self, decoded: Decoded) -> np.ndarray:
        """[N, columns.width]."""
        if self._own:
            generated = self._network.shortlist_softmax(decoded.hidden, self._shared, self._own)
        else:
            generated = self._network.softmax(decoded.hidden)
        if decoded.gate is None:
            return generated

        mixed = np.empty((len(generated), self.columns.width), np.float32)
        np.add(generated, log_sigmoid(decoded.gate), out=mixed[:, : generated.shape[1]])
        mixed[:, generated.shape[1] :] = -np.inf

        # A word's chance of being copied is the attention on all the positions that hold it.
        attention = decoded.attention[:, -1]
        rows = np.arange(len(mixed))[:, None]
        sources = rows[:, 0] // (len(rows) // len(self._source))
        first = self._first[sources] + rows * attention.shape[1]
        mass = np.bincount(first.ravel(), attention.ravel(), attention.size)[first].astype(np.float32)
        columns = self._source[sources]
        with np.errstate(divide="ignore"):
            mixed[rows, columns] = np.logaddexp(mixed[rows, columns], np.log(mass) + log_sigmoid(-decoded.gate))
        return mixed
