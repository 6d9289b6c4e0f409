"""Progress on stderr: a bar at a terminal, a log line now and then elsewhere, nothing unless the log is on."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from sumtk.errors import printable

log = logging.getLogger("sumtk")
SECONDS_BETWEEN_LINES = 30
log_closed = threading.Event()  # set by the command line when stderr can no longer be written


@contextmanager
def progress(title: str, total: int | None, unit: str, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each further amount of work."""
    first = done
    start = time.monotonic()
    shown = start

    def status() -> str:
        rate = (done - first) / max(time.monotonic() - start, 1e-6)
        speed = f"{rate:,.0f}" if rate >= 100 else f"{rate:.1f}"
        if total is None:
            return f"{done:,} {unit}, {speed}/s"
        left = timedelta(seconds=round(max(total - done, 0) / rate)) if rate else "?"
        return f"{done:,}/{total:,} {unit}, {speed}/s, {left} left"

    def advance_lines(amount: int) -> None:
        nonlocal done, shown
        done += amount
        if time.monotonic() - shown >= SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            log.info("%s: %s", title, status())

    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield advance_lines
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[status]}")
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(title), total=total, completed=done, status="")

        def advance_bar(amount: int) -> None:
            nonlocal done
            done += amount
            bar.update(task, completed=done, status=status())

        yield advance_bar
