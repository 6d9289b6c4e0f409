"""What runs the network under a `Summarizer`: arrays in, hypotheses out. Nothing here needs torch."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sumtk.data.arrays import ArrayBatcher, Arrays
from sumtk.data.automaton import Automaton
from sumtk.engines.search.budget import Budget
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.models.search_options import SearchOptions


class Rules(NamedTuple):
    """What the summaries of one batch may not hold."""

    barred: np.ndarray | None = None  # [B, M] ids, padded with PAD
    automaton: Automaton | None = None
    budget: Budget | None = None


class Replayed(NamedTuple):
    """How N summaries of T tokens were written, from sources of S units."""

    attention: np.ndarray | None  # [N, layers, T, S]
    copy_probability: np.ndarray | None  # [N, T]


class Found(NamedTuple):
    hypotheses: list[list[Hypothesis]]  # for each source, best first
    # Search keeps no attention. This works it out for some rows of the batch and their summaries [N, T], equally
    # many for each row.
    replay: Callable[[Sequence[int], np.ndarray], Replayed]


class Engine(Protocol):
    batcher: ArrayBatcher
    generates: bool  # whether any model has an output vocabulary
    reads_tags: bool
    numbers_per_token: int  # that a search holds in the CPU's memory for each token. 0 if they are too few to matter

    def search(self, arrays: Arrays, options: SearchOptions, rules: Rules, numbers: Sequence[int]) -> Found:
        """`numbers` has one for each source. With `options.seed`, it decides that source's draws in sampling."""
