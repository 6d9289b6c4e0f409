"""Receiving a request's body, within limits on its size and on the time that it takes."""

import asyncio
import json
import reprlib
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Request
from starlette.formparsers import MultiPartException, MultiPartParser

from sumtk.apps.serving.options import Limits
from sumtk.apps.serving.refusals import Refusal

_BODY_SECONDS = 30  # so that a stalled upload cannot keep its place, or keep the server from stopping
_SLOWEST_UPLOAD = 100_000  # bytes that earn a further second
_MOST_FIELDS = 8


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def receive_body(request: Request, limits: Limits) -> bytes:
    limit = limits.max_body_bytes
    too_large = f"The body is over the limit of {limit:,} bytes (the server's --max-body-bytes). Send less at once."
    return b"".join([chunk async for chunk in _chunks(request, limit, too_large)])


@asynccontextmanager
async def receive_form(request: Request, limits: Limits) -> AsyncIterator[dict[str, Any]]:
    """Its fields by name. A file is held in memory or in a file with no name, and is gone afterwards."""
    limit = limits.max_upload_bytes
    too_large = f"The file is over the limit of {limit:,} bytes (the server's --max-upload-bytes). Split it."
    chunks = _chunks(request, limit + limits.max_body_bytes, too_large)
    try:
        form = await MultiPartParser(request.headers, chunks, max_files=2, max_fields=_MOST_FIELDS).parse()
    except (MultiPartException, ValueError) as error:
        raise Refusal(400, f"The form cannot be read. {error}") from None
    try:
        if any(not isinstance(value, str) and (value.size or 0) > limit for value in form.values()):
            raise Refusal(413, too_large)
        yield _without_repeats(form.multi_items())
    finally:
        await form.close()


async def _chunks(request: Request, limit: int, too_large: str) -> AsyncGenerator[bytes, None]:
    if int(request.headers.get("content-length", 0)) > limit:
        raise Refusal(413, too_large)
    start = asyncio.get_running_loop().time()
    size = 0
    stream = request.stream()
    while True:
        seconds = _BODY_SECONDS + size / _SLOWEST_UPLOAD
        try:
            async with asyncio.timeout(min(_BODY_SECONDS, start + seconds - asyncio.get_running_loop().time())):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise Refusal(408, f"The body came too slowly, or stalled for {_BODY_SECONDS} seconds.") from None
        if chunk is None:
            return
        size += len(chunk)
        if size > limit:  # it came with no stated length
            raise Refusal(413, too_large)
        yield chunk


def parse_json(body: bytes, example: str) -> Any:
    try:
        return json.loads(body, object_pairs_hook=_without_repeats)
    except UnicodeDecodeError as error:
        raise Refusal(400, f"The body is not UTF-8, at byte {error.start:,}. Encode it as that.") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Refusal(400, f"The body is not JSON ({where}: {error.msg}). Write it as in {example}.") from None
    except (RecursionError, ValueError):
        raise Refusal(400, "The body is nested too deeply, or has a number with thousands of digits.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        repeated = Counter(name for name, _ in pairs).most_common(1)[0][0]
        raise Refusal(422, f"The body gives {reprlib.repr(repeated)} twice. Give it once.")
    return content
