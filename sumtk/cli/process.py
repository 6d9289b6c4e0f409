"""Settings of the whole process, which the command line may make and the library may not."""

import atexit
import ctypes
import gc
import os
import platform
from collections.abc import Sequence

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process(arguments: Sequence[str]) -> None:
    command = arguments[0] if arguments else ""
    # Imports make a million objects that live for good. Searching them for garbage, also at exit, takes a second.
    if command != "train":  # a long run must free its garbage promptly
        gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # typer's would read every installed package's metadata
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages spare torch most page faults on large tensors
    if command == "score":  # it multiplies no matrices, so NumPy need not start threads
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if command == "train" and platform.libc_ver()[0] == "glibc":
        # Large tensors go back to the system. Batches of ever new shapes would otherwise fragment the heap.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 10 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
