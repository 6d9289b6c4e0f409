"""One pair as words, and the seam for models that read other units than the corpus's words."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path


@dataclass(frozen=True)
class Example:
    source: list[str]
    sentences: list[int]  # the number of each source token's sentence
    target: list[str] = field(default_factory=list)
    tags: dict[str, list[str]] = field(default_factory=dict)  # one tag per source token
    complete: bool = True  # a target that was cut gets no EOS

    def cut(self, source_len: int, target_len: int) -> "Example":
        if len(self.source) <= source_len and len(self.target) <= target_len:
            return self
        return replace(
            self,
            source=self.source[:source_len],
            sentences=self.sentences[:source_len],
            target=self.target[:target_len],
            tags={name: tags[:source_len] for name, tags in self.tags.items()},
            complete=len(self.target) <= target_len,
        )


class Segmenter:
    """Between the corpus's words and a model's units. This one keeps words whole; a pretrained model brings its own."""

    def split(self, word: str) -> list[str]:
        return [word]

    def segment(self, example: Example) -> tuple[Example, Sequence[int]]:
        """The example in the model's units, and for each unit of the source, the position of its word."""
        return example, range(len(example.source))

    def features(self, example: Example) -> dict[str, list[int]]:
        """Further integers for each source unit of a segmented example, which the model finds in `Batch.features`."""
        return {}

    def join(self, units: list[str], source: Sequence[str]) -> tuple[list[str], Sequence[int]]:
        """The words that `units` spell, and the position of each word's first unit. `source` is in words."""
        return units, range(len(units))

    def save(self, folder: Path) -> None:
        """Store, in a model's folder, whatever it takes to make this segmenter again."""
