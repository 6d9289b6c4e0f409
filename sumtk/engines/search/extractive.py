"""The extractive features of ABS+ (Rush et al. 2015), as bonuses that work with any model."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.data.vocabulary import FIRST_WORD, PAD
from sumtk.engines.search.constraints import Constraint, Prefix, add_to
from sumtk.models.columns import Columns

_NO_TOKEN = -1


class Extractive(Constraint):
    """For a candidate w after y'', y': is w in the source; is (y', w); is (y'', y', w); does w come before a y'?"""

    def __init__(self, source: Tensor, weights: Sequence[float]) -> None:
        self.words = source.masked_fill(source < FIRST_WORD, PAD)  # special tokens never match
        self.first = (self.words[:, :, None] == self.words[:, None]).byte().argmax(-1)  # [B, S]
        self.weights = torch.tensor(weights, dtype=torch.float32, device=source.device)

    def features(self, tokens: Tensor, sources: Tensor) -> tuple[Tensor, Tensor]:
        """The source's words [N, S] and their features [N, S, 4], which stand at each word's first position only."""
        words = self.words[sources]
        first = self.first[sources]
        real = words != PAD
        history = F.pad(tokens[:, -2:], (2, 0), value=PAD)
        is_older, is_last = ((words == history[:, back, None]) & real for back in (-2, -1))
        bigram = F.pad(is_last, (1, 0))[:, :-1]
        trigram = bigram & F.pad(is_older, (2, 0))[:, :-2]
        reordered = is_last.cumsum(1) < is_last.sum(1, keepdim=True)
        found = (torch.stack([real, bigram, trigram, reordered], dim=-1) & real[..., None]).float()
        return words, torch.zeros_like(found).scatter_reduce_(1, first[..., None].expand_as(found), found, "amax")

    def bonuses(self, tokens: Tensor, sources: Tensor) -> tuple[Tensor, Tensor]:
        words, features = self.features(tokens, sources)
        return words, (features * self.weights).sum(-1)

    def apply(self, log_probs: Tensor, columns: Columns, prefix: Prefix, state: None) -> None:
        add_to(log_probs, columns, *self.bonuses(prefix.latest(2), prefix.sources))

    def totals(self, summaries: Tensor, sources: Tensor) -> Tensor:
        """The features [N, 4] summed over whole summaries [N, T]."""
        totals = self.weights.new_zeros(len(summaries), 4)
        for at in range(summaries.size(1)):
            words, features = self.features(summaries[:, :at], sources)
            totals += (features * (words == summaries[:, at, None])[..., None]).sum(1)
        return totals


class WordsAndBigrams(Constraint):
    """`Extractive` for the first two features alone, as new models store it, in under a third of the operations."""

    def __init__(self, source: Tensor, word_bonus: float, bigram_bonus: float) -> None:
        self.words = source.masked_fill(source < FIRST_WORD, PAD)
        before = F.pad(self.words, (1, 0), value=PAD)[:, :-1]
        same_word = self.words[:, :, None] == self.words[:, None]
        same_bigram = same_word & (before[:, :, None] == before[:, None])
        # A bonus counts once, so only the first position of each word, and of each bigram, carries it.
        self.word_bonuses = word_bonus * ~same_word.tril(-1).any(-1)
        self.before = before.masked_fill(same_bigram.tril(-1).any(-1) | (before == PAD), _NO_TOKEN)
        self.bigram_bonus = bigram_bonus

    def apply(self, log_probs: Tensor, columns: Columns, prefix: Prefix, state: None) -> None:
        follows = self.before[prefix.sources] == prefix.last
        bonuses = self.word_bonuses[prefix.sources].add_(follows, alpha=self.bigram_bonus)
        add_to(log_probs, columns, self.words[prefix.sources], bonuses)


def source_bonuses(source: Tensor, weights: Sequence[float]) -> Constraint:
    word, bigram, *others = map(float, weights)
    return Extractive(source, weights) if any(others) else WordsAndBigrams(source, word, bigram)
