"""Requests to one server: side by side, tried again within bounds, and to no other address."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import httpx2
import tenacity
from anyio.from_thread import start_blocking_portal

from sumtk.summarizing.endpoint.address import Address, without_secrets
from sumtk.summarizing.endpoint.answers import (
    Failure,
    Passing,
    Rejected,
    Reply,
    Stall,
    Unreachable,
    json_of,
    reply_of,
)
from sumtk.text.cleaning import clean

log = logging.getLogger("sumtk")
T = TypeVar("T")
GREETING = "Reply with the word OK."
FEW_TOKENS = 16  # for a reply that nobody reads. Some servers take no lower limit
_TRIES = 6
_TRIES_IF_STALLED = 3
_ALONE_FROM = 4  # this try and the later ones have the server to themselves
_FIRST_WAIT = 0.25  # seconds. It doubles with each try
_LONGEST_WAIT = 60
_SECONDS_TO_CONNECT = 10
_LONGEST_COMPLAINT = 300
_UNSUPPORTED = re.compile(r"unsupported|not support|deprecated|unknown|unrecognized|not permitted", re.I)


@dataclass
class Server:
    """What is known of it from one batch to the next."""

    address: Address
    key: str = field(repr=False)
    model: str
    concurrency: int
    timeout: float
    answered: float | None = None  # when it last gave a reply
    limit_name: str = "max_tokens"
    lacks: set[str] = field(default_factory=set)  # parameters that it has rejected
    _warned: set[str] = field(default_factory=set)

    def run(self, work: Callable[["Session"], Awaitable[T]]) -> T:
        """In a thread, since the caller's may have an event loop of its own. Ctrl-C drops the open requests."""

        async def in_session() -> T:
            async with self._client() as client:
                return await work(Session(self, client))

        with start_blocking_portal() as portal:
            return portal.call(in_session)

    def explain(self, failure: Failure) -> str:
        complaint = without_secrets(clean(failure.complaint), self.key, self.address)
        complaint = complaint[:_LONGEST_COMPLAINT].rstrip(".")
        return f"{self.address} {failure.what}{f' ({complaint})' if complaint else ''}. {failure.cure}".strip()

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)

    @cached_property
    def _certificates(self) -> Any:
        """Plain http has no use for any, and no redirect leads from it to https."""
        return self.address.parts.scheme == "https" and httpx2.create_ssl_context()

    def _client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
            follow_redirects=False,
            trust_env=self.address.may_use_proxy,
            verify=self._certificates,
            timeout=httpx2.Timeout(None, connect=_SECONDS_TO_CONNECT),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=self.concurrency),
        )


class Session:
    """The connections of one batch."""

    def __init__(self, server: Server, client: httpx2.AsyncClient) -> None:
        self._server = server
        self._client = client
        self._places = asyncio.Semaphore(server.concurrency)
        self._queue = asyncio.Lock()

    async def get(self, url: str) -> Any:
        """Its JSON, or None from a server that lacks the route."""
        try:
            response = await self._send(self._client.get(url), min(self._server.timeout, _SECONDS_TO_CONNECT))
        except Unreachable:
            raise
        except Failure:
            return None
        return json_of(response) if response.is_success else None

    async def chat(self, message: str, most_tokens: int, draws: dict[str, Any]) -> Reply:
        stalls = 0

        def is_hopeless(state: tenacity.RetryCallState) -> bool:
            nonlocal stalls
            if isinstance(failure := _failure_in(state), Stall):
                stalls += 1
                self._server.warn_once(f"{self._server.address} {failure.what}. Trying again.")
            return state.attempt_number >= _TRIES or stalls >= _TRIES_IF_STALLED

        retry = tenacity.retry_if_exception_type(Passing)
        async for attempt in tenacity.AsyncRetrying(retry=retry, stop=is_hopeless, wait=_wait, reraise=True):
            with attempt:
                async with self._turn(1 if stalls else attempt.retry_state.attempt_number):
                    reply = await self._post(message, most_tokens, draws)
        return reply

    async def greet(self) -> None:
        """One try at the simplest request, ahead of the queue."""
        await self._post(GREETING, FEW_TOKENS, {})

    @asynccontextmanager
    async def _turn(self, attempt: int) -> AsyncIterator[None]:
        """Each further try takes more of the places, since the company may be what the server could not bear."""
        share = min(1, (attempt - 1) / (_ALONE_FROM - 1))
        async with AsyncExitStack() as held:
            async with self._queue:
                for _ in range(round(self._server.concurrency**share)):
                    await held.enter_async_context(self._places)
            yield

    async def _post(self, message: str, most_tokens: int, draws: dict[str, Any]) -> Reply:
        server = self._server
        settings = {name: value for name, value in draws.items() if name not in server.lacks}
        settings[server.limit_name] = most_tokens
        body = {"model": server.model, "messages": [{"role": "user", "content": message}], **settings}
        request = self._client.post(server.address.url("chat/completions"), json=body)
        try:
            reply = reply_of(await self._send(request, server.timeout))
        except Rejected as rejected:
            if not self._adapt(rejected.complaint, settings):
                raise
            return await self._post(message, most_tokens, draws)
        server.answered = time.monotonic()
        return reply

    def _adapt(self, complaint: str, sent: dict[str, Any]) -> bool:
        """OpenAI's reasoning models have another name for the limit, and take no temperature."""
        if "max_tokens" in sent and "max_completion_tokens" in complaint and _UNSUPPORTED.search(complaint):
            self._server.limit_name = "max_completion_tokens"
            return True
        for name in ("temperature", "top_p", "seed"):
            if name in sent and name in complaint and _UNSUPPORTED.search(complaint):
                self._server.warn_once(f"{self._server.address} takes no {name} for this model, so its own is used.")
                self._server.lacks.add(name)
                return True
        return False

    async def _send(self, request: Awaitable[httpx2.Response], seconds: float) -> httpx2.Response:
        """The time starts again when another request gets its reply: a server with one slot keeps the rest waiting."""
        task = asyncio.ensure_future(request)
        began = time.monotonic()
        try:
            while (left := max(began, self._server.answered or began) + seconds - time.monotonic()) > 0:
                await asyncio.wait([task], timeout=left)
                if task.done():
                    return task.result()
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL) as error:
            cure = "Start the server, or correct --endpoint."
            raise Unreachable("cannot be reached", str(error) or "no connection was made in time", cure) from None
        except httpx2.RequestError as error:
            raise Passing("dropped the connection", str(error)) from None
        finally:
            task.cancel()
        raise Stall(f"gave no answer in {seconds:g} seconds", cure="If it is only slow, raise --timeout.")


def _failure_in(state: tenacity.RetryCallState) -> Passing:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, Passing)
    return failure


def _wait(state: tenacity.RetryCallState) -> float:
    backing_off = tenacity.wait_exponential(_FIRST_WAIT) + tenacity.wait_random(0, _FIRST_WAIT)
    return min(max(_failure_in(state).wait, backing_off(state)), _LONGEST_WAIT)
