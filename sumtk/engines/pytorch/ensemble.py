"""One or more models with their encoded sources: all that is needed to score the next token."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sumtk.data.vocabulary import BOS, FIRST_WORD, PAD, Vocabulary
from sumtk.engines.search.constraints import Constraint, Prefix
from sumtk.models.base import Model
from sumtk.models.columns import Columns
from sumtk.models.contract import Memory
from sumtk.models.heads import HeadCache
from sumtk.models.nest import select_rows


class States(NamedTuple):
    """What each hypothesis carries from step to step, as a nest with one row for each."""

    models: list[Any]
    constraints: list[Any]


@dataclass
class _Member:
    model: Model
    memory: Memory
    bound: HeadCache


@lru_cache(maxsize=8)
def _most_frequent(vocabulary: Vocabulary, count: int, device: torch.device) -> Tensor:
    """Kept, because a CUDA graph cannot copy from the host."""
    with torch.inference_mode(False):
        return torch.tensor(vocabulary.by_target_frequency[:count], device=device)


def _choose_columns(models: Sequence[Model], memory: Memory, shortlist: int) -> Columns:
    vocabulary = models[0].vocabulary
    if not any(model.head.generates for model in models):
        shared = FIRST_WORD  # they can only point, so the special ids are all that sources share
    elif 0 < shortlist < len(vocabulary.words):
        shared = FIRST_WORD + shortlist
    else:
        return Columns.whole(len(vocabulary), memory, any(model.head.copies for model in models))
    return Columns.shortlist(len(vocabulary), memory, _most_frequent(vocabulary, shared, memory.ids.device))


class Ensemble:
    """It averages its members' probabilities. A single model is an ensemble of one."""

    def __init__(
        self,
        models: Sequence[Model],
        memories: Sequence[Memory],
        constraints: Sequence[Constraint] = (),
        shortlist: int = 0,
    ) -> None:
        ids = memories[0].ids
        self.columns = _choose_columns(models, memories[0], shortlist)
        self.sources = torch.arange(len(ids), device=ids.device)  # [B]: the places in the batch of those still here
        self.constraints = constraints
        self._members = [
            _Member(model, memory._replace(initial=None), model.head.bind(memory, self.columns))
            for model, memory in zip(models, memories, strict=True)
        ]
        self.first_states = States(  # with one row for each source
            models=[model.start(memory) for model, memory in zip(models, memories, strict=True)],
            constraints=[None] * len(constraints),
        )

    def next_log_probs(
        self, tokens: Tensor, length: Tensor, states: States, last: Tensor | None = None
    ) -> tuple[Tensor, States]:
        """[N, columns.width], after the constraints. The arguments are those of `Prefix`."""
        if last is None:
            last = tokens.index_select(1, (length - 1).clamp(min=0).view(1)).masked_fill(length == 0, BOS)
        each = []
        model_states = []
        for member, state in zip(self._members, states.models, strict=True):
            output, state = member.model.decode(last, member.memory, state)
            each.append(member.model.head.log_probs(output, self.columns, member.bound))
            model_states.append(state)
        log_probs = each[0] if len(each) == 1 else torch.stack(each).logsumexp(0) - math.log(len(each))

        sources = self.sources[:, None].expand(-1, len(tokens) // len(self.sources)).flatten()
        prefix = Prefix(tokens, length, last, sources)
        constraint_states = [
            constraint.apply(log_probs, self.columns, prefix, state)
            for constraint, state in zip(self.constraints, states.constraints, strict=True)
        ]
        log_probs[:, PAD : BOS + 1 : BOS - PAD].fill_(-torch.inf)  # just those two columns
        return log_probs, States(model_states, constraint_states)

    def narrow(self, kept: Tensor) -> None:
        """Go on with only these of the sources that are still here."""
        count = len(self.sources)
        self.sources = self.sources[kept]
        self.columns = self.columns.narrow(kept)
        for member in self._members:
            member.memory = select_rows(member.memory, kept, count)
            member.bound = member.bound._replace(per_source=select_rows(member.bound.per_source, kept, count))
