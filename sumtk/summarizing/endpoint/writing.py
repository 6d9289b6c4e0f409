"""One text's summary from a server, of the whole text or not at all."""

import logging
from dataclasses import dataclass, replace
from typing import Any

from sumtk.summarizing.endpoint.address import without_key
from sumtk.summarizing.endpoint.answers import Failure, Reply, TooLong
from sumtk.summarizing.endpoint.client import GREETING, Server, Session
from sumtk.summarizing.endpoint.cuts import CutWatch, estimate
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.prompting.prompt import Prompt
from sumtk.summarizing.prompting.reading import pieces, start
from sumtk.summarizing.prompting.replies import REASONING_TOKENS, REPLY_TOKENS, cleaned
from sumtk.summarizing.results import Summary

log = logging.getLogger("sumtk")
TEMPLATE_TOKENS = 48  # that a chat template puts round a message, with a system message of its own
_SMALLEST_PIECE = 32  # tokens
_LEAST_SHRINKING = 0.8  # from a text to its pieces' summaries. With less, the rounds might never end


@dataclass(frozen=True)
class Task:
    """All that stays the same for a text and for its pieces."""

    session: Session
    instruction: str | None
    options: GenerateOptions
    draws: dict[str, Any]


class Writer:
    def __init__(self, server: Server, prompt: Prompt, window: int | None) -> None:
        self._server = server
        self._prompt = prompt
        self._window = window
        self._watch = CutWatch(window)
        self._reasons: bool | None = None  # not known yet
        self._has_split = False

    async def summary(self, text: str, task: Task) -> Summary:
        """A text that turns out to be too long goes in pieces, and then their summaries go together."""
        try:
            return await self._at_once(text, task)
        except TooLong as failure:
            room = min(int(0.6 * estimate(text)), failure.read or estimate(text))
            failure.cure = "It has too little room even for pieces. Give it a larger window, or lower --max-len."
            if room < _SMALLEST_PIECE:
                raise
            if not self._has_split:
                self._has_split = True
                message = "%s %s for a long text, so such texts go in pieces. --window would tell sumtk its limit."
                log.info(message, self._server.address, failure.what)
            of_piece = replace(task, options=replace(task.options, max_words=None, max_chars=None))
            parts = [await self.summary(piece, of_piece) for piece in pieces(text, estimate, room)]
            joined = "\n\n".join(part.text for part in parts)
            if estimate(joined) > _LEAST_SHRINKING * estimate(text):
                raise Failure(failure.what, failure.complaint, failure.cure) from None
        return await self.summary(joined, task)

    async def _at_once(self, text: str, task: Task) -> Summary:
        message = self._prompt.message(text, task.instruction, task.options)
        had_room = bool(self._reasons)
        reply = await self._reply(message, task, had_room)
        if reply.cut and not had_room and await self._is_reasoner(reply, task):
            had_room = True
            reply = await self._reply(message, task, had_room)

        whole = without_key(cleaned(reply.text, plain=self._prompt.is_own), self._server.key)
        if had_room and reply.cut and not (whole and reply.reasoned):
            if self._window and estimate(message) > self._window / 2:
                raise TooLong("ran out of room")
            cure = "Raise --max-len or the server's window, or use a model that does not reason."
            raise Failure("gave only the model's reasoning, which did not end", cure=cure)
        if not whole and not reply.cut:
            raise Failure("gave an empty reply")
        kept = start(whole, estimate, task.options.max_len) if had_room else whole
        return Summary(kept, cut=reply.cut or kept != whole)

    async def _reply(self, message: str, task: Task, to_reason: bool) -> Reply:
        most = task.options.max_len
        if to_reason:
            left = self._window - estimate(message) - TEMPLATE_TOKENS if self._window else most + REASONING_TOKENS
            most = max(most, min(most + REASONING_TOKENS, left))
        reply = await task.session.chat(message, most, task.draws)
        await self._watch.require_whole(task.session, message, most, reply)
        return reply

    async def _is_reasoner(self, cut: Reply, task: Task) -> bool:
        """Reasoning that the template opened has no mark before it ends. A short question shows if it has any."""
        if cut.reasoned or not cut.text.strip():
            self._reasons = True
        elif self._reasons is None:
            most = min(REPLY_TOKENS, self._window // 2) if self._window else REPLY_TOKENS
            reply = await task.session.chat(GREETING, most, {"temperature": 0})
            self._reasons = self._reasons or reply.reasoned
        return bool(self._reasons)
