"""Choosing the device, and the precision on it."""

import re

import torch

from sumtk.errors import SumtkError


def choose_device(name: str, local_rank: int = 0) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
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
    return {"bf16": torch.bfloat16, "fp16": torch.float16}.get(precision, torch.float32)


def allow_tf32(allowed: bool) -> None:
    """Whether a GPU may round float32 products to TF32, in the whole process. By default cuDNN's layers do."""
    torch.set_float32_matmul_precision("high" if allowed else "highest")
    torch.backends.cudnn.allow_tf32 = allowed
