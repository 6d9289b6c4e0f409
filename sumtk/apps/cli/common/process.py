"""Settings of the whole process, which the command line may make and the library may not."""

import atexit
import ctypes
import gc
import os
import platform
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sumtk.core import staging

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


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
        mallopt(_M_TRIM_THRESHOLD, 512 << 20)


def _tidy_and_end(number: int, frame: object) -> None:
    """An exception would not do: Python drops one that is raised while it forks or runs a finalizer."""
    staging.remove_in_use()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container is spared by default actions


@contextmanager
def tidying_on_signals() -> Iterator[None]:
    """On SIGTERM, or when its terminal closes, the command removes its temporary files before it ends."""
    numbers = []
    if threading.current_thread() is threading.main_thread():
        ending = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
        numbers = [each for each in ending if signal.getsignal(each) == signal.SIG_DFL]  # nohup ignores one
    for number in numbers:
        signal.signal(number, _tidy_and_end)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
