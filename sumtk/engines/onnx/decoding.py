"""An export's network, as search uses it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sumtk.engines.onnx.head import Head
from sumtk.engines.onnx.network import Decoded, Network, Tensors
from sumtk.engines.onnx.top_k import best_extensions
from sumtk.engines.search.decoding import Constraint, Decoding, States


class State(NamedTuple):
    tensors: Tensors
    parents: np.ndarray  # [N]: the row of `tensors` that each hypothesis continues. The graph does the reordering
    position: int = 0


class Decoder:
    """The network with its memory, and with the history of the one search that it is in."""

    def __init__(self, network: Network, prefix: Sequence[int], memory: Tensors) -> None:
        self._network = network
        self._prefix = prefix
        self._memory = memory
        self._whole = memory
        self._sources = np.arange(len(next(iter(memory.values()))))  # whose each row of the whole memory now is
        self._history = network.history(len(self._sources))

    def step(self, last: np.ndarray, state: State) -> tuple[Decoded, State]:
        """Read the ids `last` [N]. The first step reads the model's own prefix in their place."""
        read = [np.ascontiguousarray(last)] if state.position else [np.full_like(last, each) for each in self._prefix]
        for tokens in read:
            decoded = self._network.decode(
                tokens, state.position, self._memory, self._history, state.tensors, state.parents
            )
            state = State(decoded.state, np.arange(len(tokens)), state.position + 1)
        return decoded, state

    def narrow(self, kept: np.ndarray) -> None:
        """Go on with only these sources, in this order."""
        self._put_first(kept)
        self._history.narrow(kept)

    def again(self, sources: Sequence[int]) -> None:
        """Start afresh with these of the batch's sources, whether or not they had left."""
        self._put_first(np.argsort(self._sources)[list(sources)])
        self._history = self._network.history(len(self._sources))  # the first parents count all the sources
        self._history.narrow(np.arange(len(sources)))

    def _put_first(self, kept: np.ndarray) -> None:
        """The memory is too large to copy, so its rows only change places."""
        order = np.arange(len(self._sources))
        order[kept[kept >= len(kept)]] = np.setdiff1d(order[: len(kept)], kept)  # those that leave take the free rows
        order[: len(kept)] = kept
        moved = np.flatnonzero(order != np.arange(len(order)))
        for tensor in (self._sources, *self._whole.values()):
            tensor[moved] = tensor[order[moved]]
        self._memory = {name: tensor[: len(kept)] for name, tensor in self._whole.items()}


class OnnxDecoding(Decoding):
    best_extensions = staticmethod(best_extensions)

    def __init__(
        self, source: np.ndarray, decoder: Decoder, state: Tensors, head: Head, constraints: Sequence[Constraint]
    ) -> None:
        super().__init__(source, head.columns, constraints, State(state, np.arange(len(source))))
        self._decoder = decoder
        self._head = head

    def predict(self, last: np.ndarray, state: State) -> tuple[np.ndarray, State]:
        decoded, state = self._decoder.step(last[:, 0], state)
        return self._head.log_probs(decoded), state

    def select(self, states: States, rows: np.ndarray, count: int) -> States:
        network = states.models._replace(parents=states.models.parents[rows])
        return States(network, [_rows_of(state, rows) for state in states.constraints])

    def narrow(self, kept: np.ndarray) -> None:
        self._decoder.narrow(kept)
        self._head.narrow(kept)


def _rows_of(state: Any, rows: np.ndarray) -> Any:
    if isinstance(state, tuple):
        return type(state)(*(part[rows] for part in state))
    return None if state is None else state[rows]
