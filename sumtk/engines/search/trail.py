"""What a beam search has chosen so far, on the host: which sources are done, and their best hypotheses."""

from typing import NamedTuple

import numpy as np

from sumtk.data.vocabulary import EOS
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.models.runtime.namespace import Array
from sumtk.models.search_options import SearchOptions


class Choice(NamedTuple):
    """What one step chose. Every part is [B, K], best first. A parent is a place in the step before's `ids`."""

    # The K best extensions. One that adds EOS finishes its hypothesis.
    best_log_probs: Array
    best_ids: Array
    best_parents: Array
    # The K best of those that add another token, which go on.
    log_probs: Array
    ids: Array
    parents: Array


class _Entry(NamedTuple):
    choice: Choice
    scores: np.ndarray  # [B, K]: of the hypotheses that this step finished, after the length penalty; -inf elsewhere


class Trail:
    def __init__(self, sources: int, options: SearchOptions) -> None:
        self.done = np.zeros(sources, bool)  # whatever later steps choose for these sources is passed over
        self._options = options
        self._entries: list[_Entry] = []
        self._steps = np.zeros(sources, np.int64)  # how many each source took
        self._finished = np.zeros(sources, np.int64)
        self._best_score = np.full(sources, -np.inf)

    def _scores(self, log_probs: np.ndarray, length: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            return log_probs / log_probs.dtype.type(self._options.penalty(length))

    def add(self, choice: Choice, sources: np.ndarray | None = None) -> None:
        """Note the next step. If some sources have left the batch, `sources` names those that `choice` has rows for."""
        if sources is not None and len(sources) < len(self.done):
            rows = np.zeros(len(self.done), np.int64)  # those that left are done, so any row will do for them
            rows[sources] = np.arange(len(sources))
            choice = Choice(*(part[rows] for part in choice))
        length = len(self._entries) + 1
        scores = self._scores(choice.best_log_probs, length)
        finishes = (choice.best_ids == EOS) & (scores > -np.inf)
        scores[~finishes] = -np.inf
        self._entries.append(_Entry(choice, scores))
        self._finished += finishes.sum(1)
        self._best_score = np.maximum(self._best_score, scores.max(1))

        # A source is settled once K hypotheses have finished, and no unfinished one scores above the best of them.
        leader = choice.log_probs[:, 0]
        settled = ~self.done & (self._finished >= self._options.beam)
        if not self._options.early_stopping:
            settled &= self._scores(leader, length) <= self._best_score
        self._steps[~self.done] = length
        self.done |= settled | ~np.isfinite(leader)

    def results(self) -> list[list[Hypothesis]]:
        """The `nbest` best of each source. Of equal scores, the one that finished first wins."""
        scores = np.stack([entry.scores for entry in self._entries], axis=1)  # [B, steps, K]
        return [self._best_of(source, scores[source, :steps]) for source, steps in enumerate(self._steps.tolist())]

    def _best_of(self, source: int, scores: np.ndarray) -> list[Hypothesis]:
        steps, width = scores.shape
        found = []
        for at in np.argsort(-scores, axis=None, kind="stable")[: self._options.nbest].tolist():
            step, place = divmod(at, width)
            if scores[step, place] > -np.inf:
                choice = self._entries[step].choice
                ids = self._ids(source, step, choice.best_parents[source, place])
                log_prob = choice.best_log_probs.item(source, place)
                found.append(Hypothesis(ids, log_prob, scores.item(step, place), cut=False))
        if not self.done[source]:  # it ran into --max-len
            found += self._unfinished(source, steps)
        elif not found and steps > 1:  # no token at all could follow, so the hypotheses stay as they were
            found += self._unfinished(source, steps - 1)
        found.sort(key=lambda hypothesis: -hypothesis.score)
        return found[: self._options.nbest] or [Hypothesis([], 0.0, 0.0, cut=True)]

    def _unfinished(self, source: int, length: int) -> list[Hypothesis]:
        log_probs = self._entries[length - 1].choice.log_probs[source, : self._options.nbest]
        return [
            Hypothesis(self._ids(source, length, place), log_probs.item(place), score, cut=True)
            for place, score in enumerate(self._scores(log_probs, length).tolist())
            if score > -np.inf
        ]

    def _ids(self, source: int, length: int, place: int) -> list[int]:
        """The hypothesis that had this `place` after `length` steps."""
        ids = []
        for entry in reversed(self._entries[:length]):
            ids.append(entry.choice.ids.item(source, place))
            place = entry.choice.parents.item(source, place)
        return ids[::-1]
