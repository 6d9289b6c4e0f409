"""One batch while it is decoded: all that is needed to score the next token."""

from collections.abc import Sequence

import numpy as np

from sumtk.engines.onnx.constraints import Constraint, Step
from sumtk.engines.onnx.head import Head
from sumtk.engines.onnx.network import Decoded, Network, Tensors


class Decoder:
    """The network with its memory and its state. It starts with one row for each source."""

    def __init__(self, network: Network, prefix: Sequence[int], memory: Tensors, state: Tensors) -> None:
        self._network = network
        self._prefix = prefix
        self._memory = memory
        self._owns_memory = False
        self._state = state
        self._position = 0
        self._parents = np.arange(len(memory["memory_0"]))

    def _read(self, tokens: np.ndarray) -> Decoded:
        decoded = self._network.decode(tokens, self._position, self._memory, self._state, self._parents)
        self._state = decoded.state
        self._position += 1
        self._parents = np.arange(len(tokens))
        return decoded

    def step(self, tokens: np.ndarray) -> Decoded:
        """The output after `tokens` [N, t], of which all but the last have been read before."""
        if tokens.shape[1]:
            return self._read(np.ascontiguousarray(tokens[:, -1]))
        return [self._read(np.full(len(tokens), token, np.int64)) for token in self._prefix][-1]

    def reorder(self, rows: np.ndarray) -> None:
        self._parents = self._parents[rows]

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


class Decoding:
    """A decoder with its head and its constraints. Every source that is still here has equally many rows."""

    def __init__(self, decoder: Decoder, head: Head, constraints: Sequence[Constraint], sources: int) -> None:
        self.head = head
        self.sources = np.arange(sources)  # the places in the batch of those still here
        self._decoder = decoder
        self._constraints = constraints
        self._states: list[np.ndarray | None] = [None] * len(constraints)

    def next_log_probs(self, tokens: np.ndarray) -> np.ndarray:
        """[N, head.width] for the hypotheses `tokens` [N, t], after the constraints."""
        sources = self.sources.repeat(len(tokens) // len(self.sources))
        step = Step(self.head.log_probs(self._decoder.step(tokens), sources), tokens, sources, self.head)
        self._states = [each.apply(step, state) for each, state in zip(self._constraints, self._states, strict=True)]
        return step.log_probs

    def go_on(self, rows: np.ndarray, unfinished: np.ndarray) -> np.ndarray:
        """Continue these `rows` [B, K] of the last step, but only for the sources in the mask `unfinished` [B].

        The last sources take the places of those that leave. Gives the place that each one had before.
        """
        count = np.count_nonzero(unfinished)
        kept = np.arange(count)
        kept[~unfinished[:count]] = count + np.flatnonzero(unfinished[count:])
        rows = rows[kept].ravel()
        self._decoder.reorder(rows)
        self._states = [None if state is None else state[rows] for state in self._states]
        if count < len(unfinished):
            self.sources = self.sources[kept]
            self._decoder.narrow(kept)
            self.head.narrow(kept)
        return kept
