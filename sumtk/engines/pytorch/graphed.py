"""Beam search by CUDA graphs: one for the first step, and one for all later steps with as much room in their caches."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from sumtk.engines.pytorch.beam import beam_search, with_fixed_shapes
from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.engines.search.beam import Beam, beam_step, first_step
from sumtk.engines.search.decoding import Constraint
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.engines.search.trail import Choice
from sumtk.models.base import Memory, Model
from sumtk.models.runtime.capture import CannotCapture, CaptureFailed
from sumtk.models.runtime.cuda_graphs import Graph, Graphs, copy_into, report, signature
from sumtk.models.search_options import SearchOptions


class _Given(NamedTuple):
    """All that the first step depends on. Later steps also read it, through the ensemble."""

    models: Sequence[Model]
    memories: Sequence[Memory]
    constraints: Sequence[Constraint]
    shortlist: int
    width: int
    max_len: int


class _Started(NamedTuple):
    ensemble: Ensemble
    beam: Beam
    choice: Choice


def _start(given: _Given) -> _Started:
    ensemble = Ensemble(given.models, given.memories, given.constraints, given.shortlist)
    return _Started(ensemble, *first_step(ensemble, given.width, given.max_len))


def _copied(choice: Choice) -> Choice:
    return Choice(*(part.clone() for part in choice))


class SearchGraphs:
    """The graphs of one engine. It holds nothing until the first search."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._graphs: Graphs | None = None
        self._given_up = False

    def search(
        self,
        models: Sequence[Model],
        memories: Sequence[Memory],
        constraints: Sequence[Constraint],
        options: SearchOptions,
    ) -> list[list[Hypothesis]]:
        """What `beam_search` finds."""
        if self._graphs is None:
            self._graphs = Graphs(self._device)
        if not self._given_up:
            given = _Given(models, memories, constraints, options.shortlist, options.beam, options.max_len)
            try:
                if start := self._graphs.find("start", _start, given):
                    ensemble, beam, choice = start(given)
                    steps = _LaterSteps(self._graphs, ensemble, options.beam)
                    return with_fixed_shapes(steps, beam, _copied(choice), options)
            except CannotCapture as reason:
                report(reason)
                self._given_up = True
            except CaptureFailed as failure:
                report(failure.reason)
                self._given_up = True
        return beam_search(Ensemble(models, memories, constraints, options.shortlist), options)


class _LaterSteps:
    """`beam_step` for the ensemble of one first step's graph, whose tensors are that graph's buffers."""

    def __init__(self, graphs: Graphs, ensemble: Ensemble, width: int) -> None:
        self._graphs = graphs
        self._ensemble = ensemble
        self._width = width
        self._graph: Graph[Beam, Choice] | None = None

    def __call__(self, beam: Beam) -> tuple[Beam, Choice]:
        if self._graph is None or beam is not self._graph.arguments:
            self._graph = self._graphs.find(self._ensemble, self._in_place, beam)
        if self._graph is None:
            following, choice = beam_step(self._ensemble, beam, self._width)
            self._check_alike(beam, following)
            return following, choice
        return self._graph.arguments, _copied(self._graph(beam))

    def _in_place(self, beam: Beam) -> Choice:
        """The next beam goes where the next replay reads it."""
        held = signature(self._ensemble.constraints)
        following, choice = beam_step(self._ensemble, beam, self._width)
        if signature(self._ensemble.constraints) != held:
            raise CannotCapture("a constraint changes its own attributes at every step")
        self._check_alike(beam, following)
        copy_into(beam, following)
        return choice

    @staticmethod
    def _check_alike(before: Beam, after: Beam) -> None:
        if signature(after) != signature(before):
            raise CannotCapture("the decoder's state changes shape, or holds a Python value that changes")
