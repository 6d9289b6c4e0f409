"""A language model as a constraint: each candidate gains `weight` times its log-probability there (shallow fusion).

The two models have a vocabulary each, and their words are matched by spelling. That includes the source's words that
the summarizer can only copy. A word that the language model does not know gets the mean log-probability of the words
that it expects at that place. So a copied name is treated as an ordinary word, and not as a very rare one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.data.batch import Batch, pad, send
from sumtk.data.vocabulary import FIRST_WORD, UNK, Vocabulary
from sumtk.engines.search.decoding import Constraint, Step
from sumtk.models.base import Memory, Model
from sumtk.models.columns import Columns


class Matched:
    """A language model, and its id for each id of a summarizer's vocabulary: UNK where it lacks the word."""

    def __init__(self, model: Model, vocabulary: Vocabulary, device: torch.device) -> None:
        self.model = model
        self.ids = torch.tensor([*range(FIRST_WORD), *self._look_up(vocabulary.words)], device=device)

    def _look_up(self, words: Sequence[str]) -> list[int]:
        known = self.model.vocabulary.ids
        return [known.get(word, UNK) for word in words]

    def constraint(self, batch: Batch, weight: float) -> "LanguageModelBonus":
        source_ids = pad([self._look_up(words) for words in batch.units])
        source_ids = F.pad(source_ids, (0, batch.source.size(1) - source_ids.size(1)))  # a graph's batch is wider
        return LanguageModelBonus(self.model, self.ids, send(source_ids, self.ids.device), weight)


@dataclass
class LanguageModelBonus(Constraint):
    """Its state is the language model's, for each hypothesis."""

    model: Model
    word_ids: Tensor  # [V]: the language model's id for each of the summarizer's
    source_ids: Tensor  # [B, S]: and for each word of each source
    weight: float

    def apply(self, step: Step, state: Any) -> Any:
        log_probs = step.log_probs
        source_ids = self.source_ids[step.sources]
        scores, state = self._next_scores(self._translate(step.last, source_ids), state)
        if step.columns.ids is None:  # the vocabulary and then, if a model copies, the source's positions
            size = len(self.word_ids)
            log_probs[:, :size].add_(scores.gather(1, self.word_ids.expand(len(scores), -1)), alpha=self.weight)
            if step.columns.width > size:
                log_probs[:, size:].add_(scores.gather(1, source_ids), alpha=self.weight)
        else:
            candidates = step.columns.ids[step.sources]
            log_probs.add_(scores.gather(1, self._translate(candidates, source_ids)), alpha=self.weight)
        return state

    def _translate(self, ids: Tensor, source_ids: Tensor) -> Tensor:
        """The language model's ids for the summarizer's extended `ids` [N, M]."""
        size = len(self.word_ids)
        copied = source_ids.gather(1, (ids - size).clamp(min=0))
        return torch.where(ids < size, self.word_ids[ids.clamp(max=size - 1)], copied)

    def _next_scores(self, last: Tensor, state: Any) -> tuple[Tensor, Any]:
        """[N, the language model's vocabulary]: its log-probabilities after `last` [N, 1], but the mean for UNK."""
        head = self.model.head
        no_source = Memory(last, torch.ones_like(last, dtype=torch.bool), keys=None)
        output, state = self.model.decode(last, no_source, self.model.start(no_source) if state is None else state)
        every_word = Columns(head.size)
        scores = head.log_probs(output, every_word, head.bind(no_source, every_word))
        words = scores[:, FIRST_WORD:]
        scores[:, UNK] = words.softmax(-1).mul_(words).sum(-1)
        return scores, state
