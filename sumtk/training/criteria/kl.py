from dataclasses import dataclass

from torch import Tensor

from sumtk.core.options import option
from sumtk.core.registry import CRITERIA
from sumtk.models.layers.gaussian import kl_from_prior
from sumtk.training.criteria.base import Criterion, Step, Term


def summed_divergence(step: Step) -> Tensor:
    return step.real(kl_from_prior(step.output.facts["mean"], step.output.facts["log_variance"])).sum()


@dataclass(frozen=True)
class KLOptions:
    kl_warmup_updates: int = option(0, "Raise the kl term's weight from 0 over this many updates.", min=0)


@CRITERIA.register("kl")
class KL(Criterion):
    """KL divergence of each step's latent variable from its prior, with a warm-up (Li et al. 2017)."""

    Options = KLOptions
    needs = ("mean", "log_variance")

    def forward(self, step: Step) -> Term:
        divergence = summed_divergence(step)
        warmth = min(1.0, step.update / max(self.options.kl_warmup_updates, 1))
        return Term(warmth * divergence, step.per_token("kl", divergence))
