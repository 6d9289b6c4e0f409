"""One pair as words."""

from dataclasses import dataclass, field, replace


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
