"""Reading in a process of its own, so that a file can neither exhaust the memory nor crash the command.

No check beforehand can tell what a PDF's streams unpack to. The process is kept for the next file.
"""

import atexit
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
MAX_MEMORY = 1 << 30
MAX_SECONDS = 300  # of the processor, for one file


class Stopped(Exception):
    """The process reached a limit, or crashed."""


class Worker:
    def __init__(self) -> None:
        self._process: Any = None
        self._lock = threading.Lock()
        self._is_closed = False

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start()
            try:
                if self._is_closed:  # before there was a process to end
                    raise EOFError
                pickle.dump((Path.cwd(), function, arguments), self._process.stdin)
                self._process.stdin.flush()
                result = pickle.load(self._process.stdout)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                self.stop()
                raise Stopped from None
            except BaseException:  # its answer would be taken for the next file's
                self.stop()
                raise
        if isinstance(result, Exception):
            raise result
        return result

    def _start(self) -> None:
        self.stop()
        command = [sys.executable, "-P", "-m", __name__]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)

    def close(self) -> None:
        """End it for good, from any thread. A call that is under way raises `Stopped`."""
        self._is_closed = True
        if process := self._process:
            process.kill()
        with self._lock:
            self.stop()

    def stop(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()
            self._process = None


SHARED = Worker()
atexit.register(SHARED.stop)


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library may print
    if sys.platform == "linux":  # no other system enforces it
        import resource

        limit, most = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY if limit < 0 else min(limit, MAX_MEMORY), most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.set_threshold(500_000)  # or the search for garbage grows faster than the document
    while True:
        folder, function, arguments = pickle.load(sys.stdin.buffer)
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
        try:
            os.chdir(folder)
            answer = pickle.dumps(function(*arguments))
        except MemoryError:
            return
        except Exception as error:
            answer = pickle.dumps(error)
        answers.write(answer)
        answers.flush()
        del answer
        gc.collect(1)  # or the garbage of many small files would add up


if __name__ == "__main__":
    _serve()
