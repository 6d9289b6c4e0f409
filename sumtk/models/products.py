"""Which library multiplies float32 matrices on a CPU.

torch uses MKL, which leaves AVX-512 unused on AMD's CPUs. oneDNN is two to four times as fast there. But each new
shape costs it a millisecond and half a megabyte that it keeps, so it suits only large products whose shapes recur.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch


@cache
def onednn_is_faster() -> bool:
    """True of AMD's Zen 4 and later. Nearly all of Intel's CPUs that have bf16 also have AMX."""
    has = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and bool(has.get("avx512_bf16")) and not has.get("amx_bf16")


@contextmanager
def recurring_products(wanted: bool = True) -> Iterator[None]:
    """torch hands a product to oneDNN only if rounding to bf16 is allowed. Without AMX, oneDNN does not round."""
    if not (wanted and onednn_is_faster()):
        yield
        return
    backend: Any = torch.backends.mkldnn
    setting = backend.matmul
    before = setting.fp32_precision
    setting.fp32_precision = "bf16"
    try:
        yield
    finally:
        setting.fp32_precision = before
