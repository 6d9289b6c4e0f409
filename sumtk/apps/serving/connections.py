"""Bounds on connections. uvicorn waits for ever on a client that sends no request, or that reads no reply."""

import asyncio
import errno
import logging
import os
import socket
import sys
import time
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

log = logging.getLogger("sumtk")
_FIRST_REQUEST_SECONDS = 30
_IDLE_SECONDS = 75  # longer than a proxy usually keeps a connection, so that it never reuses one that is closing
_STOPPING_SECONDS = 5  # for a client to read its reply, once the server is stopping
_MOST_CONNECTIONS = 4096
_SPARE_FILES = 128  # of those that the process may open, for all but connections
_ACCEPTED_AT_ONCE = 8  # these are open before they can be counted
_SECONDS_BETWEEN_COMPLAINTS = 60
_NO_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)


def _most_connections() -> int:
    files = -1 if sys.platform == "win32" else os.sysconf("SC_OPEN_MAX")
    return _MOST_CONNECTIONS if files < 0 else min(_MOST_CONNECTIONS, max(_ACCEPTED_AT_ONCE, files - _SPARE_FILES))


class _Connection(HttpToolsProtocol):
    """It has a deadline whenever the next move is the client's. A request's body has its own, in `bodies`."""

    _deadline: asyncio.TimerHandle | None = None
    _stopping = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait_for_client(_FIRST_REQUEST_SECONDS)
        if len(self.connections) > _most_connections():
            # Turning the newcomer away would let silent connections keep everyone out.
            idle = [each for each in self.connections if isinstance(each, _Connection) and each._is_idle()]
            min(idle, key=lambda each: each._waited_since, default=self).transport.abort()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._wait_for_client(_STOPPING_SECONDS if self._stopping else _IDLE_SECONDS)

    def shutdown(self) -> None:
        super().shutdown()
        self._stopping = True
        self._wait_for_client(_STOPPING_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._deadline:
            self._deadline.cancel()

    def _has_request(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _is_idle(self) -> bool:
        return not (self._has_request() or self.transport.get_write_buffer_size() or self.transport.is_closing())

    def _wait_for_client(self, seconds: float) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._waited_since = time.monotonic()
        self._deadline = self.loop.call_later(seconds, self._give_up, self.transport.get_write_buffer_size())

    def _give_up(self, unsent_before: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent < unsent_before and not self._stopping:  # it is reading, though slowly
            self._wait_for_client(_IDLE_SECONDS)
        elif unsent or not self._has_request():
            self.transport.abort()  # to close would be to wait until all is sent


class HttpServer(uvicorn.Server):
    def __init__(self, app: Any) -> None:
        config = uvicorn.Config(
            app,
            http=_Connection,
            ws="none",
            log_config=None,
            access_log=False,  # it would write each request's address, which may hold a text
            timeout_keep_alive=_IDLE_SECONDS,
            backlog=_ACCEPTED_AT_ONCE,
        )
        super().__init__(config)
        self._quiet_until = 0.0

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().set_exception_handler(self._complain)
        await super().startup(sockets)
        for listener in sockets or []:  # asyncio takes `backlog` for the length of the system's queue too
            listener.listen(socket.SOMAXCONN)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("Finishing the requests in flight. A second signal stops at once.")
        await super().shutdown(sockets)

    def _complain(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """asyncio would write a stack for each connection that it cannot accept, and again each second."""
        error = context.get("exception")
        if not isinstance(error, OSError) or error.errno not in _NO_RESOURCES:
            loop.default_exception_handler(context)
        elif time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_COMPLAINTS
            log.error("New connections have to wait: %s.", error.strerror)
