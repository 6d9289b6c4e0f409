"""Capturing a CUDA graph: a recording of the kernels that a function launches, which one call launches again.

A replay runs no Python. It reads and writes the addresses that the recording did, so the function must keep its shapes,
read no value back from the device and copy nothing from the host. torch's notes on CUDA graphs have the rules.
"""

import gc
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from sumtk.core.errors import SumtkError

T = TypeVar("T")
# Held during a capture, when no other thread may use the GPU. A thread that does so takes it too.
CAPTURING = threading.Lock()
_MOST_OF_THE_MEMORY = 0.5  # once torch holds this share of the card, no more graphs are made

_READING = {"_local_scalar_dense", "item", "is_nonzero", "equal", "allclose"}
_SHAPED_BY_VALUES = {"nonzero", "masked_select", "_unique2", "unique_dim", "unique_consecutive", "bincount"}


class CannotCapture(Exception):
    """The message ends the sentence "CUDA graphs are not used, because ..."."""


class CaptureFailed(SumtkError):
    """CUDA itself refused. That can leave its random generator unusable, so only work that draws nothing may go on."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Capturing a CUDA graph failed ({cause}). Run without --cuda-graphs.")
        self.reason = f"a capture failed ({cause})"


class Watch(TorchDispatchMode):
    """Raises `CannotCapture` at an operation that would spoil a capture, which is harder to recover from.

    A tensor on the meta device stands for values on the host that change from batch to batch.
    """

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._kind = device.type

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # otherwise the first operation imports torch's compiler, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        tensors = _tensors_in(args)
        if any(each.is_meta for each in tensors):
            raise CannotCapture("the model reads the lengths of a batch in Python")
        if any(each.device.type == self._kind for each in tensors):
            by_mask = name == "index" and any(each.dtype == torch.bool for each in tensors[1:])
            if name in _READING or name in _SHAPED_BY_VALUES or by_mask:
                raise CannotCapture(f"a step reads values back from the device ({name})")
        result = func(*args, **(kwargs or {}))
        sized = [each for each in tensors + _tensors_in([result]) if each.dim() > 0]  # a scalar goes with the launch
        if len({each.device.type for each in sized}) > 1 or (name == "lift_fresh" and sized):
            raise CannotCapture(f"a step copies between the host and the device ({name})")
        return result


def _tensors_in(arguments: Sequence[Any]) -> list[Tensor]:
    flat = [part for each in arguments for part in (each if isinstance(each, list | tuple) else [each])]
    return [each for each in flat if isinstance(each, Tensor)]


class Recorder:
    """Makes graphs that share one pool of memory, so a graph's results last only until any of them is replayed."""

    def __init__(self, device: torch.device) -> None:
        if device.type != "cuda":
            raise SumtkError(f"--cuda-graphs needs a CUDA GPU, and the device is {device.type}. Leave the flag out.")
        self._device = device
        self._stream = torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()

    def has_room(self) -> bool:
        total = torch.cuda.get_device_properties(self._device).total_memory
        return torch.cuda.memory_reserved(self._device) < _MOST_OF_THE_MEMORY * total

    @contextmanager
    def side_stream(self) -> Iterator[None]:
        """Work on the stream that captures use, in order with the work before and after.

        Libraries set themselves up for each stream, and autograd goes back to the stream on which it met a weight.
        """
        with torch.cuda.device(self._device):
            usual = torch.cuda.current_stream()
            self._stream.wait_stream(usual)
            try:
                with torch.cuda.stream(self._stream):
                    yield
            finally:
                usual.wait_stream(self._stream)

    def capture(self, function: Callable[[], T]) -> tuple[T, Callable[[], None]]:
        """What `function` returned, and the replay that fills in those tensors. It must have run on the side stream."""
        graph = torch.cuda.CUDAGraph()
        inference = torch.is_inference_mode_enabled()
        gradients = torch.is_grad_enabled()
        try:
            # A capture begins by making tensors for the random generator. Later ones change them, perhaps in training.
            with CAPTURING, _without_collecting(), self.side_stream(), torch.inference_mode(False):
                capturing = torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local")
                with capturing, torch.inference_mode(inference), torch.set_grad_enabled(gradients):
                    result = function()
        except RuntimeError as error:
            raise CaptureFailed(str(error).partition("\n")[0]) from error
        return result, graph.replay


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The garbage collector might destroy an old graph, which CUDA forbids during a capture."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
