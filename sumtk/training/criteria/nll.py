from dataclasses import dataclass

from sumtk.core.options import option
from sumtk.core.registry import CRITERIA
from sumtk.training.criteria.base import Criterion, Step, Term


@dataclass(frozen=True)
class NLLOptions:
    label_smoothing: float = option(0.0, "Share of each target that is spread over the vocabulary.", min=0, max=0.99)


@CRITERIA.register("nll")
class NLL(Criterion):
    """Negative log-likelihood of the reference, with optional label smoothing."""

    Options = NLLOptions

    def forward(self, step: Step) -> Term:
        loss = -step.scores.target.sum()
        smoothing = self.options.label_smoothing
        if smoothing:
            loss = (1 - smoothing) * loss - smoothing * step.scores.uniform.sum()
        return Term(loss, {})
