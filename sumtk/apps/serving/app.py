"""The routes. Each request is refused as early as it can be: by its headers, by its size, and then by its content."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from starlette.requests import ClientDisconnect

from sumtk import __version__
from sumtk.apps.pages.briefs import READER
from sumtk.apps.pages.rendering import assets, render
from sumtk.apps.serving import replies
from sumtk.apps.serving.access import BEARER, require_access
from sumtk.apps.serving.batching import Batcher
from sumtk.apps.serving.bodies import receive_body
from sumtk.apps.serving.jobs import Jobs, Tell
from sumtk.apps.serving.refusals import refusal_for
from sumtk.apps.serving.requests import Orders
from sumtk.apps.serving.work import Record

log = logging.getLogger("sumtk")
_CLIENT_LEFT = 499  # nginx's status for it. Only the log sees this
_LINES = "application/x-ndjson"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}
_ROUTES = [
    ("brief", "Write a brief of a document, with each sentence checked.", replies.Checked),
    ("check", "Check each sentence of a summary against its source.", replies.Checked),
    ("summarize", "Summarize texts.", replies.ResultList),
    ("explain", "Summarize texts, and trace each summary's words.", replies.ExplainedList),
]
_SCHEMAS = "#/components/schemas/{model}"
_PAGE = (
    "serve/form.css",
    "serve/attention.css",
    "serve/asking.js",
    "serve/form.js",
    "serve/attention.js",
    "serve/page.js",
)


class _Reply(NamedTuple):
    status: int
    content: Record


@dataclass
class _Answering:
    orders: Orders
    batcher: Batcher
    jobs: Jobs
    token: str | None

    async def respond(self, request: Request) -> Response:
        # A client that accepts lines gets one for each step of a job's progress, and then one with the reply.
        if _LINES not in request.headers.get("accept", ""):
            return _json(*await self._reply(request, lambda event: None))
        events: asyncio.Queue[Record | None] = asyncio.Queue()
        reply = asyncio.create_task(self._reply(request, events.put_nowait))
        reply.add_done_callback(lambda _: events.put_nowait(None))
        first = await events.get()
        if first is None:  # nothing was begun, so a refusal can still have its status
            return _json(*reply.result())
        lines = _lines(first, events.get, reply)
        return StreamingResponse(lines, media_type=_LINES, headers={"X-Accel-Buffering": "no"})

    async def _reply(self, request: Request, tell: Tell) -> _Reply:
        route = request.scope["route"].operation_id
        attend = partial(_unless_client_leaves, request)
        start = time.monotonic()
        count = 0
        try:
            await require_access(request, self.token)
            if route in self.jobs.bodies:
                count = 1
                reply = _Reply(200, await self.jobs.run(route, request, tell, attend))
            else:
                order = self.orders.order(await receive_body(request, self.orders.limits), explain=route == "explain")
                count = len(order.texts)
                reply = _Reply(200, {"results": await attend(self.batcher.submit(order))})
        except ClientDisconnect:
            reply = _Reply(_CLIENT_LEFT, {})
        except Exception as error:
            refusal = refusal_for(error)
            reply = _Reply(refusal.status, {"detail": str(refusal)})
        # Nothing that the client wrote is logged: not the reason for a refusal, a file's name, or the address's query.
        log.info("POST /%s %d texts=%d %.0f ms", route, reply.status, count, 1000 * (time.monotonic() - start))
        return reply


def build_app(orders: Orders, batcher: Batcher, jobs: Jobs, token: str | None) -> FastAPI:
    # FastAPI's pages of docs are left out, since they load scripts from other hosts.
    app = FastAPI(title="sumtk", version=__version__, openapi_url=None)
    answering = _Answering(orders, batcher, jobs, token)
    refusals = {status: meaning for status, meaning in replies.REFUSALS.items() if token or status != 401}
    for name, summary, reply in _ROUTES:
        body = {"schema": {"$ref": _SCHEMAS.format(model=jobs.bodies.get(name, orders.body).__name__)}}
        forms = {"multipart/form-data": _as_form(jobs.bodies[name])} if name in jobs.bodies else {}
        app.post(
            f"/{name}",
            operation_id=name,
            summary=summary,
            response_model=reply,
            responses={status: {"model": replies.Refusal, "description": why} for status, why in refusals.items()},
            dependencies=[Depends(BEARER)] if token else [],
            # The route reads the body itself: FastAPI would read one of any size, and before it looked at the token.
            openapi_extra={"requestBody": {"required": True, "content": {"application/json": body, **forms}}},
        )(answering.respond)

    @app.head("/health", include_in_schema=False)
    @app.get("/health", operation_id="health", summary="Whether the model is ready.")
    async def health() -> replies.Health:
        return replies.Health(status="ok", waiting=batcher.waiting)

    @app.get("/openapi.json", include_in_schema=False)
    async def openapi() -> Response:
        for model in (orders.body, *jobs.bodies.values()):
            schema = model.model_json_schema(ref_template=_SCHEMAS)
            app.openapi()["components"]["schemas"] |= schema.pop("$defs", {}) | {model.__name__: schema}
        return _json(200, app.openapi())

    @app.get("/settings", include_in_schema=False)  # the page asks before each request, as the server may be a new one
    async def settings() -> Response:
        return _json(200, {"needs_token": token is not None} | orders.settings() | jobs.settings())

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def front_page() -> Response:
        own = assets(*READER, *_PAGE)
        policy = f"{own.policy}; connect-src 'self'; frame-ancestors 'none'"
        return HTMLResponse(render("serve/page.html", assets=own), headers={"Content-Security-Policy": policy})

    return app


def _as_form(model: Any) -> dict[str, Any]:
    schema = model.model_json_schema()
    schema["properties"]["source"] = {
        "type": "string",
        "format": "binary",
        "description": "A file, read by its suffix.",
    }
    return {"schema": schema}


def _encoded(content: Any) -> bytes:
    return json.dumps(content, ensure_ascii=False, allow_nan=False).encode(errors="backslashreplace")


def _json(status: int, content: Any) -> Response:
    return Response(_encoded(content), status, _HEADERS.get(status), media_type="application/json")


async def _lines(
    event: Record | None, following: Callable[[], Awaitable[Record | None]], reply: asyncio.Task[_Reply]
) -> AsyncIterator[bytes]:
    while event is not None:
        yield _encoded(event) + b"\n"
        event = await following()
    status, content = reply.result()
    yield _encoded({"result": content} if status == 200 else {"status": status, **content}) + b"\n"


async def _unless_client_leaves(request: Request, awaited: Awaitable[Any]) -> Any:
    """A client that gives up and tries again would otherwise fill the queue with work that nobody waits for."""
    outcome = asyncio.ensure_future(awaited)
    leaving = asyncio.ensure_future(request.receive())  # the body is read, so the next message is the disconnection
    try:
        await asyncio.wait([outcome, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not outcome.done():
            raise ClientDisconnect
        return outcome.result()
    finally:
        leaving.cancel()
        outcome.cancel()
