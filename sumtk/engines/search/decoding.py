"""One batch while it is decoded: what an engine gives search, and what a constraint is given at each step.

B sources have K hypotheses each, in N = B*K rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sumtk.data.vocabulary import BOS, PAD
from sumtk.models.columns import Columns
from sumtk.models.runtime.namespace import Array, namespace, on_host, padded, windows


class Step(NamedTuple):
    """The hypotheses so far, and the scores of their next token."""

    log_probs: Array  # [N, columns.width]
    columns: Columns
    tokens: Array  # [N, L]: `length` ids, then at least one PAD
    length: Array  # a scalar
    last: Array  # [N, 1]: the latest id, or BOS
    sources: Array  # [N]: the place in the batch of each row's source

    def latest(self, count: int) -> Array:
        """The last `count` ids [N, count], with PAD for those before the start."""
        return windows(padded(self.tokens, count, 0, PAD), count)[:, self.length[None]][:, 0]

    def add(self, ids: Array, amounts: Array) -> None:
        """Add `amounts` to the scores of `ids` [N, M]. An entry that should do nothing names PAD."""
        columns = self.columns.of(ids)
        if isinstance(ids, np.ndarray):
            np.add.at(self.log_probs, (np.arange(len(ids))[:, None], columns), amounts.astype(np.float32))
        else:
            self.log_probs.scatter_add_(1, columns, amounts.to(self.log_probs.dtype))

    def bar(self, ids: Array, written: bool = False) -> None:
        """Forbid `ids` [N, M], padded with PAD. If they were all `written` before, they are sure to have columns."""
        columns = ids if written and self.columns.table is None else self.columns.of(ids)
        if isinstance(ids, np.ndarray):
            self.log_probs[np.arange(len(ids))[:, None], columns] = -np.inf
        else:
            self.log_probs.scatter_(1, columns, -np.inf)

    def bar_where(self, mask: Array, columns: int | slice = slice(None)) -> None:
        if isinstance(self.log_probs, np.ndarray):
            np.copyto(self.log_probs[:, columns], -np.inf, where=mask)
        else:
            self.log_probs[:, columns].masked_fill_(mask, -np.inf)


@dataclass
class Constraint:
    """As a dataclass it is a nest: a CUDA graph copies its arrays, and takes its other attributes for constants."""

    def apply(self, step: Step, state: Any) -> Any:
        """Change `step.log_probs` in place, without reading any array's value in Python.

        `state` is None at first, and after that what the last call returned, reordered with the hypotheses: an array,
        or a named tuple of arrays, of shapes that do not change.
        """
        raise NotImplementedError


class States(NamedTuple):
    """What each hypothesis carries from step to step."""

    models: Any
    constraints: list[Any]


class Decoding:
    """An engine's subclass runs the network. Every source that is still here has equally many rows."""

    def __init__(self, source: Array, columns: Columns, constraints: Sequence[Constraint], first_state: Any) -> None:
        self.sources = namespace(source).arange(len(source), device=source.device)  # the places of those still here
        self.columns = columns
        self.constraints = constraints
        self.first_states = States(first_state, [None] * len(constraints))  # with one row for each source

    def predict(self, last: Array, state: Any) -> tuple[Array, Any]:
        """The network's log-probabilities [N, columns.width] after the ids `last` [N, 1], and its next state."""
        raise NotImplementedError

    def select(self, states: States, rows: Array, count: int) -> States:
        """These of the `count` rows."""
        raise NotImplementedError

    def narrow(self, kept: Array) -> None:
        """Keep the memory of only these of the sources that are still here, in this order."""
        raise NotImplementedError

    def best_extensions(self, log_probs: Array, totals: Array, width: int) -> tuple[Array, Array, Array]:
        """Each source's 2 * `width` best ways to extend hypotheses whose log-probabilities are `totals` [B, K].

        Gives their log-probabilities, the hypotheses that they extend, and their columns, best first.
        """
        raise NotImplementedError

    def next_log_probs(self, tokens: Array, length: Array, last: Array, states: States) -> tuple[Array, States]:
        """[N, columns.width], after the constraints. The arguments are those of `Step`."""
        log_probs, model_states = self.predict(last, states.models)
        shape = (len(self.sources), len(tokens) // len(self.sources))
        sources = namespace(tokens).broadcast_to(self.sources[:, None], shape).reshape(-1)
        step = Step(log_probs, self.columns, tokens, length, last, sources)
        own = [each.apply(step, state) for each, state in zip(self.constraints, states.constraints, strict=True)]
        log_probs[:, PAD : BOS + 1 : BOS - PAD] = -np.inf  # just those two columns
        return log_probs, States(model_states, own)

    def go_on_with(self, unfinished: Array, width: int) -> Array:
        """Drop the sources that are not in the mask `unfinished`. Gives the rows that stay, of `width` for each.

        The last sources take the places of those that leave, so that little memory has to move.
        """
        xp = namespace(self.sources)
        unfinished = on_host(unfinished)
        kept = np.arange(np.count_nonzero(unfinished))
        kept[~unfinished[: len(kept)]] = len(kept) + np.flatnonzero(unfinished[len(kept) :])
        kept = xp.asarray(kept, device=self.sources.device)
        self.narrow(kept)
        self.sources = self.sources[kept]
        self.columns = self.columns.narrow(kept)
        return (kept[:, None] * width + xp.arange(width, device=kept.device)).reshape(-1)
