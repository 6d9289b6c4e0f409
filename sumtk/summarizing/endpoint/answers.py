"""What a server's response means: a reply, or one of a few kinds of failure."""

import re
import time
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2

from sumtk.summarizing.endpoint.address import KEY_VARIABLE
from sumtk.summarizing.prompting.replies import has_reasoning

# As llama.cpp, Ollama, vLLM, transformers and OpenAI word it. llama.cpp's "Context size has been exceeded" is not among
# them: it means that the requests which ran side by side were too long together.
_TOO_LONG = re.compile(
    r"exceed_context_size|context_length_exceeded|string_above_max_length|maximum (context|model) length"
    r"|(exceed\w*|longer than|greater than|overflows) [^.]{0,40}context|(prompt|input) is too (long|big)"
    r"|prompt has \d+ tokens, but",
    re.I,
)
_CURES = {
    401: f"Set {KEY_VARIABLE} to a key that it takes.",
    403: f"Check {KEY_VARIABLE}.",
    404: "Check --model, and that --endpoint is whole: most end in /v1.",
}


class Failure(Exception):
    """`what` follows the server's address in a message. `complaint` is in the server's words, so may hold secrets."""

    def __init__(self, what: str, complaint: str = "", cure: str = "") -> None:
        super().__init__(what)
        self.what = what
        self.complaint = complaint
        self.cure = cure


class Passing(Failure):
    """Another try may do better."""

    wait = 0.0  # seconds that the server asked for


class Stall(Passing):
    pass


class Unreachable(Passing):
    pass


class Rejected(Failure):
    """Something in the request's body is not to the server's liking."""


class TooLong(Failure):
    """The server refused a prompt for its length, or cut it."""

    read: int | None = None  # the tokens that it kept


@dataclass(frozen=True)
class Reply:
    text: str
    cut: bool
    reasoned: bool
    prompt_tokens: int | None
    reply_tokens: int | None


def at(content: Any, *path: str | int) -> Any:
    """What lies there in a server's JSON, or None."""
    try:
        for step in path:
            content = content[step]
    except (KeyError, IndexError, TypeError):
        return None
    return content


def count_at(content: Any, *path: str | int) -> int | None:
    found = at(content, *path)
    return found if type(found) is int and found > 0 else None


def json_of(response: httpx2.Response) -> Any:
    try:
        return response.json()
    except (ValueError, RecursionError):
        return None


def reply_of(response: httpx2.Response) -> Reply:
    content = json_of(response)
    choice = at(content, "choices", 0)
    message = at(choice, "message")
    if not response.is_success or not isinstance(message, dict):
        raise _failure(response, content)
    ending = at(choice, "finish_reason")
    if ending in ("error", "abort"):
        raise Passing("broke off its reply")
    if ending == "content_filter" or message.get("refusal"):
        raise Failure("declined to summarize this text", str(message.get("refusal") or ""))
    written = message.get("content")
    parts: list[Any] = written if isinstance(written, list) else [{"text": written}]
    text = "".join(part["text"] for part in parts if isinstance(at(part, "text"), str))
    signs = (
        message.get("reasoning"),
        message.get("reasoning_content"),
        at(parts, 0, "thinking"),
        count_at(content, "usage", "completion_tokens_details", "reasoning_tokens"),
    )
    return Reply(
        text,
        cut=ending in ("length", "model_length"),
        reasoned=any(signs) or has_reasoning(text),
        prompt_tokens=count_at(content, "usage", "prompt_tokens"),
        reply_tokens=count_at(content, "usage", "completion_tokens"),
    )


def _failure(response: httpx2.Response, content: Any) -> Failure:
    status = response.status_code
    places = (("error", "message"), ("error",), ("message",), ("detail",))
    complaint = next((str(found) for place in places if (found := at(content, *place))), "")
    if not complaint and content is None and not response.text.lstrip().startswith("<"):
        complaint = response.text
    if 300 <= status < 400:
        return Failure("redirects to another address", cure="Text goes only where --endpoint says: name that one.")
    if response.is_success and not complaint:
        return Failure("did not answer as an OpenAI-compatible chat server", cure=_CURES[404])
    what = f"answered {status}" if not response.is_success else "reported an error"
    if status == 413 or (status != 429 and _TOO_LONG.search(response.text[:4000])):
        return TooLong(what, complaint)
    if status in (408, 429) or status >= 500 or response.is_success:
        passing = Passing(what, complaint, "Try again later, or with a lower --concurrency.")
        passing.wait = _asked_wait(response.headers.get("retry-after", ""))
        return passing
    if status in (400, 422):
        return Rejected(what, complaint)
    return Failure(what, complaint, _CURES.get(status, ""))


def _asked_wait(header: str) -> float:
    """It holds seconds or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header):
        return float(header)
    date = parsedate_tz(header)
    return mktime_tz(date) - time.time() if date else 0.0
