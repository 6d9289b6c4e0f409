"""What search adds to the models' log-probabilities before it chooses: -inf to forbid a token, or a bonus."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.data.automaton import BARRED, Automaton
from sumtk.data.vocabulary import EOS, PAD, UNK
from sumtk.models.columns import Columns


class Prefix(NamedTuple):
    """The hypotheses so far. The shapes are the same at every step."""

    tokens: Tensor  # [N, L]: `length` ids, then PAD
    length: Tensor  # a scalar
    last: Tensor  # [N, 1]: the latest id, or BOS
    sources: Tensor  # [N]: the place in the batch of each row's source

    def latest(self, count: int) -> Tensor:
        """The last `count` ids [N, count], with PAD for those before the start."""
        windows = F.pad(self.tokens, (count, 0), value=PAD).unfold(1, count, 1)  # one for each length
        return windows.index_select(1, self.length.view(1))[:, 0]


class Constraint:
    def apply(self, log_probs: Tensor, columns: Columns, prefix: Prefix, state: Any) -> Any:
        """Change `log_probs` [N, columns.width] in place, without reading any tensor's value in Python.

        `state` is None at first, and after that what the last call returned, reordered with the hypotheses.
        """
        raise NotImplementedError

    def padded(self) -> "Constraint":
        """The same rule, with tensors whose shapes vary less from batch to batch, since each shape needs a CUDA graph.

        A graph copies the tensors among a constraint's attributes, and takes the other attributes for constants.
        """
        return self


def _up_to_a_power_of_two(count: int) -> int:
    """How much must be added to `count`."""
    return (1 << (count - 1).bit_length()) - count


def add_to(log_probs: Tensor, columns: Columns, ids: Tensor, amounts: Tensor | float) -> None:
    """Add `amounts` to the scores of `ids` [N, M]. An entry that should do nothing names PAD."""
    if isinstance(amounts, Tensor):
        log_probs.scatter_add_(1, columns.of(ids), amounts.to(log_probs.dtype))
    elif amounts == -torch.inf:
        log_probs.scatter_(1, columns.of(ids), amounts)
    else:
        log_probs.scatter_add_(1, columns.of(ids), log_probs.new_full(ids.shape, amounts))


@dataclass
class MinimumLength(Constraint):
    length: int

    def apply(self, log_probs: Tensor, columns: Columns, prefix: Prefix, state: None) -> None:
        log_probs[:, EOS].masked_fill_(prefix.length < self.length, -torch.inf)


@dataclass
class UnknownPenalty(Constraint):
    amount: float

    def apply(self, log_probs: Tensor, columns: Columns, prefix: Prefix, state: None) -> None:
        log_probs[:, UNK].sub_(self.amount)


@dataclass
class NoRepeatedNgram(Constraint):
    """An n-gram that holds one of `exempt` may recur: every pair of sentences meets in `. </t> <t>`."""

    size: int
    exempt: Sequence[int] = ()

    def apply(self, log_probs: Tensor, columns: Columns, prefix: Prefix, state: None) -> None:
        if self.size > prefix.tokens.size(1):
            return
        ngrams = prefix.tokens.unfold(1, self.size, 1)  # [N, count, size]; those not yet written end in PAD
        repeats = (ngrams[..., :-1] == prefix.latest(self.size - 1)[:, None]).all(-1)
        for token in self.exempt:
            repeats &= (ngrams != token).all(-1)
        barred = ngrams[..., -1] * repeats  # PAD, which is 0, elsewhere
        log_probs.scatter_(1, barred if columns.table is None else columns.of(barred), -torch.inf)


@dataclass
class Barred(Constraint):
    ids: Tensor  # [B, M], padded with PAD

    def apply(self, log_probs: Tensor, columns: Columns, prefix: Prefix, state: None) -> None:
        add_to(log_probs, columns, self.ids[prefix.sources], -torch.inf)

    def padded(self) -> "Barred":
        return Barred(F.pad(self.ids, (0, _up_to_a_power_of_two(self.ids.size(1))), value=PAD))


class FollowAutomaton(Constraint):
    """Its state [N] is the automaton's, for each hypothesis."""

    def __init__(self, automaton: Automaton, device: torch.device) -> None:
        self.classes = torch.from_numpy(automaton.classes).to(device)
        self.transitions = torch.from_numpy(automaton.transitions).to(device)
        self.starts = torch.from_numpy(automaton.starts).to(device)

    def apply(self, log_probs: Tensor, columns: Columns, prefix: Prefix, state: Tensor | None) -> Tensor:
        if state is None:
            state = self.starts[prefix.sources]
        else:
            state = self.transitions[state, self._classes_of(prefix.last[:, 0])].long()
        barred_classes = self.transitions[state] == BARRED  # [N, classes]
        if columns.ids is None:
            ids = torch.arange(columns.width, device=state.device)[None]
        else:
            ids = columns.ids.repeat_interleave(len(state) // len(columns.ids), dim=0)
        log_probs.masked_fill_(barred_classes.gather(1, self._classes_of(ids).expand_as(log_probs)), -torch.inf)
        return state

    def padded(self) -> "FollowAutomaton":
        padded = copy.copy(self)
        padded.transitions = F.pad(self.transitions, (0, 0, 0, _up_to_a_power_of_two(len(self.transitions))))
        return padded

    def _classes_of(self, ids: Tensor) -> Tensor:
        return self.classes[ids.masked_fill(ids >= len(self.classes), UNK)]


class StepScorer(Protocol):
    """The form in which callers of `search` give constraints of their own."""

    def __call__(self, tokens: Tensor, sources: Tensor) -> tuple[Tensor, Tensor | float] | None:
        """Given the ids so far [N, t] and each row's source [N]: ids [N, M], and what to add to their scores."""


@dataclass
class FromStepScorer(Constraint):
    """It has to read the length, so a GPU is waited for at every step."""

    scorer: StepScorer

    def apply(self, log_probs: Tensor, columns: Columns, prefix: Prefix, state: None) -> None:
        change = self.scorer(prefix.tokens[:, : int(prefix.length)], prefix.sources)
        if change is not None:
            add_to(log_probs, columns, *change)
