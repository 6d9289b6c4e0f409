"""Briefs and checks: from a request with a text or a file to checked sentences, with word of its progress."""

import asyncio
import reprlib
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Annotated, Any

import pydantic
from fastapi import Request
from pydantic_core import ErrorDetails
from starlette.datastructures import UploadFile

from sumtk.apps.pages.briefs import view_of
from sumtk.apps.serving.batching import Batcher
from sumtk.apps.serving.bodies import is_form, parse_json, receive_body, receive_form
from sumtk.apps.serving.options import Limits
from sumtk.apps.serving.refusals import Refusal, limit_of
from sumtk.apps.serving.requests import STRICT, Text
from sumtk.apps.serving.uploads import Uploads
from sumtk.apps.serving.work import Record, give_way
from sumtk.documents.document import Document
from sumtk.scoring.checking.source import as_document
from sumtk.summarizing import Summarizer
from sumtk.summarizing.briefs.brief import Brief
from sumtk.summarizing.briefs.digest import FEWEST_WORDS, MOST_IN_FOCUS, MOST_WORDS

Tell = Callable[[Record], None]  # hears of each step of progress
Progress = Callable[[int, int], None]
Attend = Callable[[Awaitable[Any]], Awaitable[Any]]  # waits for something, unless the client leaves

_EXAMPLES = {
    "brief": '{"source": "A text.", "words": 100}',
    "check": '{"source": "A text.", "summary": "Its summary."}',
}
_LIMITED_BY = {"source": "max_text_chars", "summary": "max_summary_chars"}


class Jobs:
    """`words` is the server's own length for a brief."""

    def __init__(
        self, summarizer: Summarizer, batcher: Batcher, uploads: Uploads, limits: Limits, words: int | None
    ) -> None:
        self._summarizer = summarizer
        self._batcher = batcher
        self._uploads = uploads
        self._limits = limits
        self._words = words
        source = (Text, pydantic.Field(max_length=limits.max_text_chars, description="A text, or in a form a file."))
        length = Annotated[int, pydantic.Field(ge=FEWEST_WORDS, le=MOST_WORDS)]
        focus = Annotated[Text, pydantic.Field(max_length=MOST_IN_FOCUS)]
        self.bodies: dict[str, Any] = {
            "brief": pydantic.create_model(
                "BriefRequest",
                __config__=STRICT,
                source=source,
                words=(length | None, pydantic.Field(words, description="The length. With null it suits the source.")),
                focus=(focus | None, pydantic.Field(None, description="What the brief should be about.")),
            ),
            "check": pydantic.create_model(
                "CheckRequest",
                __config__=STRICT,
                source=source,
                summary=(Text, pydantic.Field(max_length=limits.max_summary_chars)),
            ),
        }

    def settings(self) -> dict[str, Any]:
        """What the page must know to ask for a job."""
        return {
            "words": self._words,
            "min_words": FEWEST_WORDS,
            "max_words": MOST_WORDS,
            "max_focus_chars": MOST_IN_FOCUS,
            "max_summary_chars": self._limits.max_summary_chars,
            "max_upload_bytes": self._limits.max_upload_bytes,
        }

    async def run(self, route: str, request: Request, tell: Tell, attend: Attend) -> Record:
        async with AsyncExitStack() as stack:
            upload = None
            if is_form(request):
                stack.enter_context(self._uploads.place())
                fields = await stack.enter_async_context(receive_form(request, self._limits))
                upload = fields["source"] if isinstance(fields.get("source"), UploadFile) else None
                fields = _as_in_json(fields | {"source": ""} if upload else fields)
            else:
                fields = parse_json(await receive_body(request, self._limits), _EXAMPLES[route])
            try:
                asked = self.bodies[route].model_validate(fields)
            except pydantic.ValidationError as error:
                raise _refusal(error.errors()[0], route) from None
            if route == "check" and not asked.summary.strip():
                raise Refusal(422, "The summary is blank.")

            document = None
            if upload:
                tell({"stage": "reading"})
                document = await attend(self._uploads.read(upload.file, upload.filename or ""))
                await upload.close()
            loop = asyncio.get_running_loop()

            def tell_from_thread(event: Record) -> None:
                loop.call_soon_threadsafe(tell, event)

            outcome = self._batcher.submit_task(partial(self._work, route, asked, document, tell_from_thread))
            tell({"stage": "waiting"})
            record: Record = await attend(outcome)
            return record

    def _work(self, route: str, asked: Any, document: Document | None, tell: Tell) -> Record:
        """This runs on the model's thread, and gives way to others at each step of progress."""

        def progress(done: int, total: int) -> None:
            tell({"stage": "working", "done": done, "total": total})
            give_way()

        tell({"stage": "working", "done": 0, "total": 0})
        document = document or as_document(_well_formed(asked.source), "text")
        if not document.text.strip():
            raise Refusal(422, f"{document.id} has no text to read.")
        if route == "check":
            brief = self._checked(document, _well_formed(asked.summary), progress)
        else:
            focus = _well_formed(asked.focus or "").strip() or None
            brief = self._summarizer.brief(document, words=asked.words, focus=focus, progress=progress)
        return view_of(brief)

    def _checked(self, document: Document, summary: str, progress: Progress) -> Brief:
        (verdicts,) = self._summarizer.checker.check(document, [summary], progress=progress)
        return Brief(document.id, (document,), tuple(verdicts), document.warnings)


def _well_formed(text: str) -> str:
    """JSON can hold half of an emoji, which no tokenizer takes. Offsets stay as they were."""
    return text.encode(errors="replace").decode()


def _as_in_json(fields: dict[str, Any]) -> dict[str, Any]:
    """A form has only strings, and a blank one for null."""
    words = fields.get("words")
    if isinstance(words, str) and (not words or (words.isdecimal() and len(words) < 20)):
        return fields | {"words": int(words) if words else None}
    return fields


def _refusal(error: ErrorDetails, route: str) -> Refusal:
    value = error["input"]
    match error["type"], error["loc"]:
        case "too_long" | "string_too_long", [str(name)] if name in _LIMITED_BY:
            limit = limit_of(error["ctx"]["max_length"], _LIMITED_BY[name])
            cure = "Upload it as a file." if name == "source" else "Shorten it."
            return Refusal(413, f"The {name} has {len(value):,} characters, over {limit}. {cure}")
        case "too_long" | "string_too_long", ["focus"]:
            return Refusal(413, f"The focus has {len(value):,} characters, over the limit of {MOST_IN_FOCUS:,}.")
        case "extra_forbidden", [name]:
            return Refusal(422, f"The body has no field {reprlib.repr(name)}. Write it as in {_EXAMPLES[route]}.")
        case "missing", [name]:
            return Refusal(422, f"The body needs a {name}, as in {_EXAMPLES[route]}.")
        case _, [name] if isinstance(value, UploadFile):
            return Refusal(422, f"Only source can be a file. Send {name} as text: with curl, -F '{name}=<FILE'.")
        case _, [name]:
            return Refusal(422, f"{name} {error['msg'].replace('Input should', 'must')}.")
    return Refusal(422, f"The body must be a form, or an object as in {_EXAMPLES[route]}.")
