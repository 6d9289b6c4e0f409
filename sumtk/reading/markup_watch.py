"""A warning for a model's texts that still hold HTML or a like markup."""

import logging
from collections.abc import Iterable

from sumtk.markup import TAG
from sumtk.reading.fields import Request


class MarkupWatch:
    """Warns once for an input, at the first tag."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._warned = False

    def look(self, number: int, values: Iterable[str | list[str]]) -> None:
        if self._warned:
            return
        for value in values:
            if found := TAG.search(value if isinstance(value, str) else " ".join(value)):
                self._warned = True
                message = f"text {number:,} holds {found[0][:40]!r}. Tags are read as words, so remove any markup."
                self._request.say(message, logging.WARNING)
                return
