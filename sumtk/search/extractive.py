"""The extractive features of ABS+ (Rush et al. 2015), as bonuses that work with any model."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.data.vocabulary import FIRST_WORD, PAD
from sumtk.model.columns import Columns
from sumtk.search.constraints import Constraint, Prefix, add_to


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
