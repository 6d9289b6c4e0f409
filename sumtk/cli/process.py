"""Settings of the whole process, which the command line may make and the library may not."""

import atexit
import ctypes
import gc
import os
import platform
from collections.abc import Sequence

_M_MMAP_THRESHOLD, _LARGE = -3, 4 << 20


def tune_process(arguments: Sequence[str]) -> None:
    # Imports make a million objects that live for good. Searching them for garbage, also at exit, takes a second.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # typer's would read every installed package's metadata
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages spare torch most page faults on large tensors
    command = arguments[0] if arguments else ""
    if command == "score":  # it multiplies no matrices, so NumPy need not start threads
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if command == "train" and platform.libc_ver()[0] == "glibc":
        # Large tensors go back to the system. Batches of ever new shapes would otherwise fragment the heap.
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE)
