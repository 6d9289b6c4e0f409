"""The extractive features of ABS+ (Rush et al. 2015), as bonuses that work with any model."""

from collections.abc import Sequence

import numpy as np

from sumtk.data.vocabulary import FIRST_WORD, PAD
from sumtk.engines.search.decoding import Constraint, Step
from sumtk.models.runtime.namespace import Array, masked, namespace, padded

_NO_TOKEN = -1


class Extractive(Constraint):
    """For a candidate w after y'', y': is w in the source; is (y', w); is (y'', y', w); does w come before a y'?

    A feature counts once, so only the first position of each word, bigram and trigram of the source carries it.
    """

    def __init__(self, source: Array, weights: Sequence[float]) -> None:
        self.weights = tuple(map(float, weights))
        self.words = masked(source, source < FIRST_WORD, PAD)  # special tokens never match
        self.before = padded(self.words, 1, 0, PAD)[:, :-1]
        older = padded(self.words, 2, 0, PAD)[:, :-2]
        same = namespace(source).tril(self.words[:, :, None] == self.words[:, None], -1)  # [B, S, S]: an earlier one
        self.is_first = ~same.any(-1) & (self.words != PAD)
        same &= self.before[:, :, None] == self.before[:, None]
        broken = (self.words == PAD) | (self.before == PAD)
        self.bigram_start = masked(self.before, same.any(-1) | broken, _NO_TOKEN)
        same &= older[:, :, None] == older[:, None]
        self.trigram_start = masked(older, same.any(-1) | broken | (older == PAD), _NO_TOKEN)

    def _feature(self, number: int, history: Array, sources: Array) -> Array:
        """[N, S]: the source's positions that carry it, after `history`: the last token, or the last two."""
        last = history[:, -1:]
        if number == 0:
            return self.is_first[sources]
        if number == 1:
            return self.bigram_start[sources] == last
        if number == 2:
            return (self.trigram_start[sources] == history[:, :1]) & (self.before[sources] == last)
        lasts = ((self.words[sources] == last) & (last != PAD)).cumsum(1)
        return self.is_first[sources] & (lasts < lasts[:, -1:])

    def apply(self, step: Step, state: None) -> None:
        """New models store only the first two weights, so a feature without one is not worked out."""
        history = step.latest(2) if self.weights[2] else step.last
        wanted = [number for number, weight in enumerate(self.weights) if weight]
        bonuses = [self.weights[number] * self._feature(number, history, step.sources) for number in wanted]
        step.add(self.words[step.sources], sum(bonuses[1:], bonuses[0]))

    def totals(self, summaries: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """The features [N, 4] summed over whole summaries [N, T]."""
        totals = np.zeros((len(summaries), 4))
        histories = padded(summaries, 2, 0, PAD)
        for at in range(summaries.shape[1]):
            is_next = self.words[sources] == summaries[:, at, None]
            for number in range(4):
                totals[:, number] += (self._feature(number, histories[:, at : at + 2], sources) & is_next).sum(1)
        return totals
