"""One or more models with their encoded sources: all that is needed to score the next token."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from sumtk.data.vocabulary import FIRST_WORD, PAD, Vocabulary
from sumtk.engines.pytorch.top_k import best_extensions
from sumtk.engines.search.decoding import Constraint, Decoding, States
from sumtk.models.base import Memory, Model
from sumtk.models.columns import Columns
from sumtk.models.heads import HeadCache
from sumtk.models.history import reorder
from sumtk.models.nest import select_rows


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
        return Columns.whole(len(vocabulary), memory.ids, any(model.head.copies for model in models))
    source = memory.ids.masked_fill(~memory.mask, PAD)
    return Columns.shortlist(len(vocabulary), source, _most_frequent(vocabulary, shared, source.device))


class Ensemble(Decoding):
    """It averages its members' probabilities. A single model is an ensemble of one."""

    best_extensions = staticmethod(best_extensions)

    def __init__(
        self,
        models: Sequence[Model],
        memories: Sequence[Memory],
        constraints: Sequence[Constraint] = (),
        shortlist: int = 0,
    ) -> None:
        columns = _choose_columns(models, memories[0], shortlist)
        pairs = list(zip(models, memories, strict=True))
        self._members = [
            _Member(model, memory._replace(initial=None), model.head.bind(memory, columns)) for model, memory in pairs
        ]
        super().__init__(memories[0].ids, columns, constraints, [model.start(memory) for model, memory in pairs])

    def predict(self, last: Tensor, state: list[Any]) -> tuple[Tensor, list[Any]]:
        each = []
        states = []
        for member, own in zip(self._members, state, strict=True):
            output, own = member.model.decode(last, member.memory, own)
            each.append(member.model.head.log_probs(output, self.columns, member.bound))
            states.append(own)
        return each[0] if len(each) == 1 else torch.stack(each).logsumexp(0) - math.log(len(each)), states

    def select(self, states: States, rows: Tensor, count: int) -> States:
        return reorder(states, rows) if len(rows) == count else select_rows(states, rows, count)

    def narrow(self, kept: Tensor) -> None:
        count = len(self.sources)
        for member in self._members:
            member.memory = select_rows(member.memory, kept, count)
            member.bound = member.bound._replace(per_source=select_rows(member.bound.per_source, kept, count))
