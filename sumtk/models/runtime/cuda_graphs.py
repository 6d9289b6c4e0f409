"""Functions of nests, run as CUDA graphs: one graph for each shape of the arguments, kept for later batches."""

import dataclasses
import logging
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from sumtk.models.nest import attributes, map_nest
from sumtk.models.runtime.capture import CannotCapture, Recorder, Watch

log = logging.getLogger("sumtk")
A = TypeVar("A")
R = TypeVar("R")
MOST_GRAPHS = 64
_MOST_SEEN = 4096
_CONSTANTS = (type(None), int, float, str, type, range, frozenset, torch.device, torch.dtype, nn.Module)


def signature(nest: Any) -> Hashable:
    """All that a graph takes for granted about `nest`: everything but the values in its tensors."""
    if isinstance(nest, Tensor):
        return nest.shape, nest.dtype
    if isinstance(nest, _CONSTANTS):
        return nest
    if isinstance(nest, tuple | list):
        return tuple(map(signature, nest))
    if isinstance(nest, Mapping):
        return tuple((key, signature(part)) for key, part in nest.items())
    if dataclasses.is_dataclass(nest):
        return type(nest).__qualname__, signature([getattr(nest, name) for name in attributes(nest)])
    raise CannotCapture(f"a step depends on a {type(nest).__name__}, which is neither a tensor nor a constant")


def copy_into(buffers: A, values: A) -> None:
    map_nest(Tensor.copy_, buffers, values)


def report(reason: CannotCapture | str) -> None:
    log.warning("CUDA graphs are not used, because %s. Going on without them.", reason)


class Graph(Generic[A, R]):
    """`function`, for arguments with one signature. Making it runs the function a few times."""

    def __init__(self, recorder: Recorder, device: torch.device, function: Callable[[A], R], arguments: A) -> None:
        self.arguments: A = map_nest(Tensor.clone, arguments)  # the buffers that every replay reads
        for watch in (Watch(device), nullcontext()):  # kernels are chosen and loaded on first use, so never captured
            with recorder.side_stream(), watch:
                function(self.arguments)
            copy_into(self.arguments, arguments)  # it may have changed them
        self._result, self._replay = recorder.capture(lambda: function(self.arguments))

    def __call__(self, arguments: A) -> R:
        """Every call gives the same tensors, and an older graph may overwrite them. So copy what is to be kept."""
        if arguments is not self.arguments:
            copy_into(self.arguments, arguments)
        self._replay()
        return self._result


class Graphs:
    """A bounded cache. It never evicts: with more shapes than places, that would capture all the time."""

    def __init__(self, device: torch.device) -> None:
        self.recorder = Recorder(device)
        self._device = device
        self._graphs: dict[Hashable, Graph] = {}
        self._seen: set[Hashable] = set()
        self._full = False

    def find(
        self,
        name: Hashable,
        function: Callable[[A], R],
        arguments: A,
        undoing: Callable[[], AbstractContextManager] = nullcontext,
    ) -> Graph[A, R] | None:
        """The graph for `arguments`, or None if they are new or the cache is full. It raises `CannotCapture`.

        `name` stands for the function and whatever else it reads. `undoing` takes back what running it changes.
        """
        key = name, signature(arguments)
        if key in self._graphs:
            return self._graphs[key]
        if key not in self._seen:  # a shape that never comes again is not worth a capture
            if len(self._seen) == _MOST_SEEN:
                self._seen.clear()
            self._seen.add(key)
            return None
        if not self._has_room():
            return None
        with undoing():
            self._graphs[key] = Graph(self.recorder, self._device, function, arguments)
        return self._graphs[key]

    def _has_room(self) -> bool:
        if not self._full and (len(self._graphs) >= MOST_GRAPHS or not self.recorder.has_room()):
            log.info("There is no room for more than %d CUDA graphs, so other shapes run without.", len(self._graphs))
            self._full = True
        return not self._full
