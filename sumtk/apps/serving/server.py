"""The running server: HTTP on a thread of its own, and the model on the thread that loaded it.

OpenMP keeps a team of threads for each thread that uses it, and lets them sleep between operations once they
outnumber the cores. So the model does not move.
"""

import asyncio
import ipaddress
import logging
import os
import socket
from collections.abc import Callable
from typing import Any

from sumtk.apps.serving.app import build_app
from sumtk.apps.serving.batching import Batcher
from sumtk.apps.serving.connections import HttpServer
from sumtk.apps.serving.jobs import Jobs
from sumtk.apps.serving.options import Address, Limits
from sumtk.apps.serving.requests import Order, Orders
from sumtk.apps.serving.uploads import Uploads
from sumtk.apps.serving.work import answer
from sumtk.core.errors import SumtkError
from sumtk.summarizing import Summarizer
from sumtk.summarizing.options import GenerateOptions

log = logging.getLogger("sumtk")


def reserve(address: Address, has_token: bool = False) -> socket.socket:
    """Take the port before the model is loaded, which can be slow. Connections are refused until `Server.run`."""
    cannot = f"Cannot listen on {address.host}, port {address.port}"
    try:
        family, kind, protocol, _, where = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError) as error:
        raise SumtkError(f"{cannot}: no such host. Give --host an address of this machine, with no port.") from error
    if has_token and address.public:
        raise SumtkError(
            "--public lets in clients that have no token. Leave out either it, or --token and SUMTK_TOKEN."
        )
    if not (has_token or address.public or ipaddress.ip_address(where[0]).is_loopback):
        raise SumtkError(
            f"With --host {address.host}, anyone who can reach this machine could use the model. "
            "Set SUMTK_TOKEN to require a token, or add --public if that is meant."
        )
    listener = socket.socket(family, kind, protocol)  # asyncio sends small replies at once only if told the protocol
    try:
        if os.name == "posix":  # so that a restart need not wait. On Windows it would let two servers share a port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(where)
    except OSError as error:
        listener.close()
        raise SumtkError(f"{cannot}: {error.strerror}. Give another --port or --host.") from error
    return listener


class Server:
    def __init__(self, summarizer: Summarizer, defaults: GenerateOptions, limits: Limits, token: str | None) -> None:
        batcher = Batcher(summarizer, self._on_model_thread, limits.max_queue)
        self.uploads = Uploads(limits)
        jobs = Jobs(summarizer, batcher, self.uploads, limits, defaults.max_words)
        self._http = HttpServer(build_app(Orders(summarizer, defaults, limits), batcher, jobs, token))
        # Whatever is prepared on first use is prepared now, and a model that cannot run fails before it is announced.
        brief = {"max_len": 2} if "max_len" in summarizer.backend.accepted else {}
        answer(summarizer, Order(["Ready to start."], summarizer.options(brief, over=defaults), False), [0])

    def run(self, listener: socket.socket) -> None:
        """Answer requests until `stop`, and then finish those that have arrived."""
        listener.listen()
        host, port = listener.getsockname()[:2]
        log.info("Ready at http://%s:%d/", f"[{host}]" if ":" in host else host, port)
        try:
            asyncio.run(self._serve(listener))
        finally:
            self.uploads.close()

    async def _serve(self, listener: socket.socket) -> None:
        self._model_loop = asyncio.get_running_loop()
        await asyncio.to_thread(self._http.run, [listener])

    def _on_model_thread(self, call: Callable[[], Any]) -> asyncio.Future[Any]:
        async def run() -> Any:
            return call()

        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run(), self._model_loop))

    @property
    def stopping(self) -> bool:
        return self._http.should_exit

    def stop(self) -> None:
        self._http.should_exit = True
