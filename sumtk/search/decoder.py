"""One or more models in the middle of decoding a batch. The only place where state is expanded and reordered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from sumtk.data.vocabulary import BOS, FIRST_WORD, PAD
from sumtk.model.base import Model
from sumtk.model.columns import Columns
from sumtk.model.contract import Memory
from sumtk.model.heads import HeadCache
from sumtk.model.nest import select_rows


class Hypothesis(NamedTuple):
    ids: list[int]  # extended ids, without EOS
    log_prob: float  # with the step scorers' bonuses
    score: float  # log_prob over the length penalty
    cut: bool  # it ended without EOS


class StepScorer(Protocol):
    def __call__(self, tokens: Tensor, sources: Tensor) -> tuple[Tensor, Tensor | float] | None:
        """Given the ids so far [N, t] and each row's source [N]: ids [N, M], and what to add to their scores.

        An entry that should do nothing names PAD.
        """


@dataclass
class _Member:
    model: Model
    memory: Memory
    bound: HeadCache
    state: Any


class Decoder:
    """Starts with one row a source. An ensemble averages its members' probabilities."""

    def __init__(
        self,
        models: Sequence[Model],
        memories: Sequence[Memory],
        scorers: Sequence[StepScorer] = (),
        shortlist: int = 0,
    ) -> None:
        ids, vocabulary = memories[0].ids, models[0].vocabulary
        generates = any(model.head.generates for model in models)
        if not generates or 0 < shortlist < len(vocabulary.words):
            shared = ids.new_tensor(vocabulary.by_target_frequency[: FIRST_WORD + shortlist * generates])
            self.columns = Columns.shortlist(len(vocabulary), memories[0], shared)
        else:
            self.columns = Columns.whole(len(vocabulary), memories[0], any(model.head.copies for model in models))
        self._members = [
            _Member(model, memory._replace(initial=None), model.head.bind(memory, self.columns), model.start(memory))
            for model, memory in zip(models, memories, strict=True)
        ]
        self._scorers = scorers
        self.sources = torch.arange(len(ids), device=ids.device)  # [B]: those still being decoded
        self.tokens = ids.new_zeros(len(ids), 0)  # [N, t]

    def next_log_probs(self) -> Tensor:
        """[N, columns.width], after the step scorers. Call it once between two calls of `extend`."""
        rows, length = self.tokens.shape
        last = self.tokens[:, -1:] if length else self.tokens.new_full((rows, 1), BOS)
        each = []
        for member in self._members:
            output, member.state = member.model.decode(last, member.memory, member.state)
            each.append(member.model.head.log_probs(output, self.columns, member.bound))
        log_probs = each[0] if len(each) == 1 else torch.stack(each).logsumexp(0) - math.log(len(each))

        sources = self.sources.repeat_interleave(rows // len(self.sources))
        for scorer in self._scorers:
            if (change := scorer(self.tokens, sources)) is not None:
                ids, bonus = change
                amounts = (
                    bonus.to(log_probs.dtype) if isinstance(bonus, Tensor) else log_probs.new_full(ids.shape, bonus)
                )
                log_probs.scatter_add_(1, self.columns.of(ids), amounts)
        log_probs[:, PAD] = log_probs[:, BOS] = -torch.inf
        return log_probs

    def select(self, rows: Tensor, sources: Tensor | None = None) -> None:
        """Go on with these rows, equally many for each source. `sources` names those that remain, if not all do."""
        self.tokens = self.tokens[rows]
        for member in self._members:
            member.state = select_rows(member.state, rows)
        if sources is not None:
            self.sources, self.columns = self.sources[sources], self.columns.narrow(sources)
            for member in self._members:
                member.memory = select_rows(member.memory, sources)
                member.bound = select_rows(member.bound, sources)

    def extend(self, ids: Tensor) -> None:
        self.tokens = torch.cat([self.tokens, ids.reshape(-1, 1)], dim=1)
