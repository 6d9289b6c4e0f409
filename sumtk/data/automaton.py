"""A rule on which token may follow which, as arrays that any engine can apply."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sumtk.data.vocabulary import EOS

BARRED = 0  # the state that a token which may not be written leads to


class Automaton(NamedTuple):
    """A finite-state automaton for each source of a batch, all in one table. Tokens that act alike share a class."""

    classes: np.ndarray  # [V]: each id's class
    transitions: np.ndarray  # [states, classes]: the next state
    starts: np.ndarray  # [B]: each source's first state

    def finishable(self, source: int, ids: Sequence[int]) -> list[int]:
        """The longest start of `ids` after which the summary may end."""
        state = self.starts[source]
        length = 0
        for count, token in enumerate(ids, 1):
            state = self.transitions[state, self.classes[token]]
            if self.transitions[state, self.classes[EOS]] != BARRED:
                length = count
        return list(ids[:length])
