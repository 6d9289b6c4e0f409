"""The model and its criteria as one module, whose output is a batch's summed loss."""

import dataclasses

import torch
from torch import Tensor, nn

from sumtk.core.errors import SumtkError
from sumtk.core.registry import CRITERIA
from sumtk.data.batch import Batch
from sumtk.data.example import Example
from sumtk.data.vocabulary import BOS, PAD
from sumtk.models.base import Memory, Model
from sumtk.models.columns import Columns
from sumtk.models.heads import TargetScores
from sumtk.text.pipeline import Pipeline
from sumtk.training.criteria.base import Statistics, Step
from sumtk.training.settings.resolving import Settings

TINY_EXAMPLE = Example(["a", "b"], [0, 0], ["a"])


class _StepWithPadding(Step):
    """For a batch whose `real` lists the padding too, so that shapes do not depend on the targets' lengths."""

    def real(self, per_token: Tensor) -> Tensor:
        return _zero_at_padding(per_token.flatten(0, 1), self.batch)

    def per_token(self, name: str, total: Tensor) -> Statistics:
        return {name: (total, (self.batch.targets != PAD).sum())}


def _zero_at_padding(rows: Tensor, batch: Batch) -> Tensor:
    return rows.masked_fill((batch.targets == PAD).view(-1, *[1] * (rows.dim() - 1)), 0)


class Objective(nn.Module):
    def __init__(self, model: Model, settings: Settings, pipeline: Pipeline) -> None:
        super().__init__()
        self.model = model
        self.weights = settings.weights
        self.scheduled_sampling = settings.train.scheduled_sampling
        self.criteria = nn.ModuleDict(
            {name: CRITERIA[name](options, model.vocabulary, pipeline) for name, options in settings.criteria.items()}
        )
        with torch.no_grad():
            facts = model.eval()(model.batcher()([TINY_EXAMPLE]))[0].facts
        for name in self.criteria:
            if missing := [fact for fact in CRITERIA[name].needs if fact not in facts]:
                raise SumtkError(
                    f"The criterion {name} needs the model's {' and '.join(missing)}, which {settings.arch} with "
                    "these options does not have. Leave it out, or choose another architecture."
                )

    @torch.no_grad()
    def _mix_in_guesses(self, batch: Batch, memory: Memory) -> Tensor:
        """Scheduled sampling in two passes: some inputs become what a teacher-forced first pass predicted there."""
        head = self.model.head
        output = self.model.decode(batch.inputs, memory, self.model.start(memory))[0]
        columns = Columns.whole(head.size, memory.ids, head.copies)
        guesses = head.log_probs(output, columns, head.bind(memory, columns)).argmax(-1).view_as(batch.inputs)
        swap = torch.rand(guesses.shape, device=guesses.device) < self.scheduled_sampling
        return torch.where(swap & (batch.inputs != PAD) & (batch.inputs != BOS), guesses.roll(1, 1), batch.inputs)

    def forward(self, batch: Batch, update: int, with_padding: bool = False) -> tuple[Tensor, Statistics]:
        """`with_padding` says that `batch.real` lists every position of the targets."""
        model = self.model
        memory = model.encode(batch)
        if self.training and self.scheduled_sampling:
            batch = dataclasses.replace(batch, inputs=self._mix_in_guesses(batch, memory))
        output = model.decode(batch.inputs, memory, model.start(memory))[0]
        scores = model.head.score(output, memory, batch.targets, batch.real, batch.shortlist)
        if with_padding:
            scores = TargetScores(*(_zero_at_padding(part, batch) for part in scores))
        step = (_StepWithPadding if with_padding else Step)(model, batch, memory, output, scores, update)

        nll = -scores.target.sum()
        loss = 0 * nll  # so that every weight of the model always has a gradient
        statistics = step.per_token("nll", nll)
        for name, criterion in self.criteria.items():
            term = criterion(step)
            loss = loss + self.weights[name] * term.loss + term.own_loss
            statistics |= term.statistics
        return loss, step.per_token("loss", loss) | statistics
