"""Standard output and the log on stderr: what happens when they cannot be written, and names shown as text."""

import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, TextIO

from sumtk.core.errors import printable
from sumtk.core.files import write_error
from sumtk.core.progress import log_closed


class _Watched:
    """A stream that calls `on_failure` when it cannot be written, and from then on writes nowhere."""

    def __init__(self, stream: TextIO, on_failure: Callable[[OSError], None]) -> None:
        self._stream = stream
        self._on_failure = on_failure
        self._error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _fail(self, error: OSError) -> None:
        self._error = error
        with suppress(OSError), Path(os.devnull).open("wb") as nowhere:  # Python flushes once more at exit
            os.dup2(nowhere.fileno(), self._stream.fileno())
        self._on_failure(error)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._fail(error)
        return len(text)

    def flush(self) -> None:
        if self._error:  # a library may have caught the first report
            self._on_failure(self._error)
        try:
            self._stream.flush()
        except OSError as error:
            self._fail(error)


def _results_failed(error: OSError) -> None:
    if isinstance(error, BrokenPipeError):
        raise error
    raise write_error("standard output", error) from error


def _log_failed(error: OSError) -> None:
    """A command outlives the reader of its log. Only `train` stops, after saving."""
    log_closed.set()


class _Handler(logging.Handler):
    """Looks stderr up for every line, because a progress bar swaps it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr, flush=True)


def _watched(stream: TextIO | None, on_failure: Callable[[OSError], None]) -> Any:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    return _Watched(stream or io.StringIO(), on_failure)  # None if it was closed at launch


@contextmanager
def standard_streams() -> Iterator[None]:
    log = logging.getLogger("sumtk")
    log.handlers = [_Handler()]
    log.propagate = False
    log.setLevel(logging.INFO)
    log_closed.clear()
    with redirect_stdout(_watched(sys.stdout, _results_failed)), redirect_stderr(_watched(sys.stderr, _log_failed)):
        yield
