"""What `summarize` gives back."""

from dataclasses import dataclass
from typing import Any

from sumtk.documents.document import Document
from sumtk.scoring.checking.verdicts import Verdict, weakest
from sumtk.text.sentences import joined_sentences


@dataclass(frozen=True)
class Brief:
    id: str
    documents: tuple[Document, ...]  # several make a digest, whose evidence names its document
    sentences: tuple[Verdict, ...] = ()  # none is unsupported
    notes: tuple[str, ...] = ()  # what a reader should know about how it was made
    error: str | None = None  # why it has no sentences
    left_out: tuple[str, ...] = ()  # the ids of a digest's documents that could not be read or summarized

    def __repr__(self) -> str:
        return f"Brief(id={self.id!r}, summary={self.summary!r})"

    @property
    def summary(self) -> str:
        return joined_sentences(each.text for each in self.sentences)

    @property
    def is_digest(self) -> bool:
        return len(self.documents) > 1

    def document_of(self, sentence: Verdict) -> Document:
        named = sentence.evidence[0].document if sentence.evidence else None
        return next((each for each in self.documents if each.id == named), self.documents[0])

    def record(self) -> dict[str, Any]:
        """As `summarize --format jsonl` writes it."""
        about = {
            "id": self.id,
            "error": self.error,
            "documents": [each.id for each in self.documents] if self.is_digest else None,
        }
        return {key: value for key, value in about.items() if value is not None} | {
            "summary": self.summary,
            "support": weakest(self.sentences),
            "sentences": [each.record() for each in self.sentences],
            "source_truncated": False,
            "notes": list(self.notes),
        }
