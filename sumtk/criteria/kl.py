from dataclasses import dataclass

from torch import Tensor

from sumtk.criteria.base import Criterion, Step, Term
from sumtk.nn.gaussian import kl_from_prior
from sumtk.options import option
from sumtk.registry import CRITERIA


def _divergence(step: Step) -> Tensor:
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
        divergence = _divergence(step)
        warmth = min(1.0, step.update / max(self.options.kl_warmup_updates, 1))
        return Term(warmth * divergence, step.per_token("kl", divergence))


@CRITERIA.register("vib")
class VIB(Criterion):
    """The same divergence as the compression term of a variational information bottleneck (Alemi et al. 2017)."""

    default_weight = 1e-3
    needs = ("mean", "log_variance")
    implies = {"bottleneck": True}

    def forward(self, step: Step) -> Term:
        divergence = _divergence(step)
        return Term(divergence, step.per_token("vib", divergence))
