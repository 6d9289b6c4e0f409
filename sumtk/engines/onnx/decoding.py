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
    """The network with its memory."""

    def __init__(self, network: Network, prefix: Sequence[int], memory: Tensors) -> None:
        self._network = network
        self._prefix = prefix
        self._memory = memory
        self._owns_memory = False

    def step(self, last: np.ndarray, state: State) -> tuple[Decoded, State]:
        """Read the ids `last` [N]. The first step reads the model's own prefix in their place."""
        read = [np.ascontiguousarray(last)] if state.position else [np.full_like(last, each) for each in self._prefix]
        for tokens in read:
            decoded = self._network.decode(tokens, state.position, self._memory, state.tensors, state.parents)
            state = State(decoded.state, np.arange(len(tokens)), state.position + 1)
        return decoded, state

    def narrow(self, kept: np.ndarray) -> None:
        """Keep only these sources' memory, in this order. It is large, so only the rows that move are copied."""
        if not self._owns_memory:  # the first is also the caller's
            self._memory = {name: tensor[kept] for name, tensor in self._memory.items()}
            self._owns_memory = True
            return
        moved = np.flatnonzero(kept != np.arange(len(kept)))
        for tensor in self._memory.values():
            tensor[moved] = tensor[kept[moved]]
        self._memory = {name: tensor[: len(kept)] for name, tensor in self._memory.items()}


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
