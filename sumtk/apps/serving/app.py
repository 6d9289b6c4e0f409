"""The routes. Each request is refused as early as it can be: by its headers, by its size, and then by its content."""

import asyncio
import json
import logging
import secrets
import time
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect

from sumtk import __version__
from sumtk.apps.pages.rendering import render
from sumtk.apps.serving import replies
from sumtk.apps.serving.batching import Batcher
from sumtk.apps.serving.refusals import Refusal, refusal_for
from sumtk.apps.serving.requests import Checker
from sumtk.apps.serving.work import Record

log = logging.getLogger("sumtk")
_BODY_SECONDS = 30  # so that a stalled upload cannot keep the server from stopping
_CLIENT_LEFT = 499  # nginx's status for it. Only the log sees this
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}
_ROUTES = [
    ("summarize", "Summarize texts.", replies.ResultList),
    ("explain", "Summarize texts, and trace each summary's words.", replies.ExplainedList),
]
_BEARER = HTTPBearer(scheme_name="token", auto_error=False)
_SCHEMAS = "#/components/schemas/{model}"
_REQUEST = {"$ref": _SCHEMAS.format(model="Request")}
# Only the page's own script and style run, and it can reach only its own server.
_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; form-action 'none'; base-uri 'none'; "
    "script-src 'nonce-{0}'; style-src 'nonce-{0}'"
)


def build_app(checker: Checker, batcher: Batcher, token: str | None) -> FastAPI:
    # FastAPI's pages of docs are left out, since they load scripts from other hosts.
    app = FastAPI(title="sumtk", version=__version__, openapi_url=None)

    async def respond(request: Request) -> Response:
        path = request.scope["path"]
        start = time.monotonic()
        count = 0
        try:
            await _require_access(request, token)
            order = checker.order(await _body(request, checker.limits.max_body_bytes), explain=path == "/explain")
            count = len(order.texts)
            response = _json({"results": await _unless_client_leaves(request, batcher.submit(order))})
        except ClientDisconnect:
            response = Response(status_code=_CLIENT_LEFT)
        except Exception as error:
            refusal = refusal_for(error)
            response = _json({"detail": str(refusal)}, refusal.status)
        # Nothing that the client wrote is logged: not the reason for a refusal, nor the address's query.
        log.info("POST %s %d texts=%d %.0f ms", path, response.status_code, count, 1000 * (time.monotonic() - start))
        return response

    refusals = {status: meaning for status, meaning in replies.REFUSALS.items() if token or status != 401}
    for name, summary, reply in _ROUTES:
        app.post(
            f"/{name}",
            operation_id=name,
            summary=summary,
            response_model=reply,
            responses={status: {"model": replies.Refusal, "description": why} for status, why in refusals.items()},
            dependencies=[Depends(_BEARER)] if token else [],
            # The route reads the body itself: FastAPI would read one of any size, and before it looked at the token.
            openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _REQUEST}}}},
        )(respond)

    @app.head("/health", include_in_schema=False)
    @app.get("/health", operation_id="health", summary="Whether the model is ready.")
    async def health() -> replies.Health:
        return replies.Health(status="ok", waiting=batcher.waiting)

    @app.get("/openapi.json", include_in_schema=False)
    async def openapi() -> Response:
        request = checker.body.model_json_schema(ref_template=_SCHEMAS)
        app.openapi()["components"]["schemas"] |= request.pop("$defs") | {"Request": request}
        return _json(app.openapi())

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def front_page() -> Response:
        nonce = secrets.token_urlsafe()
        html = render("serve.html", checker=checker, needs_token=token is not None, nonce=nonce)
        return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY.format(nonce)})

    return app


def _json(content: Any, status: int = 200) -> Response:
    body = json.dumps(content, ensure_ascii=False, allow_nan=False).encode(errors="backslashreplace")
    return Response(body, status, _HEADERS.get(status), media_type="application/json")


async def _require_access(request: Request, token: str | None) -> None:
    # A browser lets any site's page post to localhost, and says so in this header. Other clients do not send it.
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise Refusal(403, "Another site's page may not call this server. Call it from that site's own server.")
    if token is not None:
        given = await _BEARER(request)
        if given is None:
            raise Refusal(401, "This server needs its token, in the header Authorization: Bearer TOKEN.")
        if not secrets.compare_digest(given.credentials.strip().encode(), token.encode()):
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
