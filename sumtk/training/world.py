"""The processes of one run, as torchrun starts them. A single process is a world of one."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from sumtk.core.errors import SumtkError
from sumtk.models.runtime.devices import allow_tf32, attention_for_any_length, choose_device
from sumtk.training.settings.options import RunOptions

T = TypeVar("T")


@contextmanager
def only_the_first_logs() -> Iterator[None]:
    log = logging.getLogger("sumtk")
    level = log.level
    if os.environ.get("RANK", "0") != "0" and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


@dataclass(frozen=True)
class World:
    device: torch.device
    rank: int = 0
    size: int = 1
    control: Any = None  # a gloo group: what goes through it never waits for a GPU

    def sum(self, **numbers: float) -> dict[str, float]:
        """Each number, summed over the processes."""
        if self.size == 1:
            return numbers
        totals = torch.tensor(list(numbers.values()), dtype=torch.float64)
        dist.all_reduce(totals, group=self.control)
        return dict(zip(numbers, totals.tolist(), strict=True))

    def gather(self, item: T) -> list[T]:
        """Every process's item, in the order of their ranks."""
        items = [item] * self.size
        if self.size > 1:
            dist.all_gather_object(items, item, group=self.control)
        return items

    def share_buffers(self, module: torch.nn.Module) -> None:
        """Give every process the first one's running statistics."""
        if self.size > 1:
            for buffer in module.buffers():
                dist.broadcast(buffer, 0)


@contextmanager
def _borrowing_torch(device: torch.device, tf32: bool) -> Iterator[None]:
    """Set torch up for a run, and afterwards put back what belongs to the whole process."""
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        if device.type == "cuda":
            if torch.cuda.is_initialized():  # otherwise going back would take memory on a GPU that nobody uses
                stack.callback(torch.cuda.set_device, torch.cuda.current_device())
            torch.cuda.set_device(device)
            stack.enter_context(_tf32(tf32))
            stack.enter_context(attention_for_any_length())
            stack.callback(setattr, torch.backends.cudnn, "deterministic", torch.backends.cudnn.deterministic)
            torch.backends.cudnn.deterministic = True
            for generator in torch.cuda.default_generators:
                stack.callback(generator.set_state, generator.get_state())
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        yield


@contextmanager
def _tf32(allowed: bool) -> Iterator[None]:
    """torch has older and newer flags for this. The older can be read only while they agree with the newer."""
    backends: Any = torch.backends
    kinds = [backends.cuda.matmul, backends.mkldnn.matmul, backends.cudnn.conv, backends.cudnn.rnn]
    with ExitStack() as stack:
        for kind in kinds:
            stack.callback(setattr, kind, "fp32_precision", kind.fp32_precision)
        with suppress(RuntimeError):
            stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        with suppress(RuntimeError):
            stack.callback(setattr, backends.cudnn, "allow_tf32", backends.cudnn.allow_tf32)
        allow_tf32(allowed)
        yield


@contextmanager
def join_world(options: RunOptions) -> Iterator[World]:
    size = int(os.environ.get("WORLD_SIZE", 1))
    if options.device.startswith("cuda:") and int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > 1:
        raise SumtkError(
            f"--device {options.device} would put every process on one GPU. "
            "Give --device cuda, and choose the GPUs with CUDA_VISIBLE_DEVICES."
        )
    device = choose_device(options.device, int(os.environ.get("LOCAL_RANK", 0)))
    with _borrowing_torch(device, tf32=options.precision != "float32"):
        if size == 1:
            yield World(device)
            return
        timeout = timedelta(minutes=options.distributed_timeout)
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timeout)
        yield World(device, dist.get_rank(), size, dist.new_group(backend="gloo", timeout=timeout))
        dist.destroy_process_group()  # not after a failure, when it could wait for the others
