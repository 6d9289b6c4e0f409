"""Choosing the device, and the precision on it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sumtk.core.errors import SumtkError, import_extra

HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}


def choose_device(name: str, local_rank: int = 0, precision: str = "float32") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() and precision != "int8" else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and (kind != "cuda" or not re.fullmatch("[0-9]{0,9}", number)):
        raise SumtkError(f"--device takes auto, cpu, cuda or cuda:N, not {name!r}.")
    if name == "cpu":
        return torch.device("cpu")
    index = int(number or local_rank)
    count = torch.cuda.device_count()
    if index >= count:
        cause = f"torch sees {count or 'no'} GPU(s)" if torch.version.cuda else "this torch was built without CUDA"
        raise SumtkError(f"Cannot use the GPU cuda:{index}: {cause}. Use --device cpu, or see nvidia-smi.")
    return torch.device("cuda", index)


def training_dtype(precision: str, device: torch.device) -> torch.dtype:
    if precision == "auto" and device.type == "cuda":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return HALVES.get(precision, torch.float32)


def check_precision(precision: str, device: torch.device, overflows_in_fp16: bool) -> None:
    """Refuse a precision that the device or the model cannot decode well in."""
    if precision == "int8" and device.type != "cpu":
        raise SumtkError("--precision int8 is for a CPU. Add --device cpu, or use bf16 or fp16 on a GPU.")
    if precision == "int8":
        for library in ("onnx", "onnxruntime"):
            import_extra(library, "onnx", "--precision int8")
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
    with torch.inference_mode(), torch.autocast(device.type, HALVES.get(precision), enabled=precision in HALVES):
        yield


def allow_tf32(allowed: bool) -> None:
    """Whether a GPU may round float32 products to TF32, in the whole process. By default cuDNN's layers do."""
    torch.set_float32_matmul_precision("high" if allowed else "highest")
    torch.backends.cudnn.allow_tf32 = allowed
