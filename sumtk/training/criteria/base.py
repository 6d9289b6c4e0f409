"""What a loss term is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.base import Memory, Model, Output
from sumtk.models.heads import TargetScores
from sumtk.text.pipeline import Pipeline

Statistics = dict[str, tuple[Tensor, Tensor | float]]  # name -> (a sum, its count); the log shows their ratio


class Step(NamedTuple):
    """One teacher-forced pass over one batch."""

    model: Model
    batch: Batch
    memory: Memory
    output: Output
    scores: TargetScores
    update: int  # counted from 1

    def real(self, per_token: Tensor) -> Tensor:
        """[B, T, ...] as [R, ...], without the padding."""
        return per_token.flatten(0, 1).index_select(0, self.batch.real)

    def per_token(self, name: str, total: Tensor) -> Statistics:
        return {name: (total, len(self.batch.real))}


class Term(NamedTuple):
    loss: Tensor  # a sum, never a mean: the objective weights it, and divides once for the whole update
    statistics: Statistics
    own_loss: Tensor | float = 0.0  # trains the criterion's own parameters, unweighted


@dataclass(frozen=True)
class NoOptions:
    pass


class Criterion(nn.Module):
    Options: ClassVar[type] = NoOptions
    default_weight: ClassVar[float] = 1.0
    needs: ClassVar[tuple[str, ...]] = ()  # the facts that the model must report
    implies: ClassVar[Mapping[str, Any]] = {}  # options that asking for this criterion sets, where they exist

    def __init__(self, options: Any, vocabulary: Vocabulary, pipeline: Pipeline) -> None:
        super().__init__()
        self.options = options
        self.pipeline = pipeline

    def forward(self, step: Step) -> Term:
        raise NotImplementedError

    def make_optimizer(self) -> torch.optim.Optimizer | None:
        """The optimiser of this criterion's own parameters, if it has any."""
        return None
