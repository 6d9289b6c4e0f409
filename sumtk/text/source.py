"""A text on its way into a model, with what is needed to give its words back."""

from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Source:
    """Every list has one entry per token. A token is a word, or a piece of one where BPE has cut it."""

    tokens: list[str]
    sentences: list[int]
    surface: list[str]  # as it looked in the input
    whole_surface: list[str]  # as its whole word looked
    spaced: list[bool]  # whether a space came before it
    text: str
    tags: dict[str, list[str]] = field(default_factory=dict)
    starts: list[int] = field(default_factory=list)  # where its word starts in `text`

    def cut(self, length: int) -> "Source":
        lists: Any = {name: part[:length] for name, part in vars(self).items() if isinstance(part, list)}
        return replace(self, **lists, tags={kind: tags[:length] for kind, tags in self.tags.items()})
