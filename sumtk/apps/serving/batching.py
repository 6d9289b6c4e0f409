"""The queue: requests that arrive together and have the same options go through the model as one batch.

All of it runs in the event loop, so it needs no locks. Only `answer` runs elsewhere, on the executor.
"""

import asyncio
import logging
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sumtk.apps.serving.requests import Order, Refusal
from sumtk.core.errors import SumtkError, is_out_of_memory

log = logging.getLogger("sumtk")
Record = dict[str, Any]
# It takes the texts of a batch as one order, and each text's place in its own request. It gives a record for each.
Answer = Callable[[Order, list[int]], list[Record]]

# A batch that is not full waits until no request has come for a moment, and never for long.
_QUIET_SECONDS = 0.003
_LONGEST_WAIT_SECONDS = 0.05
_CHARACTERS_IN_A_TOKEN = 5


@dataclass(eq=False)
class _Job:
    order: Order
    outcome: asyncio.Future[list[Record]]
    waiting: list[int]  # the places of the texts that have not gone to the model
    records: dict[int, Record] = field(default_factory=dict)

    def can_join(self, other: "_Job") -> bool:
        return self.order.options == other.order.options and self.order.explain == other.order.explain

    def rows(self, place: int) -> int:
        """Roughly how many rows of a batch a text takes: one, or one for each of its pieces."""
        options = self.order.options
        if not options.long:
            return 1
        return 1 + len(self.order.texts[place]) // (_CHARACTERS_IN_A_TOKEN * options.max_source_len)


class _Share(NamedTuple):
    """One request's part of a batch."""

    job: _Job
    places: list[int]


class Batcher:
    def __init__(self, answer: Answer, executor: Executor, max_queue: int) -> None:
        self._answer = answer
        self._executor = executor
        self._max_queue = max_queue
        self._jobs: list[_Job] = []  # those with texts that wait, in the order of their turns
        self._arrived = asyncio.Event()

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
        if not places:
            job.outcome.set_result([])
            return job.outcome
        job.outcome.add_done_callback(lambda _: self._leave(job))
        self._jobs.append(job)
        self._arrived.set()
        return job.outcome

    def _leave(self, job: _Job) -> None:
        if job in self._jobs:
            self._jobs.remove(job)

    async def run(self) -> None:
        while True:
            while not self._jobs:
                self._arrived.clear()
                await self._arrived.wait()
            await self._wait_for_company()
            if self._jobs:
                await self._work_on(self._take_batch())

    async def _wait_for_company(self) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while self._jobs and self.waiting < _batch_size(self._jobs[0]) and time.monotonic() < deadline:
            self._arrived.clear()
            await asyncio.sleep(_QUIET_SECONDS)
            if not self._arrived.is_set():
                return

    def _take_batch(self) -> list[_Share]:
        """The texts of the first request, and of those with its options, until there is no more room."""
        first = self._jobs[0]
        room = _batch_size(first)
        shares: list[_Share] = []
        for job in self._jobs:
            places = []
            if job.can_join(first):
                while job.waiting and room > 0:
                    places.append(job.waiting.pop(0))
                    room -= job.rows(places[-1])
            if places:
                shares.append(_Share(job, places))
        self._jobs = [job for job in self._jobs if job.waiting]
        return shares

    async def _work_on(self, shares: list[_Share]) -> None:
        if not await self._attempt(shares):
            for share in shares:  # find the request that is to blame, so that its neighbours are still answered
                if not share.job.outcome.done():
                    await self._attempt([share])
        for job, _ in shares:  # a large request goes to the back after each batch, so that it holds up nobody for long
            if job in self._jobs:
                self._jobs.remove(job)
                if not job.outcome.done():
                    self._jobs.append(job)

    async def _attempt(self, shares: list[_Share]) -> bool:
        """False if the batch failed and had several requests, none of which is then answered."""
        texts = [job.order.texts[place] for job, places in shares for place in places]
        numbers = [place for _, places in shares for place in places]
        order = shares[0].job.order._replace(texts=texts)
        try:
            records = await asyncio.get_running_loop().run_in_executor(self._executor, self._answer, order, numbers)
        except Exception as error:
            if len(shares) > 1:
                return False
            if not shares[0].job.outcome.done():
                shares[0].job.outcome.set_exception(refusal_for(error))
            return True
        in_turn = iter(records)
        for job, places in shares:
            for place in places:
                job.records[place] = next(in_turn)
            if len(job.records) == len(job.order.texts) and not job.outcome.done():
                job.outcome.set_result([job.records[place] for place in sorted(job.records)])
        return True


def _batch_size(job: _Job) -> int:
    return job.order.options.batch_limits()[0]


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, SumtkError):
        return Refusal.of_mistake(error)
    if is_out_of_memory(error):
        log.error("Out of memory. Use a lower --max-tokens, --batch-size or --max-beam.")
        return Refusal(413, "The server ran out of memory on this request. Send fewer texts, or ask for a lower beam.")
    # The error's own message is left out, since it may quote a text.
    log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return Refusal(500, f"sumtk failed on this request ({type(error).__name__}). The server's log shows where.")
