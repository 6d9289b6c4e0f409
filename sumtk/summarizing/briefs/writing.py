"""Having a backend write from passages, whatever their length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.summarizing.backend import Backend, Request
from sumtk.summarizing.choosing import Summarize
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summarized


class Unwritten(SumtkError):
    """This text can have no summary, though others may."""


@dataclass
class Writer:
    backend: Backend
    options: GenerateOptions
    summarize: Summarize
    advance: Callable[[int], None] = lambda count: None  # hears of passages as they are done
    number: int = 0  # of the input, which decides the draws in sampling
    written: list[Summarized] = field(default_factory=list)

    def fits(self, request: Request) -> bool:
        return not self.backend.read(request, self.options).truncated

    def write(self, requests: Sequence[Request], **changes: Any) -> list[list[Summarized]]:
        """For each request the result of each piece. One that the backend reads whole is one piece."""
        options = replace(self.options, **changes)
        read = [self.backend.read(request._replace(number=self.number), options) for request in requests]
        pieces = [self.backend.split(each, options) if each.needs_pieces else [each] for each in read]
        flat = [piece for own in pieces for piece in own]
        results = self.summarize(flat, options, lambda places: self.advance(len(places)))
        self.written += results
        found = iter(results)
        return [[next(found) for _ in own] for own in pieces]
