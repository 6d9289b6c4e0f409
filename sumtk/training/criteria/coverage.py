import torch

from sumtk.core.registry import CRITERIA
from sumtk.training.criteria.base import Criterion, Step, Term


@CRITERIA.register("coverage")
class Coverage(Criterion):
    """Penalty for attending again where attention has already been (See et al. 2017)."""

    needs = ("coverage",)
    implies = {"attention": "coverage"}

    def forward(self, step: Step) -> Term:
        assert step.output.attention is not None
        overlap = step.real(torch.minimum(step.output.attention, step.output.facts["coverage"]).sum(-1)).sum()
        return Term(overlap, step.per_token("coverage", overlap))
