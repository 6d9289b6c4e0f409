"""The forward and backward pass of a batch as a CUDA graph. Clipping and the optimiser, a few kernels, stay outside."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.data.batch import Batch
from sumtk.data.plan import bucket
from sumtk.data.vocabulary import PAD
from sumtk.models.nest import map_nest
from sumtk.models.runtime.capture import CannotCapture, Watch
from sumtk.models.runtime.cuda_graphs import Graphs, report
from sumtk.training.criteria.base import Statistics
from sumtk.training.criteria.coverage import Coverage
from sumtk.training.criteria.kl import KL
from sumtk.training.criteria.nll import NLL
from sumtk.training.criteria.vib import VIB
from sumtk.training.objective import Objective
from sumtk.training.settings.resolving import Settings
from sumtk.training.world import World

# These see padding only through `Step.real` and `Step.scores`, where it can be set to zero.
_CRITERIA = (NLL, Coverage, KL, VIB)


class _Padded(NamedTuple):
    """The tensors of a `Batch`, padded to bucketed lengths, and what the loss is multiplied by."""

    source: Tensor
    features: dict[str, Tensor]
    inputs: Tensor
    targets: Tensor
    shortlist: Tensor | None
    factor: Tensor


class _NoWords:
    """In place of a batch's words, which a replay could not read."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        raise CannotCapture("the model reads the words of a batch in Python")


def _obstacle(objective: Objective, settings: Settings, world: World) -> str | None:
    if world.size > 1:
        return "the run has several processes"
    if settings.values().get("gradient_checkpointing"):
        return "--gradient-checkpointing saves the random generator's state on the host"
    for name, criterion in objective.criteria.items():
        if type(criterion) not in _CRITERIA:
            return f"the criterion {name} has no form with fixed shapes"
    return None


class TrainingGraphs:
    """Graphs add to the gradients where they are, so between updates those must be zeroed and not dropped."""

    def __init__(
        self, objective: Objective, settings: Settings, world: World, autocast: Callable[[], torch.autocast]
    ) -> None:
        self._graphs = Graphs(world.device)
        self._objective = objective
        self._device = world.device
        self._autocast = autocast
        self._parameters = list(objective.parameters())
        self._addresses: list[int] | None = None
        self._update = 0
        # Until then the loss depends on the update's number, which a graph would hold fixed.
        self._first_update = settings.values().get("kl_warmup_updates", 0)
        obstacle = _obstacle(objective, settings, world)
        self.usable = obstacle is None
        if obstacle:
            report(obstacle)

    def backpropagate(self, batch: Batch, factor: Tensor, update: int) -> Statistics | None:
        """Add the gradients of `factor` times the loss. None means that nothing was done, and graphs are given up."""
        self._update = update
        padded = self._padded(batch, factor)
        try:
            if self._addresses is None:
                with self._undoing(), self._graphs.recorder.side_stream(), Watch(self._device):
                    self._both_passes(padded)
            self._forget_graphs_of_moved_tensors()
            if update >= self._first_update:
                graph = self._graphs.find("passes", self._both_passes, padded, self._undoing)
                if graph:
                    return map_nest(Tensor.clone, graph(padded))
            # The same kernels as a graph's, so that the weights do not depend on when a run was resumed.
            with self._graphs.recorder.side_stream():
                return self._both_passes(padded)
        except CannotCapture as reason:
            report(reason)
            self.usable = False
            return None

    def _padded(self, batch: Batch, factor: Tensor) -> _Padded:
        segmenter = batch.vocabulary.segmenter
        source_length = bucket(batch.source.size(1), 8, segmenter.longest_source)
        target_length = bucket(batch.targets.size(1), 4, segmenter.longest_target)

        def widened(ids: Tensor, length: int) -> Tensor:
            return F.pad(ids, (0, length - ids.size(1)), value=PAD)

        return _Padded(
            source=widened(batch.source, source_length),
            features={name: widened(feature, source_length) for name, feature in batch.features.items()},
            inputs=widened(batch.inputs, target_length),
            targets=widened(batch.targets, target_length),
            shortlist=batch.shortlist,
            factor=factor,
        )

    def _both_passes(self, padded: _Padded) -> Statistics:
        no_words: Any = _NoWords(len(padded.source))
        no_values = torch.empty(len(padded.source), dtype=torch.long, device="meta")
        batch = Batch(
            source=padded.source,
            mask=padded.source != PAD,
            lengths=no_values,
            sentence_counts=no_values,
            features=padded.features,
            inputs=padded.inputs,
            targets=padded.targets,
            real=torch.arange(padded.targets.numel(), device=self._device),
            shortlist=padded.shortlist,
            examples=no_words,
            units=no_words,
            origins=no_words,
            vocabulary=self._objective.model.vocabulary,
        )
        with self._autocast(), warnings.catch_warnings():
            # Without lengths, a recurrent encoder adds a column to its weights, so cuDNN has to copy them.
            warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")
            loss, statistics = self._objective(batch, self._update, with_padding=True)
        (loss * padded.factor).backward()
        return map_nest(Tensor.detach, statistics)

    def _changing(self) -> list[Tensor]:
        """What the two passes write to."""
        gradients = [parameter.grad for parameter in self._parameters if parameter.grad is not None]
        return [*gradients, *self._objective.buffers()]

    @contextmanager
    def _undoing(self) -> Iterator[None]:
        """Trial runs leave no trace in the gradients, the running statistics or the random generator."""
        saved = [(tensor, tensor.clone()) for tensor in self._changing()]
        without_gradient = [parameter for parameter in self._parameters if parameter.grad is None]
        try:
            with torch.random.fork_rng([self._device] if self._device.type == "cuda" else []):
                yield
        finally:
            for tensor, values in saved:
                tensor.copy_(values)
            for parameter in without_gradient:
                if parameter.grad is not None:
                    parameter.grad.zero_()

    def _forget_graphs_of_moved_tensors(self) -> None:
        """A graph holds addresses. Even `model.to` the same GPU gives a recurrent layer's weights new ones."""
        addresses = [tensor.data_ptr() for tensor in self._parameters + self._changing()]
        if self._addresses not in (None, addresses):
            self._graphs = Graphs(self._device)
        self._addresses = addresses
