from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sumtk.core.options import option
from sumtk.core.registry import CRITERIA
from sumtk.data.vocabulary import PAD, Vocabulary
from sumtk.models.layers.embedding import Embedding
from sumtk.text.pipeline import Pipeline
from sumtk.training.criteria.base import Criterion, Statistics, Step, Term
from sumtk.training.criteria.policy import draw, policy_loss

_WIDTHS = (1, 2, 3, 4)


@dataclass(frozen=True)
class AdversarialOptions:
    discriminator_warmup_updates: int = option(
        500, "Updates in which the discriminator learns but gives no rewards yet.", min=0
    )
    discriminator_dim: int = option(64, "Width of the discriminator's embeddings and filters.", min=1)
    discriminator_lr: float = option(1e-3, "The discriminator's Adam rate.", min=0)
    rollouts: int = option(4, "Monte Carlo completions of each prefix.", min=1)


class Discriminator(nn.Module):
    """A text CNN: the log-odds that a person wrote each of [N, L]. Copied unknown words look like UNK to it.

    Departure: each word's vector also says whether the word came earlier in the summary. Repeating is a generator's
    commonest fault, and from word identity alone a small corpus does not teach convolutions to see it.
    """

    def __init__(self, size: int, dim: int) -> None:
        super().__init__()
        self.embedding = Embedding(size, dim, scaled=True)
        self.repeated = nn.Embedding(2, dim)
        self.filters = nn.ModuleList(nn.Conv1d(dim, dim, width) for width in _WIDTHS)
        self.verdict = nn.Linear(len(_WIDTHS) * dim, 1)

    def forward(self, ids: Tensor) -> Tensor:
        real = (ids != PAD)[:, None]
        repeated = (ids[:, :, None] == ids[:, None]).tril(-1).any(-1)
        words = (self.embedding(ids) + self.repeated(repeated.long())).mT * real
        # Only windows that start at a real token count, so the amount of padding gives nothing away.
        found = [
            (conv(F.pad(words, (0, width - 1))).relu() * real).amax(-1)
            for conv, width in zip(self.filters, _WIDTHS, strict=True)
        ]
        return self.verdict(F.dropout(torch.cat(found, dim=-1), 0.25, self.training))[:, 0].float()


@CRITERIA.register("adversarial")
class Adversarial(Criterion):
    """Policy gradient on a discriminator's belief that a person wrote the summary (Liu et al. 2018).

    Both networks step once an update, each on its own loss. The batch's mean reward is the baseline.
    """

    Options = AdversarialOptions
    implies = {"best_checkpoint_metric": "rougeL"}

    def __init__(self, options: AdversarialOptions, vocabulary: Vocabulary, pipeline: Pipeline) -> None:
        super().__init__(options, vocabulary, pipeline)
        self.discriminator = Discriminator(len(vocabulary), options.discriminator_dim)

    def make_optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.options.discriminator_lr, fused=True)

    def completions(self, step: Step, drawn: Tensor, length: int) -> Tensor:
        """[B, length, L]: `drawn` [B, L] up to and including each position, and a fresh draw from there on."""
        kept = torch.ones(length, drawn.size(1), dtype=torch.bool, device=drawn.device).tril()
        return draw(step, length, drawn[:, None].masked_fill(~kept, PAD))

    @torch.no_grad()
    def rewards(self, step: Step, drawn: Tensor) -> Tensor:
        """[B, L]: the mean verdict on the completions of each prefix."""
        length = int((drawn != PAD).sum(1).max())
        self.discriminator.eval()
        verdicts = [
            self.discriminator(self.completions(step, drawn, length).flatten(0, 1)).sigmoid()
            for _ in range(self.options.rollouts)
        ]
        self.discriminator.train(self.training)
        return F.pad(torch.stack(verdicts).mean(0).view(len(drawn), length), (0, drawn.size(1) - length))

    def forward(self, step: Step) -> Term:
        drawn = draw(step, 1)[:, 0]
        human = self.discriminator(step.batch.targets)
        machine = self.discriminator(drawn)
        own_loss = F.softplus(-human).sum() + F.softplus(machine).sum()
        statistics: Statistics = {"discriminator_accuracy": ((human > 0).sum() + (machine <= 0).sum(), 2 * len(drawn))}
        if not self.training or step.update <= self.options.discriminator_warmup_updates:
            return Term(own_loss.new_zeros(()), statistics, own_loss)
        rewards = self.rewards(step, drawn)
        real = drawn != PAD
        statistics["discriminator_reward"] = total, count = (rewards * real).sum(), real.sum()
        return Term(policy_loss(step, drawn, rewards - total / count), statistics, own_loss)
