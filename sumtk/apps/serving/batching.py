"""The queue: requests that arrive together and have the same options go through the model as one batch.

All of it runs in the event loop, so it needs no locks. Only the model runs elsewhere.
"""

import asyncio
import logging
import re
import time
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from sumtk.apps.serving.requests import Order, Refusal
from sumtk.core.errors import SumtkError, is_out_of_memory

log = logging.getLogger("sumtk")
Record = dict[str, Any]
# It takes the texts of a batch as one order, and each text's place in its own request. It gives a record for each.
Answer = Callable[[Order, list[int]], Awaitable[list[Record]]]

# A batch that is not full waits until no request has come for a moment, and never for long.
_QUIET_SECONDS = 0.003
_LONGEST_WAIT_SECONDS = 0.05
_CHARACTERS_IN_A_TOKEN = 5
_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]*[a-z])")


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

    def can_join(self, other: "_Job") -> bool:
        return self.order.options == other.order.options and self.order.explain == other.order.explain

    def rows(self, place: int) -> int:
        """Roughly how many rows of a batch a text takes: one, or one for each of its pieces."""
        options = self.order.options
        if not options.long:
            return 1
        return 1 + len(self.order.texts[place]) // (_CHARACTERS_IN_A_TOKEN * options.max_source_len)


_Batch = dict[_Job, list[int]]  # the places of each request's texts in it


class Batcher:
    def __init__(self, answer: Answer, max_queue: int) -> None:
        self._answer = answer
        self._max_queue = max_queue
        self._jobs: list[_Job] = []  # the unanswered ones, in the order of their turns
        self._working: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> int:
        return sum(len(job.waiting) for job in self._jobs)

    def submit(self, order: Order) -> asyncio.Future[list[Record]]:
        """The order's records, or its `Refusal`. Cancelling the future takes its texts out of the queue."""
        waiting = self.waiting
        if waiting and waiting + len(order.texts) > self._max_queue:  # an empty queue takes a request of any size
            raise Refusal(503, f"The queue is full, with {waiting:,} texts waiting. Try again shortly.")
        # Texts of like length go together if the request needs several batches, which saves padding.
        places = sorted(range(len(order.texts)), key=lambda place: len(order.texts[place]))
        job = _Job(order, asyncio.get_running_loop().create_future(), places)
        job.outcome.add_done_callback(lambda _: self._jobs.remove(job))
        self._jobs.append(job)
        job.take({})  # which answers a request of no texts
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        return job.outcome

    async def _work(self) -> None:
        while await self._wait_for_company():
            batch = _take_batch([job for job in self._jobs if job.waiting])
            await self._work_on(batch)
            # A large request goes to the back after each batch, so that it holds up nobody for long.
            self._jobs.sort(key=batch.__contains__)

    async def _wait_for_company(self) -> bool:
        """False if no text waits."""
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        before = 0
        while before < self.waiting < _batch_size(self._jobs[0]) and time.monotonic() < deadline:
            before = self.waiting
            await asyncio.sleep(_QUIET_SECONDS)
        return self.waiting > 0

    async def _work_on(self, batch: _Batch) -> None:
        texts = [job.order.texts[place] for job, places in batch.items() for place in places]
        numbers = [place for places in batch.values() for place in places]
        order = next(iter(batch)).order._replace(texts=texts)
        try:
            records = await self._answer(order, numbers)
        except Exception as error:
            for job, places in batch.items():
                if job.outcome.done():
                    continue
                if len(batch) > 1:  # find the request that is to blame, so that its neighbours are still answered
                    await self._work_on({job: places})
                else:
                    job.waiting.clear()
                    job.outcome.set_exception(refusal_for(error))
        else:
            in_turn = iter(records)
            for job, places in batch.items():
                job.take(dict(zip(places, in_turn, strict=False)))


def _take_batch(jobs: list[_Job]) -> _Batch:
    """The texts of the first request, and of those with its options, until there is no more room."""
    room = _batch_size(jobs[0])
    batch: _Batch = {}
    for job in filter(jobs[0].can_join, jobs):
        while job.waiting and room > 0:
            batch.setdefault(job, []).append(job.waiting.pop(0))
            room -= job.rows(batch[job][-1])
    return batch


def _batch_size(job: _Job) -> int:
    return job.order.options.batch_limits()[0]


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, SumtkError):  # its flags are spelt as a request spells them: max_len for --max-len
        return Refusal(422, _FLAG.sub(lambda found: found[1].replace("-", "_"), str(error)))
    if is_out_of_memory(error):
        log.error("Out of memory. Use a lower --max-tokens, --batch-size or --max-beam.")
        return Refusal(413, "The server ran out of memory on this request. Send fewer texts, or ask for a lower beam.")
    # The error's own message is left out, since it may quote a text.
    log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return Refusal(500, f"sumtk failed on this request ({type(error).__name__}). The server's log shows where.")
