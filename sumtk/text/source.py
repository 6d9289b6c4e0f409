"""A text on its way into a model, with what is needed to give its words back."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Source:
    """Every list has one entry per token."""

    tokens: list[str]
    sentences: list[int]
    surface: list[str]  # as it looked in the input
    words: list[str]  # the surface of the whole word, where BPE has cut one
    spaced: list[bool]  # whether a space came before it
    text: str
    tags: dict[str, list[str]] = field(default_factory=dict)

    def cut(self, length: int) -> "Source":
        return replace(
            self,
            tokens=self.tokens[:length],
            sentences=self.sentences[:length],
            surface=self.surface[:length],
            words=self.words[:length],
            spaced=self.spaced[:length],
            tags={kind: tags[:length] for kind, tags in self.tags.items()},
        )
