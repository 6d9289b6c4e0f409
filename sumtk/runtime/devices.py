"""Choosing the device, and the precision on it."""

import torch

from sumtk.errors import SumtkError


def choose_device(name: str, local_rank: int = 0) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and (kind != "cuda" or not (number or "0").isdecimal()):
        raise SumtkError(f"--device takes auto, cpu, cuda or cuda:N, not {name!r}.")
    if name == "cpu":
        return torch.device("cpu")
    index, count = int(number or local_rank), torch.cuda.device_count()
    if index >= count:
        cause = f"torch sees {count or 'no'} GPU(s)" if torch.version.cuda else "this torch was built without CUDA"
        raise SumtkError(f"Cannot use the GPU cuda:{index}: {cause}. Use --device cpu, or see nvidia-smi.")
    return torch.device("cuda", index)


def training_dtype(precision: str, device: torch.device) -> torch.dtype:
    if precision == "auto" and device.type == "cuda":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return {"bf16": torch.bfloat16, "fp16": torch.float16}.get(precision, torch.float32)
