"""What search adds to the models' log-probabilities before it chooses: -inf to forbid a token, or a bonus.

A new constraint is a class here, a line in `constraints_for`, and its option in `SearchOptions`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from sumtk.data.automaton import BARRED
from sumtk.data.vocabulary import EOS, UNK, Vocabulary
from sumtk.engines.engine import Rules
from sumtk.engines.search.budget import Budget, WithinBudget
from sumtk.engines.search.decoding import Constraint, Step
from sumtk.engines.search.extractive import Extractive
from sumtk.engines.search.repeats import NoRepeats, kinds_of
from sumtk.models.runtime.namespace import Array, gather, masked, namespace, windows
from sumtk.models.search_options import SearchOptions

_MOST_STATES_KEPT = 256


def constraints_for(options: SearchOptions, rules: Rules, vocabulary: Vocabulary, source: Array) -> list[Constraint]:
    """Their arrays are of the same library as `source` [B, S], and on its device."""
    send = partial(namespace(source).asarray, device=source.device)
    constraints: list[Constraint] = []
    if rules.barred is not None:
        constraints.append(Barred(send(_rounded_up(rules.barred.T, options).T)))
    if rules.automaton is not None:
        classes, transitions, starts = rules.automaton
        constraints.append(FollowAutomaton(send(classes), send(_rounded_up(transitions, options)), send(starts)))
    if rules.budget is not None:
        constraints.append(WithinBudget(Budget(*map(send, rules.budget))))
    constraints.append(MinimumLength(options.min_len))
    if options.unkpen:
        constraints.append(UnknownPenalty(options.unkpen))
    if options.block_repeats:
        constraints.append(NoRepeats(send(kinds_of(vocabulary)), options.no_repeat_ngram_size, options.max_len))
    elif options.no_repeat_ngram_size:
        constraints.append(NoRepeatedNgram(options.no_repeat_ngram_size, vocabulary.sentence_marks))
    if any(options.extractive_weights):
        constraints.append(Extractive(source, options.extractive_weights))
    return constraints


def _rounded_up(table: np.ndarray, options: SearchOptions) -> np.ndarray:
    """Each shape needs a CUDA graph of its own, so for those the rows are filled with zeros to a power of two."""
    missing = (1 << (len(table) - 1).bit_length()) - len(table)
    return np.pad(table, ((0, missing), (0, 0))) if options.cuda_graphs else table


@dataclass
class MinimumLength(Constraint):
    length: int

    def apply(self, step: Step, state: None) -> None:
        step.bar_where(step.length < self.length, EOS)


@dataclass
class UnknownPenalty(Constraint):
    amount: float

    def apply(self, step: Step, state: None) -> None:
        unknown = step.log_probs[:, UNK]
        unknown -= self.amount


@dataclass
class NoRepeatedNgram(Constraint):
    """An n-gram that holds one of `exempt` may recur: every pair of sentences meets in `. </t> <t>`."""

    size: int
    exempt: Sequence[int] = ()

    def apply(self, step: Step, state: None) -> None:
        if self.size > step.tokens.shape[1]:
            return
        ngrams = windows(step.tokens, self.size)  # those not yet written end in PAD
        repeats = (ngrams[..., :-1] == step.latest(self.size - 1)[:, None]).all(-1)
        for token in self.exempt:
            repeats &= (ngrams != token).all(-1)
        step.bar(ngrams[..., -1] * repeats, written=True)  # PAD, which is 0, elsewhere


@dataclass
class Barred(Constraint):
    ids: Array  # [B, M], padded with PAD

    def apply(self, step: Step, state: None) -> None:
        step.bar(self.ids[step.sources])


@dataclass
class FollowAutomaton(Constraint):
    """It holds the arrays of an `Automaton`. Its state [N] is the automaton's, for each hypothesis."""

    classes: Array
    transitions: Array
    starts: Array
    _barred: dict[int, np.ndarray] = field(default_factory=dict)  # by state

    def apply(self, step: Step, state: Array | None) -> Array:
        xp = namespace(step.last)
        if state is None:
            state = self.starts[step.sources]
        else:
            state = xp.asarray(self.transitions[state, self._classes_of(step.last[:, 0])], dtype=xp.int64)
        if step.columns.ids is None and xp is np:  # a row bars few ids, so listing them beats a mask of all
            for row, own in zip(step.log_probs, state.tolist(), strict=True):
                row[self._barred_ids(own, len(row))] = -np.inf
            return state
        ids = step.columns.ids
        ids = xp.arange(step.columns.width, device=state.device) if ids is None else ids[step.sources]
        classes = xp.broadcast_to(self._classes_of(ids), step.log_probs.shape)
        step.bar_where(gather(self.transitions[state] == BARRED, classes))
        return state

    def _classes_of(self, ids: Array) -> Array:
        return self.classes[masked(ids, ids >= len(self.classes), UNK)]

    def _barred_ids(self, state: int, width: int) -> np.ndarray:
        if state not in self._barred:
            if len(self._barred) >= _MOST_STATES_KEPT:
                self._barred.clear()
            barred_classes = self.transitions[state] == BARRED
            self._barred[state] = np.flatnonzero(barred_classes[self._classes_of(np.arange(width))])
        return self._barred[state]
