"""The queue: requests that arrive together and have the same options go through the model as one batch.

A brief or a check is a task, which shares no batch, and takes turns with the rest.
All of it runs in the event loop, so it needs no locks. Only the model runs elsewhere.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

from sumtk.apps.serving.refusals import Refusal
from sumtk.apps.serving.requests import Order
from sumtk.apps.serving.work import Record, Work, answer_in_steps
from sumtk.summarizing import Summarizer

OnModelThread = Callable[[Callable[[], Any]], Awaitable[Any]]

# A batch that is not full waits until no request has come for a moment, and never for long.
_QUIET_SECONDS = 0.003
_LONGEST_WAIT_SECONDS = 0.05
_BYTES_IN_A_TOKEN = 4  # of UTF-8, which varies less between scripts than characters do
_MOST_PAUSED = 8  # a long text takes far more memory once it is begun, so any further ones wait as they came


@dataclass(eq=False)
class _Job:
    order: Order
    outcome: asyncio.Future[list[Record]]
    waiting: list[int]  # the places of the texts that have not gone to the model
    records: dict[int, Record] = field(default_factory=dict)

    def take(self, records: dict[int, Record]) -> None:
        self.records |= records
        if len(self.records) == len(self.order.texts) and not self.outcome.done():
            self.outcome.set_result([self.records[place] for place in sorted(self.records)])

    def refuse(self, refusal: Refusal) -> None:
        self.waiting.clear()
        if not self.outcome.done():
            self.outcome.set_exception(refusal)

    def can_join(self, other: "_Job") -> bool:
        return self.order.options == other.order.options and self.order.explain == other.order.explain

    @cached_property
    def rows(self) -> list[int]:
        """Roughly how many rows of a batch each text takes: one, or one for each of its pieces.

        One that is condensed has its batches to itself.
        """
        options = self.order.options
        sizes = (len(text.encode(errors="replace")) if options.reads_whole else 0 for text in self.order.texts)
        further = (size // (_BYTES_IN_A_TOKEN * options.max_source_len) for size in sizes)
        return [1 + count * (_batch_size(self) if options.long == "whole" else 1) for count in further]


_Batch = dict[_Job, list[int]]  # the places of each request's texts in it


class _Begun(NamedTuple):
    batch: _Batch
    work: Work

    def has_pieces(self) -> bool:
        return any(job.rows[place] > 1 for job, places in self.batch.items() for place in places)


class _Task(NamedTuple):
    work: Work
    outcome: asyncio.Future[Any]


class Batcher:
    def __init__(self, summarizer: Summarizer, on_model_thread: OnModelThread, max_queue: int) -> None:
        self._summarizer = summarizer
        self._on_model_thread = on_model_thread
        self._max_queue = max_queue
        self._jobs: list[_Job] = []  # the unanswered ones, in the order of their turns
        self._tasks: list[_Task] = []  # the ones that wait for a place among the paused
        self._paused: deque[_Begun | _Task] = deque()  # what needs the model again, as a text in many pieces does
        self._working: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> int:
        texts = sum(len(places) for begun in self._paused_batches() for places in begun.batch.values())
        return self._not_begun() + texts + len(self._tasks) + self._paused_tasks()

    def _paused_batches(self) -> list[_Begun]:
        return [each for each in self._paused if isinstance(each, _Begun)]

    def _paused_tasks(self) -> int:
        return sum(isinstance(each, _Task) for each in self._paused)

    def _not_begun(self) -> int:
        return sum(len(job.waiting) for job in self._jobs)

    def submit(self, order: Order) -> asyncio.Future[list[Record]]:
        """The order's records, or its `Refusal`. Cancelling the future takes its texts out of the queue."""
        self._require_room(len(order.texts))
        # Texts of like length go together if the request needs several batches, which saves padding.
        places = sorted(range(len(order.texts)), key=lambda place: len(order.texts[place]))
        job = _Job(order, asyncio.get_running_loop().create_future(), places)
        job.outcome.add_done_callback(lambda _: self._jobs.remove(job))
        self._jobs.append(job)
        job.take({})  # which answers a request of no texts
        self._wake()
        return job.outcome

    def submit_task(self, function: Callable[[], Any]) -> asyncio.Future[Any]:
        """The result of a function that calls `give_way`, or its `Refusal`. Cancelling the future abandons it."""
        self._require_room(1)
        task = _Task(Work(function), asyncio.get_running_loop().create_future())
        task.outcome.add_done_callback(lambda _: self._forget(task))
        self._tasks.append(task)
        self._wake()
        return task.outcome

    def _forget(self, task: _Task) -> None:
        if task in self._tasks:
            self._tasks.remove(task)

    def _require_room(self, texts: int) -> None:
        waiting = self.waiting
        if waiting and waiting + texts > self._max_queue:  # an empty queue takes a request of any size
            raise Refusal(503, f"The queue is full, with {waiting:,} texts waiting. Try again shortly.")

    def _wake(self) -> None:
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())

    async def _work(self) -> None:
        """New batches and paused ones take turns, so a short text waits for only one batch of the long ones."""
        while self.waiting:
            await self._wait_for_company()
            with_pieces = sum(begun.has_pieces() for begun in self._paused_batches()) < _MOST_PAUSED
            if batch := _take_batch(self._jobs, with_pieces):
                had_paused = bool(self._paused or self._tasks)
                await self._step(self._begin(batch))
                # A large request goes to the back after each batch, so that it holds up nobody for long.
                self._jobs.sort(key=batch.__contains__)
                if not had_paused:  # what has just paused goes after those who came meanwhile
                    continue
            if self._tasks and self._paused_tasks() < _MOST_PAUSED:
                self._paused.appendleft(self._tasks.pop(0))
            if self._paused:
                turn = self._paused.popleft()
                await (self._step_task(turn) if isinstance(turn, _Task) else self._step(turn))

    async def _wait_for_company(self) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        before = 0
        while before < self._not_begun() < _batch_size(self._jobs[0]) and time.monotonic() < deadline:
            before = self._not_begun()
            await asyncio.sleep(_QUIET_SECONDS)

    def _begin(self, batch: _Batch) -> _Begun:
        texts = [job.order.texts[place] for job, places in batch.items() for place in places]
        numbers = [place for places in batch.values() for place in places]
        order = next(iter(batch)).order._replace(texts=texts)
        return _Begun(batch, Work(partial(answer_in_steps, self._summarizer, order, numbers)))

    async def _step_task(self, task: _Task) -> None:
        outcome = None if task.outcome.done() else await self._on_model_thread(task.work.step)
        if task.outcome.done():  # its client has left
            await self._on_model_thread(task.work.abandon)
        elif outcome is None:
            self._paused.append(task)
        elif isinstance(outcome, Refusal):
            task.outcome.set_exception(outcome)
        else:
            task.outcome.set_result(outcome)

    async def _step(self, begun: _Begun) -> None:
        batch, work = begun
        if all(job.outcome.done() for job in batch):  # their clients have left
            await self._on_model_thread(work.abandon)
            return
        outcome = await self._on_model_thread(work.step)
        if outcome is None:
            self._paused.append(begun)
        elif not isinstance(outcome, Refusal):
            records = iter(outcome)
            for job, places in batch.items():
                job.take(dict(zip(places, records, strict=False)))
        elif len(batch) > 1:  # find the request that is to blame, so that its neighbours are still answered
            self._paused.extend(self._begin({job: places}) for job, places in batch.items())
        else:
            next(iter(batch)).refuse(outcome)


def _take_batch(jobs: list[_Job], with_pieces: bool) -> _Batch:
    """The texts of the first request, and of those with its options, that there is room for.

    A text of more pieces than a batch holds goes alone, since its neighbours would have to wait for all of it.
    """
    batch: _Batch = {}
    taken = 0
    for job in jobs:
        if batch and not job.can_join(next(iter(batch))):
            continue
        while job.waiting and taken < _batch_size(job):
            rows = job.rows[job.waiting[0]]
            if (batch and taken + rows > _batch_size(job)) or (rows > 1 and not with_pieces):
                break
            batch.setdefault(job, []).append(job.waiting.pop(0))
            taken += rows
    return batch


def _batch_size(job: _Job) -> int:
    return job.order.options.batch_limits()[0]
