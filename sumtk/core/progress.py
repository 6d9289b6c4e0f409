"""Progress: a bar at a terminal or in a notebook, and a log line now and then elsewhere.

It is shown if the log `sumtk` is on at the level INFO, or within `shown_by_default` unless the log was given a level.
"""

import html
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from threading import Event
from typing import Any

from sumtk.core.errors import printable

log = logging.getLogger("sumtk")
SECONDS_BETWEEN_LINES = 30
_SECONDS_BETWEEN_DRAWINGS = 0.25  # a notebook's server drops output that comes too fast
log_closed = Event()  # set by the command line when stderr can no longer be written
Advance = Callable[[int], None]


@dataclass
class _Task:
    title: str
    total: int | None
    unit: str
    first: int  # done before this launch
    done: int
    adjust: Callable[[float], float] | None  # the seconds left, from those that the rate gives
    start: float = field(default_factory=time.monotonic)

    def status(self) -> str:
        rate = (self.done - self.first) / max(time.monotonic() - self.start, 1e-6)
        speed = f"{rate:,.0f}/s" if rate >= 100 else f"{rate:.1f}/s"
        if 0 < rate < 1:
            speed = f"{1 / rate:.1f} s each"
        if self.total is None:
            return f"{self.done:,} {self.unit}, {speed}"
        left = "?"
        if rate:
            seconds = max(self.total - self.done, 0) / rate
            left = str(timedelta(seconds=round(self.adjust(seconds) if self.adjust else seconds)))
        return f"{self.done:,}/{self.total:,} {self.unit}, {speed}, {left} left"

    def advancing(self, show: Callable[[], None], seconds_between: float) -> Advance:
        shown = self.start

        def advance(amount: int) -> None:
            nonlocal shown
            self.done += amount
            if time.monotonic() - shown >= seconds_between:
                shown = time.monotonic()
                show()

        return advance


class _NotebookOutput:
    """One output of a cell, which is drawn again in place. It needs no widgets."""

    def __init__(self) -> None:
        self._handle: Any = None

    def draw(self, task: _Task, finished: bool = False) -> None:
        from IPython.display import display

        text = f"{printable(task.title)}: {task.status()}"
        share = 1.0 if finished else task.done / task.total if task.total else None
        value = "" if share is None else f' value="{share:.3f}"'
        forms = {"text/plain": text, "text/html": f"<progress{value}></progress> {html.escape(text)}"}
        if self._handle is None:
            self._handle = display(forms, raw=True, display_id=True)
        else:
            self._handle.update(forms, raw=True)


_output_of_call: ContextVar[_NotebookOutput | None] = ContextVar("output_of_call", default=None)


@contextmanager
def shown_by_default() -> Iterator[None]:
    """For a long call from Python, whose user need not set up logging to see it move. Its tasks share one bar."""
    token = _output_of_call.set(_output_of_call.get() or _NotebookOutput())
    try:
        yield
    finally:
        _output_of_call.reset(token)


@contextmanager
def progress(
    title: str, total: int | None, unit: str, done: int = 0, adjust: Callable[[float], float] | None = None
) -> Iterator[Advance]:
    """Yield a function to call with each further amount of work."""
    task = _Task(title, total, unit, done, done, adjust)
    by_default = _output_of_call.get() is not None and log.level == logging.NOTSET
    wanted = log.isEnabledFor(logging.INFO) or by_default
    if wanted and _in_notebook():
        output = _output_of_call.get() or _NotebookOutput()
        output.draw(task)
        yield task.advancing(lambda: output.draw(task), _SECONDS_BETWEEN_DRAWINGS)
        output.draw(task, finished=True)
    elif wanted and sys.stderr is not None and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[status]}")
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            row = bar.add_task(printable(title), total=total, completed=done, status="")
            yield task.advancing(lambda: bar.update(row, completed=task.done, status=task.status()), 0)
    else:
        yield task.advancing(lambda: log.info("%s: %s", title, task.status()), SECONDS_BETWEEN_LINES)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and getattr(ipython.get_ipython(), "kernel", None) is not None
