"""Fitting a text into a prompt of limited length: whole, by its start, or in pieces."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from sumtk.summarizing.backend import Passage, Request
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.prompting.prompt import Prompt
from sumtk.summarizing.results import BLANK, Summary
from sumtk.text.cleaning import clean_keeping_spaces
from sumtk.text.sentences import sentence_ends, split_finely

LANGUAGE = "en"  # for finding sentences. Its rules know the stops of other scripts too
_USUAL_FILL = 0.85  # of the room, by a piece that has to end with a sentence
_LEAST_ROOM = 8  # tokens for the text, beside the prompt
_MOST_CHARACTERS_OF_A_TOKEN = 50
Count = Callable[[str], int]


@dataclass(frozen=True, kw_only=True)
class Prompted(Passage):
    instruction: str | None


@dataclass(frozen=True)
class Reading:
    """`count` gives the tokens of a whole message, which must not pass the option `max_source_len`."""

    prompt: Prompt
    count: Count

    def read(self, request: Request, options: GenerateOptions) -> Prompted:
        given = request.text if isinstance(request.text, str) else " ".join(request.text)
        text = "\n".join(map(clean_keeping_spaces, given.splitlines())).strip()
        return self._passage(text, request.number, request.instruction, options)

    def _passage(self, text: str, number: int, instruction: str | None, options: GenerateOptions) -> Prompted:
        limit = options.max_source_len
        count = self._counter(instruction, options)
        seen = text[: limit * _MOST_CHARACTERS_OF_A_TOKEN]
        length = count(seen)
        truncated = length > limit or seen != text
        answer = None if text else BLANK
        if text and truncated and count("") + _LEAST_ROOM > limit:
            answer = Summary("", error=f"The prompt leaves no room for the text in {limit:,} tokens.")
        return Prompted(
            number=number,
            text=text,
            length=min(length, limit),
            truncated=truncated and not answer,
            answer=answer,
            instruction=instruction,
        )

    def split(self, passage: Prompted, options: GenerateOptions) -> list[Prompted]:
        count = self._counter(passage.instruction, options)
        prompt_alone = count("")
        found = pieces(passage.text, lambda text: count(text) - prompt_alone, options.max_source_len - prompt_alone)
        return [self._passage(text, passage.number, passage.instruction, options) for text in found]

    def readable(self, passage: Prompted, options: GenerateOptions) -> str:
        """The text, or of one that is truncated, the start."""
        if not passage.truncated:
            return passage.text
        return start(passage.text, self._counter(passage.instruction, options), options.max_source_len)

    def _counter(self, instruction: str | None, options: GenerateOptions) -> Count:
        return lambda text: self.count(self.prompt.message(text, instruction, options))


def start(text: str, count: Count, limit: int) -> str:
    """As much as fits, cut between words if one ends nearby."""
    ends = range(min(len(text), limit * _MOST_CHARACTERS_OF_A_TOKEN) + 1)
    end = max(0, bisect_right(ends, limit, key=lambda end: count(text[:end])) - 1)
    if end == len(text):
        return text
    spaces = re.compile(r"\s").finditer(text, max(1, end - _MOST_CHARACTERS_OF_A_TOKEN), end + 1)
    return text[: max((space.start() for space in spaces), default=end)].rstrip()


def pieces(text: str, count: Count, room: int) -> list[str]:
    """Of about one size, so that no scrap is left at the end. They end with sentences where they can."""
    length = count(text)
    if length <= room or len(text) < 2:
        return [text]
    number = min(len(text), math.ceil(length / (_USUAL_FILL * room)))
    step = len(text) / number
    sentences = sentence_ends(text, split_finely(text, LANGUAGE))
    words = [space.start() for space in re.finditer(r"\s+", text)]
    aims = (round(step * place) for place in range(1, number))
    cuts = {_near(sentences, aim, step / 2) or _near(words, aim, step / 2) or aim for aim in aims}
    parts = (text[begin:end].strip() for begin, end in pairwise([0, *sorted(cuts), len(text)]))
    return [piece for part in parts if part for piece in pieces(part, count, room)]


def _near(places: list[int], aim: int, reach: float) -> int | None:
    at = bisect_left(places, aim)
    close = [place for place in places[max(0, at - 1) : at + 1] if abs(place - aim) < reach]
    return min(close, key=lambda place: abs(place - aim), default=None)
