from sumtk.core.registry import CRITERIA
from sumtk.training.criteria.base import Criterion, Step, Term
from sumtk.training.criteria.kl import summed_divergence


@CRITERIA.register("vib")
class VIB(Criterion):
    """KL divergence as the compression term of a variational information bottleneck (Alemi et al. 2017)."""

    default_weight = 1e-3
    needs = ("mean", "log_variance")
    implies = {"bottleneck": True}

    def forward(self, step: Step) -> Term:
        divergence = summed_divergence(step)
        return Term(divergence, step.per_token("vib", divergence))
