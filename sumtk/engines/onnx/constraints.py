"""The constraints of `sumtk.engines.pytorch`, in NumPy. Each adds -inf to forbid a token, or a bonus."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sumtk.data.automaton import BARRED, Automaton
from sumtk.data.budget import Budget
from sumtk.data.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK
from sumtk.engines.onnx.head import Head
from sumtk.models.search_options import SearchOptions

_MOST_MASKS = 256


class Step(NamedTuple):
    log_probs: np.ndarray  # [N, head.width], which constraints change in place
    tokens: np.ndarray  # [N, t]: the hypotheses so far
    sources: np.ndarray  # [N]: the place in the batch of each row's source
    head: Head

    def add(self, ids: np.ndarray, amounts: np.ndarray | float) -> None:
        """Add `amounts` to the scores of `ids` [N, M]. An entry that should do nothing names PAD."""
        rows = np.arange(len(ids))[:, None]
        self.log_probs[rows, self.head.columns_of(ids, self.sources)] += amounts


class Constraint:
    def apply(self, step: Step, state: np.ndarray | None) -> np.ndarray | None:
        """`state` is None at first, and after that what the last call returned, reordered with the hypotheses."""
        raise NotImplementedError


@dataclass
class SpecialTokens(Constraint):
    options: SearchOptions

    def apply(self, step: Step, state: np.ndarray | None) -> None:
        step.log_probs[:, [PAD, BOS]] = -np.inf
        step.log_probs[:, UNK] -= self.options.unkpen
        if step.tokens.shape[1] < self.options.min_len:
            step.log_probs[:, EOS] = -np.inf


@dataclass
class NoRepeatedNgram(Constraint):
    size: int
    exempt: Sequence[int]

    def apply(self, step: Step, state: np.ndarray | None) -> None:
        length = step.tokens.shape[1]
        if length < self.size:
            return
        ngrams = sliding_window_view(step.tokens, self.size, axis=1)
        repeats = (ngrams[..., :-1] == step.tokens[:, None, length - self.size + 1 :]).all(-1)
        for token in self.exempt:
            repeats &= (ngrams != token).all(-1)
        step.add(np.where(repeats, ngrams[..., -1], PAD), -np.inf)


@dataclass
class Barred(Constraint):
    ids: np.ndarray  # [B, M], padded with PAD

    def apply(self, step: Step, state: np.ndarray | None) -> None:
        step.add(self.ids[step.sources], -np.inf)


class FollowAutomaton(Constraint):
    """Its state [N] is the automaton's, for each hypothesis."""

    def __init__(self, automaton: Automaton) -> None:
        self._automaton = automaton
        self._barred: dict[int, np.ndarray] = {}

    def _classes_of(self, ids: np.ndarray) -> np.ndarray:
        classes = self._automaton.classes
        return classes[np.where(ids < len(classes), ids, UNK)]

    def _barred_ids(self, state: int, width: int) -> np.ndarray:
        if state not in self._barred:
            if len(self._barred) >= _MOST_MASKS:
                self._barred.clear()
            barred_classes = self._automaton.transitions[state] == BARRED
            self._barred[state] = np.flatnonzero(barred_classes[self._classes_of(np.arange(width))])
        return self._barred[state]

    def apply(self, step: Step, state: np.ndarray | None) -> np.ndarray:
        transitions = self._automaton.transitions
        if state is None:
            state = self._automaton.starts[step.sources]
        else:
            state = transitions[state, self._classes_of(step.tokens[:, -1])]
        if step.head.ids is None:
            for row, own in zip(step.log_probs, state.tolist(), strict=True):
                row[self._barred_ids(own, len(row))] = -np.inf
        else:
            classes = self._classes_of(step.head.ids[step.sources])
            step.log_probs[transitions[state[:, None], classes] == BARRED] = -np.inf
        return state


class WithinBudget(Constraint):
    """Its state [N, M + 2] holds the room that is left, the charge and the rank."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def apply(self, step: Step, state: np.ndarray | None) -> np.ndarray:
        budget = self._budget
        count = len(step.tokens)
        if state is None:
            rank = np.zeros((count, 1), np.int64)
            room = budget.limits[step.sources]
            carried = np.zeros((count, 1))
        else:
            last = step.tokens[:, -1:]
            rank = (budget.ranks * (last == budget.closers)).max(1, keepdims=True)
            room = state[:, :-2].astype(np.int64) - budget.costs[step.sources, last[:, 0]]
            carried = np.where(rank > state[:, -1:], 0, state[:, -2:-1])
        places = room.clip(0, budget.charges.shape[1] - 1).T
        charge = np.take_along_axis(budget.charges, places, axis=1).max(0)[:, None]

        change = np.where((room < 0).any(1, keepdims=True), -np.inf, carried - charge)
        step.log_probs[:] += change.astype(np.float32)
        step.add(np.tile(budget.closers, (count, 1)), charge * (budget.ranks > rank))
        return np.concatenate([room, charge, rank], axis=1, dtype=np.float64)


class Extractive(Constraint):
    """The bonuses of `sumtk.engines.search.extractive`."""

    def __init__(self, source: np.ndarray, weights: Sequence[float]) -> None:
        self._words = np.where(source < FIRST_WORD, PAD, source)
        self._first = (self._words[:, :, None] == self._words[:, None]).argmax(-1)
        self._weights = np.array(weights, np.float32)

    def apply(self, step: Step, state: np.ndarray | None) -> None:
        words = self._words[step.sources]
        real = words != PAD
        history = np.pad(step.tokens, ((0, 0), (2, 0)), constant_values=PAD)
        is_older = (words == history[:, -2, None]) & real
        is_last = (words == history[:, -1, None]) & real
        bigram = np.pad(is_last, ((0, 0), (1, 0)))[:, :-1]
        trigram = bigram & np.pad(is_older, ((0, 0), (2, 0)))[:, :-2]
        reordered = is_last.cumsum(1) < is_last.sum(1, keepdims=True)

        # A word has a feature if any of its positions has.
        first = self._first[step.sources]
        rows, positions, features = np.nonzero(np.stack([real, bigram, trigram, reordered], axis=-1) & real[..., None])
        found = np.zeros((*words.shape, 4), np.float32)
        found[rows, first[rows, positions], features] = 1
        step.add(np.where(first == np.arange(words.shape[1]), words, PAD), (found * self._weights).sum(-1))
