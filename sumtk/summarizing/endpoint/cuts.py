"""Finding out that a server has silently cut a prompt, without having its tokenizer.

A server that cuts reports the same `usage.prompt_tokens` for every prompt that is too long: its window, half of it
(Ollama), or what is left of it beside the reply. So a count is doubted if it is such a number, or too low for the words
that were sent. The prompt then goes again with a few more words. If the count does not grow, the prompt was cut.
"""

import math
import string
from dataclasses import dataclass, field

from sumtk.summarizing.endpoint.answers import Reply, TooLong
from sumtk.summarizing.endpoint.client import FEW_TOKENS, Session
from sumtk.text.tokenizers import is_unspaced

ASSUMED_WINDOW = 4096  # of a server that tells neither its window nor what it read
_MORE_WORDS = " and so on, and so forth"
_LEAST_COUNT = 64  # no window is so small. Some versions of Ollama count only the tokens that their cache lacked
_ROUND_NUMBERS = (500, 512)  # a window, or half of one, is a multiple of one of these
_NEAR = range(-2, 17)  # a cut keeps the first few tokens as well
_DIGITS_AND_SIGNS = (string.digits + string.punctuation + "\n").encode()


def estimate(text: str) -> int:
    """A little more than most tokenizers make of it. If one makes more, the server's refusal or count shows it."""
    plain = text.encode("ascii", "ignore")
    letters = len(plain.translate(None, _DIGITS_AND_SIGNS))
    return math.ceil(letters / 4.5 + len(plain) - letters + (len(text.encode(errors="ignore")) - len(plain)) / 3)


def _fewest(text: str) -> float:
    """No tokenizer makes fewer tokens of it."""
    return 0.8 * len(text.split()) + (0 if text.isascii() else sum(map(is_unspaced, text)) / 5)


@dataclass
class CutWatch:
    window: int | None
    _harmless: set[int] = field(default_factory=set)  # counts that were doubted, and proved not to be a cut's

    async def require_whole(self, session: Session, message: str, most_tokens: int, reply: Reply) -> None:
        count = reply.prompt_tokens
        if count is None or count < _LEAST_COUNT:
            if not self.window and estimate(message) + (reply.reply_tokens or most_tokens) > ASSUMED_WINDOW:
                raise _cut("does not tell how much of a long text it reads", ASSUMED_WINDOW // 2)
            return
        if self.window and count + (reply.reply_tokens or 0) > self.window:  # it made room by forgetting the start
            raise _cut("ran out of room", count)
        fewest = _fewest(message)
        if count >= fewest and (count in self._harmless or not self._is_a_limit(count, most_tokens)):
            return
        # The same limit on the reply, if the server's cut may depend on that.
        limit = most_tokens if self._is_round(count + most_tokens, range(-2, 1)) else FEW_TOKENS
        longer = (await session.chat(message + _MORE_WORDS, limit, {"temperature": 0})).prompt_tokens or 0
        was_cached = longer < _LEAST_COUNT  # a cut would have shifted the tokens, so that the cache had none of them
        if not was_cached and (longer <= count or longer < fewest):
            raise _cut("cut the prompt", count)
        self._harmless.add(count)

    def _is_a_limit(self, count: int, most_tokens: int) -> bool:
        return self._is_round(count, _NEAR) or self._is_round(count + most_tokens, range(-2, 1))

    def _is_round(self, count: int, near: range) -> bool:
        steps = (*_ROUND_NUMBERS, self.window, self.window // 2) if self.window else _ROUND_NUMBERS
        return any(count - step * max(1, round(count / step)) in near for step in steps)


def _cut(what: str, read: int) -> TooLong:
    failure = TooLong(what)
    failure.read = read
    return failure
