"""Whether work will run on the CPU. torch takes seconds to import, so it is asked only where there may be a GPU."""

import ctypes
import os
import sys
from pathlib import Path

_CUDA_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_AMD_DRIVER = Path("/dev/kfd")  # torch's builds for ROCm call those cards cuda too


def _may_have_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    try:
        ctypes.CDLL(_CUDA_DRIVER)
    except OSError:
        return _AMD_DRIVER.exists()
    return True


def is_cpu(device: str) -> bool:
    """Whether `--device` comes to the CPU. A GPU that is there but unusable does not, so that torch reports it."""
    if device != "auto":
        return device == "cpu"
    if not (sys.modules.get("torch") or _may_have_gpu()):
        return True
    import torch

    return not torch.cuda.device_count()
