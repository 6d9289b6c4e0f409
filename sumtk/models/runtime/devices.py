"""Choosing the device, and the precision on it."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sumtk.core.errors import SumtkError

log = logging.getLogger("sumtk")
HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}


def choose_device(name: str, local_rank: int = 0, precision: str = "float32") -> torch.device:
    """A GPU is tried before it is taken."""
    kind, _, number = name.partition(":")
    if name not in ("auto", "cpu") and (kind != "cuda" or not re.fullmatch("[0-9]{0,9}", number)):
        raise SumtkError(f"--device takes auto, cpu, cuda or cuda:N, not {name!r}.")
    # torch counts the cards through the driver's own library, so it also counts one that it cannot use.
    if kind == "cuda" or (name == "auto" and precision != "int8" and torch.cuda.device_count()):
        gpu = torch.device("cuda", int(number or local_rank))
        if not (fault := _fault_of(gpu)):
            return gpu
        if name != "auto" or torch.distributed.is_torchelastic_launched():  # a run's processes must choose alike
            raise SumtkError(f"Cannot use the GPU {gpu}: {fault}. Use --device cpu, or see nvidia-smi.")
        log.warning("Cannot use the GPU %s: %s. Going on with the CPU. See nvidia-smi.", gpu, fault)
    return torch.device("cpu")


def name_of(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type


def _fault_of(gpu: torch.device) -> str:
    """Why it cannot be used, such as an old driver, or a card that this torch has no kernels for. Empty if it can."""
    count = torch.cuda.device_count()
    if gpu.index >= count:
        return f"torch sees {count or 'no'} GPU(s)" if torch.version.cuda else "this torch was built without CUDA"
    try:
        torch.ones(1, device=gpu).add(1).item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0].rstrip(".")
    return ""


def training_dtype(precision: str, device: torch.device, overflows_in_fp16: bool) -> torch.dtype:
    if precision == "auto" and device.type == "cuda":
        if torch.cuda.is_bf16_supported(including_emulation=False):
            return torch.bfloat16
        return torch.float32 if overflows_in_fp16 else torch.float16
    return HALVES.get(precision, torch.float32)


def check_precision(precision: str, device: torch.device, overflows_in_fp16: bool) -> None:
    """Refuse a precision that the device or the model cannot decode well in."""
    if precision == "int8" and device.type != "cpu":
        raise SumtkError("--precision int8 is for a CPU. Add --device cpu, or use bf16 or fp16 on a GPU.")
    if precision in HALVES and device.type != "cuda":
        raise SumtkError(
            f"--precision {precision} is for a CUDA GPU: most CPUs are far slower in it than in float32. Use int8."
        )
    if precision == "bf16" and not torch.cuda.is_bf16_supported(including_emulation=False):
        raise SumtkError("This GPU has no bf16 arithmetic. Use --precision fp16 or float32.")
    if precision == "fp16" and overflows_in_fp16:
        raise SumtkError("This model's activations overflow in fp16. Use --precision bf16 or float32.")


@contextmanager
def decoding(precision: str, device: torch.device) -> Iterator[None]:
    """No gradients, and matrix products in 16 bits if `precision` says so."""
    narrowing = torch.autocast(device.type, HALVES.get(precision), enabled=precision in HALVES)
    with torch.inference_mode(), narrowing, attention_for_any_length():
        yield


@contextmanager
def attention_for_any_length() -> Iterator[None]:
    """On recent GPUs torch prefers cuDNN's attention, which makes a plan for each new shape. Most batches bring one."""
    before = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(before)


def allow_tf32(allowed: bool) -> None:
    """Whether a GPU may round float32 products to TF32, in the whole process. By default cuDNN's layers do."""
    torch.set_float32_matmul_precision("high" if allowed else "highest")
    torch.backends.cudnn.allow_tf32 = allowed
