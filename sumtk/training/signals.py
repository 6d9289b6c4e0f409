"""Ctrl-C, SIGTERM and a closed terminal or log as a request to stop, which the loop meets when it can save.

Signal handlers belong to the whole process, so only the command line allows this. In Python, Ctrl-C raises at once.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sumtk.core.progress import log_closed

_allowed = ContextVar("allowed", default=False)


@contextmanager
def stopping_on_request() -> Iterator[None]:
    token = _allowed.set(threading.current_thread() is threading.main_thread())
    try:
        yield
    finally:
        _allowed.reset(token)


def _stopping_signals() -> list[signal.Signals]:
    if not _allowed.get():
        return []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it
        numbers.append(signal.SIGHUP)
    return numbers


class StopRequest:
    def __init__(self) -> None:
        self._signal: int | None = None

    def is_made(self) -> bool:
        return self._signal is not None or (_allowed.get() and log_closed.is_set())

    @property
    def exit_status(self) -> int:
        """A process that stops without a signal of its own exits as if by SIGTERM."""
        return 128 + (self._signal or signal.SIGTERM)

    def _note(self, number: int, frame: object) -> None:
        if self._signal == number == signal.SIGINT:  # a second Ctrl-C does not wait
            raise KeyboardInterrupt
        self._signal = number

    @contextmanager
    def listening(self) -> Iterator[None]:
        before = {number: signal.signal(number, self._note) for number in _stopping_signals()}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
