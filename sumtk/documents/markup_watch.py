"""A warning for a model's texts that still hold HTML or a like markup."""

import logging
from collections.abc import Iterable

from sumtk.documents.tables.fields import Request
from sumtk.text.markup import ENTITY, TAG


class MarkupWatch:
    """Warns once for an input, at the first tag or entity."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._warned = False

    def look(self, number: int, values: Iterable[str | list[str]]) -> None:
        if self._warned:
            return
        for value in values:
            text = value if isinstance(value, str) else " ".join(value)
            if found := TAG.search(text) or ENTITY.search(text):
                self._warned = True
                kind = "Tags" if found.re is TAG else "HTML entities"
                message = f"text {number:,} holds {found[0][:40]!r}. {kind} are read as words, so remove any markup."
                self._request.say(message, logging.WARNING)
                return
