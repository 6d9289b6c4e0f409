from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch

from sumtk.core.options import option
from sumtk.core.registry import CRITERIA
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.engines.pytorch.beam import beam_search
from sumtk.models.search_options import SearchOptions
from sumtk.scoring.rouge.scorer import scorer_for
from sumtk.text.pipeline import Pipeline
from sumtk.training.criteria.base import Criterion, Step, Term
from sumtk.training.criteria.policy import decoding, draw, length_limit, policy_loss


@dataclass(frozen=True)
class SelfCriticalOptions:
    reward: Literal["rouge1", "rouge2", "rougeL"] = option("rougeL", "The measure that self-critical training raises.")
    reward_samples: int = option(1, "Summaries drawn for each source. More give a steadier gradient.", min=1)


@CRITERIA.register("self_critical")
class SelfCritical(Criterion):
    """Policy gradient on ROUGE, with the greedy summary's reward as the baseline (Paulus et al. 2018)."""

    Options = SelfCriticalOptions
    implies = {"best_checkpoint_metric": "rougeL"}

    def __init__(self, options: SelfCriticalOptions, vocabulary: Vocabulary, pipeline: Pipeline) -> None:
        super().__init__(options, vocabulary, pipeline)
        self.scorer = scorer_for(pipeline.protocol, pipeline.language)

    def reward(self, batch: Batch, row: int, ids: Sequence[int]) -> float:
        """In [0, 1], and on words: a copied word counts as itself."""
        summary = batch.words(row, ids)[0]
        reference = batch.examples[row].target
        return self.scorer.pair(self.pipeline.plain(summary), [self.pipeline.plain(reference)], self.options.reward)

    def forward(self, step: Step) -> Term:
        batch = step.batch
        count = self.options.reward_samples
        with decoding(step) as ensemble:
            greedy = beam_search(ensemble, SearchOptions(beam=1, max_len=length_limit(step)))
        drawn = draw(step, count)
        baseline = torch.tensor([self.reward(batch, row, best[0].ids) for row, best in enumerate(greedy)])
        rewards = torch.tensor(
            [[self.reward(batch, row, ids) for ids in own] for row, own in enumerate(drawn.tolist())]
        )
        advantages = (rewards - baseline[:, None]).view(-1, 1).to(drawn.device)
        return Term(
            policy_loss(step, drawn.flatten(0, 1), advantages) / count,
            {"sample_reward": (rewards.sum(), rewards.numel()), "greedy_reward": (baseline.sum(), len(baseline))},
        )
