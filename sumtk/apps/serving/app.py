"""The routes. Each request is refused as early as it can be: by its headers, by its size, and then by its content."""

import asyncio
import json
import logging
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from starlette.requests import ClientDisconnect

from sumtk.apps.serving import page
from sumtk.apps.serving.batching import Batcher, Record, refusal_for
from sumtk.apps.serving.description import describe
from sumtk.apps.serving.requests import Checker, Refusal

log = logging.getLogger("sumtk")
_BODY_SECONDS = 30  # so that a stalled upload cannot keep the server from stopping
_CLIENT_LEFT = 499  # nginx's status for it. Only the log sees this
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


def build_app(checker: Checker, batcher: Batcher, token: str | None) -> FastAPI:
    html = page.render(checker, needs_token=token is not None)
    policy = {"Content-Security-Policy": page.content_security_policy(html)}
    description = describe(checker, needs_token=token is not None)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        batching = asyncio.create_task(batcher.run())
        yield
        batching.cancel()

    # FastAPI's own description would not have the server's options, and its pages load scripts from other hosts.
    app = FastAPI(lifespan=lifespan, openapi_url=None)

    async def respond(request: Request, path: str) -> Response:
        start = time.monotonic()
        count = 0
        try:
            _require_access(request, token)
            order = checker.order(await _body(request, checker.limits.max_body_bytes), explain=path == "/explain")
            count = len(order.texts)
            response = _json({"results": await _unless_client_leaves(request, batcher.submit(order))})
        except ClientDisconnect:
            response = Response(status_code=_CLIENT_LEFT)
        except Exception as error:
            refusal = error if isinstance(error, Refusal) else refusal_for(error)
            response = _json({"detail": str(refusal)}, refusal.status)
        # Nothing that the client wrote is logged: not the reason for a refusal, nor the address's query.
        log.info("POST %s %d texts=%d %.0f ms", path, response.status_code, count, 1000 * (time.monotonic() - start))
        return response

    @app.post("/summarize")
    async def summarize(request: Request) -> Response:
        return await respond(request, "/summarize")

    @app.post("/explain")
    async def explain(request: Request) -> Response:
        return await respond(request, "/explain")

    @app.api_route("/health", methods=["GET", "HEAD"])
    async def health() -> Response:
        return _json({"status": "ok", "waiting": batcher.waiting})

    @app.get("/openapi.json")
    async def openapi() -> Response:
        return _json(description)

    @app.api_route("/", methods=["GET", "HEAD"])
    async def front_page() -> Response:
        return HTMLResponse(html, headers=policy)

    return app


def _json(content: Any, status: int = 200) -> Response:
    body = json.dumps(content, ensure_ascii=False, allow_nan=False).encode(errors="backslashreplace")
    return Response(body, status, _HEADERS.get(status), media_type="application/json")


def _require_access(request: Request, token: str | None) -> None:
    # A browser lets any site's page post to localhost, and says so in this header. Other clients do not send it.
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise Refusal(403, "Another site's page may not call this server. Call it from that site's own server.")
    if token is not None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Refusal(401, "This server needs its token, in the header Authorization: Bearer TOKEN.")
        if not secrets.compare_digest(given.strip().encode(), token.encode()):
            raise Refusal(401, "The token is wrong.")


async def _body(request: Request, limit: int) -> bytes:
    too_large = f"The body is over the limit of {limit:,} bytes (the server's --max-body-bytes). Send less at once."
    if int(request.headers.get("content-length", 0)) > limit:
        raise Refusal(413, too_large)
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:  # it came with no stated length
                    raise Refusal(413, too_large)
    except TimeoutError:
        raise Refusal(408, f"The body did not arrive within {_BODY_SECONDS} seconds.") from None
    return bytes(body)


async def _unless_client_leaves(request: Request, records: asyncio.Future[list[Record]]) -> list[Record]:
    """A client that gives up and tries again would otherwise fill the queue with work that nobody waits for."""
    leaving = asyncio.ensure_future(request.receive())  # the body is read, so the next message is the disconnection
    either: list[asyncio.Future[Any]] = [records, leaving]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not records.done():
            raise ClientDisconnect
        return records.result()
    finally:
        leaving.cancel()
        records.cancel()
