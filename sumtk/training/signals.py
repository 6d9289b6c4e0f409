"""Ctrl-C and SIGTERM as a request to stop, which the loop meets when it can save."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class StopRequest:
    def __init__(self) -> None:
        self.signal = 0  # the number of the one that came

    @property
    def exit_status(self) -> int:
        """A process that stops because another was signalled exits as if by SIGTERM."""
        return 128 + (self.signal or signal.SIGTERM)

    def _note(self, number: int, frame: object) -> None:
        if self.signal == number == signal.SIGINT:  # a second Ctrl-C does not wait
            raise KeyboardInterrupt
        self.signal = number

    @contextmanager
    def listening(self) -> Iterator[None]:
        before = {number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
