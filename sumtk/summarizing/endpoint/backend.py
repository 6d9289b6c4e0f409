"""A chat server as a backend: its options, and a batch in which one text's failure costs no other its summary."""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sumtk.core.errors import SumtkError, printable
from sumtk.core.options import Field, fields
from sumtk.summarizing.backend import Request
from sumtk.summarizing.endpoint.address import Address, read_key
from sumtk.summarizing.endpoint.answers import Failure, at
from sumtk.summarizing.endpoint.client import Server, Session
from sumtk.summarizing.endpoint.cuts import estimate
from sumtk.summarizing.endpoint.window import learn_window, listed_models
from sumtk.summarizing.endpoint.writing import TEMPLATE_TOKENS, Task, Writer
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.prompting.prompt import Prompt
from sumtk.summarizing.prompting.reading import LANGUAGE, Prompted, Reading
from sumtk.summarizing.prompting.replies import REASONING_TOKENS, reply_tokens, usual_reply, within_limits
from sumtk.summarizing.results import Summary

_OPTIONS = (
    "max_len", "max_words", "max_chars", "max_source_len", "long", "batch_size", "check",
    "sampling", "temperature", "sampling_topp", "seed", "nbest",
)  # fmt: skip
_NO_LIMIT = 10**8  # tokens
_BATCH = 32  # at least. A batch waits for its slowest reply, and is what --resume keeps at a time
_WAVES_IN_A_BATCH = 4
_SECONDS_TO_REST = 2  # before a server that was down is asked again


class EndpointBackend:
    name = "--endpoint"
    accepted: Mapping[str, Field] = {name: fields(GenerateOptions)[name] for name in _OPTIONS}
    language = LANGUAGE
    tokenized = False
    writes_pieces = True
    reads_tags = False
    instructable = True

    def __init__(self, server: Server, prompt: Prompt, window: int | None) -> None:
        self.window = window
        self.defaults: Mapping[str, Any] = {
            "beam": 1,
            "max_len": usual_reply(window),
            # The rest is for a reply with its reasoning.
            "max_source_len": window - min(window // 4, REASONING_TOKENS) if window else _NO_LIMIT,
            "batch_size": max(_BATCH, _WAVES_IN_A_BATCH * server.concurrency),
            "max_tokens": _NO_LIMIT,
        }
        self._server = server
        self._reading = Reading(prompt, lambda message: estimate(message) + TEMPLATE_TOKENS)
        self._writer = Writer(server, prompt, window)
        self._has_written = False
        self._outage: tuple[float, str] | None = None  # when it was last seen, and its message

    @classmethod
    def open(
        cls, url: str, model: str | None, prompt: str | None, window: int | None, concurrency: int, timeout: float
    ) -> "EndpointBackend":
        server = Server(Address.of(url), read_key(), model or "", concurrency, timeout)
        template = Prompt(prompt)

        async def ask(session: Session) -> int | None:
            listed = await listed_models(session, server)
            if not model:
                names = ", ".join(str(at(entry, "id")) for entry in listed[:10])
                raise Failure("must be told which model to run", names, "Give --model NAME.")
            return await learn_window(session, server, listed)

        try:
            learnt = server.run(ask)
        except Failure as failure:
            raise SumtkError(server.explain(failure)) from None
        return cls(server, template, min(filter(None, (window, learnt)), default=None))

    def settle(self, options: GenerateOptions) -> GenerateOptions:
        if options.nbest > 1 and not options.sampling:
            raise SumtkError("--nbest needs --sampling with --endpoint, which has no beam search.")
        options = replace(options, max_len=reply_tokens(options, self.window))
        if not self.window:
            return options
        if options.max_len > self.window * 3 // 4:
            raise SumtkError(f"--max-len {options.max_len} leaves too little of a window of {self.window:,} tokens.")
        return replace(options, max_source_len=min(options.max_source_len, self.window - options.max_len))

    def read(self, request: Request, options: GenerateOptions) -> Prompted:
        return self._reading.read(request, options)

    def split(self, passage: Prompted, options: GenerateOptions) -> list[Prompted]:
        return self._reading.split(passage, options)

    def write(self, passages: Sequence[Prompted], options: GenerateOptions, traces: bool) -> list[list[Summary]]:
        """If the server goes down, the texts that are left get errors, so that what it wrote before is not lost."""
        found: dict[int, list[Summary]] = {}
        if not self._outage or time.monotonic() - self._outage[0] > _SECONDS_TO_REST:
            self._server.run(partial(self._write_all, passages=passages, options=options, found=found))
        self._has_written |= any(not own[0].error for own in found.values())
        if self._outage and not self._has_written:
            raise SumtkError(self._outage[1])
        lacking = [Summary("", error=self._outage and self._outage[1])]
        return [found.get(place, lacking) for place in range(len(passages))]

    async def _write_all(
        self, session: Session, passages: Sequence[Prompted], options: GenerateOptions, found: dict[int, list[Summary]]
    ) -> None:
        async def work(waiting: Iterator[tuple[int, Prompted]]) -> None:
            for place, passage in waiting:
                found[place] = await self._write_one(session, passage, options)

        try:
            if self._outage:
                await session.greet()
            self._outage = None
            waiting = enumerate(passages)
            async with asyncio.TaskGroup() as group:
                for _ in range(self._server.concurrency):
                    group.create_task(work(waiting))
        except* Failure as failures:
            failure = failures.exceptions[0]
            assert isinstance(failure, Failure)
            self._outage = (time.monotonic(), printable(self._server.explain(failure)))

    async def _write_one(self, session: Session, passage: Prompted, options: GenerateOptions) -> list[Summary]:
        """It raises a failure only if that is the server's, and not this text's."""
        text = self._reading.readable(passage, options)
        tasks = [Task(session, passage.instruction, options, draws) for draws in _draws(passage.number, options)]
        answered = self._server.answered
        try:
            return [within_limits(await self._writer.summary(text, task), options) for task in tasks]
        except Failure as failure:
            if self._server.answered == answered and await _fails_alike(session, failure):
                raise
            return [Summary("", error=printable(self._server.explain(failure)))]


async def _fails_alike(session: Session, failure: Failure) -> bool:
    """Whether the simplest request does. Then no text is to blame."""
    try:
        await session.greet()
    except Failure as other:
        return other.what == failure.what
    return False


def _draws(number: int, options: GenerateOptions) -> list[dict[str, Any]]:
    """The settings of each request for a text. Few servers give several replies to one."""
    if not options.sampling:
        return [{"temperature": 0}]
    seeds = (hash((options.seed, number, draw)) % 2**31 for draw in range(options.nbest))
    return [{"temperature": options.temperature, "top_p": options.sampling_topp, "seed": seed} for seed in seeds]
