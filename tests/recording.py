"""A stand-in for CUDA's capture, so that everything round it is tested on a CPU."""

from contextlib import nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from toys import variants

from sumtk.models.runtime import cuda_graphs as graphs

_ON_A_GPU = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
DEVICES = ["cpu", pytest.param("cuda", marks=_ON_A_GPU)]


def variants_on_devices():
    """Every variant on a GPU. The stand-in is slow, so it gets each architecture as it comes, and one with coverage."""
    for variant in variants():
        arch, changes = variant.values
        if not changes or (arch == "pointer_generator" and "attention" in changes):
            yield pytest.param(arch, changes, "cpu", id=f"{variant.id}-cpu")
        yield pytest.param(arch, changes, "cuda", id=f"{variant.id}-cuda", marks=_ON_A_GPU)


def _listed(result):
    return result if isinstance(result, tuple | list) else [result]


def _detached(value):
    if isinstance(value, tuple | list):
        return [_detached(each) for each in value]
    return value.detach() if isinstance(value, torch.Tensor) else value


def _shares_memory(result, tensor):
    return _listed(result)[0].untyped_storage().data_ptr() == tensor.untyped_storage().data_ptr()


class _Tape(TorchDispatchMode):
    """Like a CUDA graph, it runs no Python again: the same operations and constants, on the same memory."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if not (func.is_view and _shares_memory(result, args[0])) and torch.Tag.inplace_view not in func.tags:
            self.calls.append((func, _detached(args), kwargs or {}, _detached(result)))
        return result

    def replay(self):
        # The CPU's fused LSTM keeps what its backward pass needs only if gradients are on.
        with torch.autocast("cpu", enabled=False), torch.enable_grad():
            for func, args, kwargs, result in self.calls:
                for old, new in zip(_listed(result), _listed(func(*args, **kwargs)), strict=True):
                    if isinstance(old, torch.Tensor) and not _shares_memory(old, new):
                        old.copy_(new)


class _StandIn:
    def __init__(self, device):
        self.side_stream = nullcontext

    def has_room(self):
        return True

    def capture(self, function):
        with _Tape() as tape:
            result = function()
        return result, tape.replay


def count_graphs(monkeypatch, device):
    """Put the stand-in in place if `device` is the CPU. The list that comes back gets each graph's count of replays."""
    replays = []

    class Counting(_StandIn if device == "cpu" else graphs.Recorder):
        def capture(self, function):
            result, replay = super().capture(function)
            number = len(replays)
            replays.append(0)

            def counted():
                replays[number] += 1
                replay()

            return result, counted

    monkeypatch.setattr(graphs, "Recorder", Counting)
    return replays
