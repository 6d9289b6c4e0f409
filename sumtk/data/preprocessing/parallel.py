"""An ordered map over worker processes that holds only a few chunks in memory."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import Any, TypeVar

from sumtk.core.errors import SumtkError

T = TypeVar("T")
R = TypeVar("R")
_FORKS = sys.platform == "linux"  # macOS's libraries do not survive a fork, and Windows has none
_IDLE_SECONDS = 60
_work: Callable[[Any], Any]  # sent to each worker once, since it may hold a whole vocabulary


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def chunks(items: Iterable[T], size: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    chunk = []
    total = 0
    for item in items:
        chunk.append(item)
        total += size(item)
        if total >= budget:
            yield chunk
            chunk = []
            total = 0
    if chunk:
        yield chunk


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its workers."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle


def _start_forked(work: Callable[[Any], Any]) -> None:
    _start(work)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _pool(work: Callable[[Any], Any], workers: int) -> Executor:
    """Python's other ways to start a worker run the caller's script again, unless it has a `__main__` guard."""
    if _FORKS:
        return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_forked, (work,))
    from joblib.externals import loky

    # These cannot see their parent end, so they end when they are given no work. The pool starts others at need.
    return loky.ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, initializer=_start, initargs=(work,))


def _run(item: Any) -> Any:
    return _work(item)


def ordered_map(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    items = iter(items)
    first = list(islice(items, workers))
    if len(first) < 2:
        yield from map(work, chain(first, items))
        return
    pool = _pool(work, len(first))
    pending: deque[Future[R]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(_run, item))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool:
        raise SumtkError("A worker was killed, most likely for lack of memory. Try fewer --workers.") from None
    finally:
        for future in pending:
            future.cancel()
        pool.shutdown()
