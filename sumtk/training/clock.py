"""Keeping to --max-minutes, which covers the start of a run, and its last validation and saves too."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SAVES_AT_THE_END = 2.5  # the run before and after its validation, and the best model, which is smaller
_LEAST_FOR_TRAINING = 0.25  # of the limit, however long the rest takes


class Clock:
    def __init__(self, minutes: float | None, launched: float) -> None:
        self.limit = math.inf if minutes is None else 60 * minutes
        self.seconds = {"update": 0.0, "validation": 0.0, "save": 0.0}  # that the latest of each took
        self._launched = launched
        self._training_began = launched
        self._used_before = 0.0

    def go_on_from(self, seconds_used: float) -> None:
        """Count what earlier launches used of the limit."""
        self._used_before = seconds_used
        self._launched -= seconds_used

    def seconds_used(self) -> float:
        return time.monotonic() - self._launched

    @contextmanager
    def timing(self, kind: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[kind] = time.monotonic() - started

    def begin_training(self) -> None:
        self._training_began = time.monotonic() - self._used_before

    def _closing_seconds(self) -> float:
        return self.seconds["validation"] + _SAVES_AT_THE_END * self.seconds["save"]

    def _training_ends(self) -> float:
        in_time = self._launched + self.limit - self._closing_seconds()
        return max(in_time, self._training_began + _LEAST_FOR_TRAINING * self.limit)

    def total_seconds(self) -> float:
        """What the whole launch will take, if time is what ends it."""
        return max(self._training_ends(), time.monotonic()) + self._closing_seconds() - self._launched

    def has_time_for(self, updates: float) -> bool:
        return time.monotonic() + updates * self.seconds["update"] < self._training_ends()

    def share_done(self) -> float:
        """Of the time for training."""
        allowed = self._training_ends() - self._training_began
        return (time.monotonic() - self._training_began) / allowed if allowed else 0.0

    def seconds_left(self, in_epoch: float) -> float:
        """Until the epoch ends or, if the time for training runs out before that, until the run does."""
        if time.monotonic() + in_epoch < self._training_ends():
            return in_epoch
        return self._launched + self.total_seconds() - time.monotonic()
