"""The running server: HTTP on a thread of its own, and the model on the thread that loaded it.

OpenMP keeps a team of threads for each thread that uses it, and lets them sleep between operations once they
outnumber the cores. So the model does not move.
"""

import asyncio
import ipaddress
import logging
import os
import socket

import uvicorn
from anyio.from_thread import BlockingPortal

from sumtk.apps.serving.app import build_app
from sumtk.apps.serving.batching import Batcher, Record
from sumtk.apps.serving.explaining import explain
from sumtk.apps.serving.options import Address, Limits
from sumtk.apps.serving.requests import Checker, Order
from sumtk.core.errors import SumtkError
from sumtk.summarizing import Summarizer
from sumtk.summarizing.options import GenerateOptions

log = logging.getLogger("sumtk")
_IDLE_CONNECTION_SECONDS = 75  # longer than a proxy usually keeps one, so that it never reuses one that is closing


def reserve(address: Address) -> socket.socket:
    """Take the port before the model is loaded, which can be slow. Connections are refused until `Server.run`."""
    cannot = f"Cannot listen on {address.host}, port {address.port}"
    try:
        family, kind, protocol, _, where = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError) as error:
        raise SumtkError(f"{cannot}: no such host. Give --host an address of this machine, with no port.") from error
    listener = socket.socket(family, kind, protocol)  # asyncio sends small replies at once only if told the protocol
    try:
        if os.name == "posix":  # so that a restart need not wait. On Windows it would let two servers share a port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(where)
    except OSError as error:
        listener.close()
        raise SumtkError(f"{cannot}: {error.strerror}. Give another --port or --host.") from error
    return listener


class _Http(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("Finishing the requests in flight. A second signal stops at once.")
        await super().shutdown(sockets)


class Server:
    def __init__(self, summarizer: Summarizer, defaults: GenerateOptions, limits: Limits, token: str | None) -> None:
        self._summarizer = summarizer
        self._needs_token = token is not None
        app = build_app(Checker(summarizer, defaults, limits), Batcher(self._ask_model, limits.max_queue), token)
        config = uvicorn.Config(
            app,
            ws="none",
            log_config=None,
            access_log=False,  # it would write each request's address, which may hold a text
            timeout_keep_alive=_IDLE_CONNECTION_SECONDS,
        )
        self._http = _Http(config)
        # Whatever is prepared on first use is prepared now, and a model that cannot run fails before it is announced.
        brief = {"max_len": 2} if "max_len" in summarizer.backend.accepted else {}
        self._answer(Order(["Ready to start."], summarizer.options(brief, over=defaults), False), [0])

    def _answer(self, order: Order, numbers: list[int]) -> list[Record]:
        records = []
        for result in self._summarizer.results(order.texts, order.options, traces=order.explain, numbers=numbers):
            records.append(result.record())
            if order.explain:
                records[-1]["explanation"] = explain(result)
        return records

    def run(self, listener: socket.socket) -> None:
        """Answer requests until `stop`, and then finish those that have arrived."""
        listener.listen()
        self._announce(*listener.getsockname()[:2])
        asyncio.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        async with BlockingPortal() as self._model_thread:
            await asyncio.to_thread(self._http.run, [listener])

    def _ask_model(self, order: Order, numbers: list[int]) -> asyncio.Future[list[Record]]:
        return asyncio.wrap_future(self._model_thread.start_task_soon(self._answer, order, numbers))

    def _announce(self, host: str, port: int) -> None:
        if not self._needs_token and not ipaddress.ip_address(host).is_loopback:
            log.warning("Anyone who can reach this machine can use the model. Set SUMTK_TOKEN to require a token.")
        log.info("Ready at http://%s:%d/", f"[{host}]" if ":" in host else host, port)

    @property
    def stopping(self) -> bool:
        return self._http.should_exit

    def stop(self) -> None:
        self._http.should_exit = True
