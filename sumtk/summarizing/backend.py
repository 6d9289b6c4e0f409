"""What a `Summarizer` asks of whatever writes its summaries. It is all in terms of text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from sumtk.core.options import Field
from sumtk.documents.document import Document
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summary
from sumtk.text.source import Source


class Request(NamedTuple):
    text: str | list[str]  # or the list of its sentences
    name: str | None = None  # for messages. Without one, it goes by its place
    tags: Mapping[str, Sequence[str]] | None = None  # of each kind, one for each word
    number: int = 0  # decides its draws in sampling
    instruction: str | None = None  # in place of sumtk's own, for a backend that is `instructable`. Others ignore it
    document: Document | None = None  # that `text` is the prose of, for its structure, pages and times


@dataclass(frozen=True, kw_only=True)
class Passage:
    """A text as a backend has read it. A backend's subclass keeps whatever else it will need to write."""

    number: int
    text: str
    length: int  # in the backend's tokens, of what it reads
    truncated: bool = False  # it reads only the start
    unspellable: str = ""  # the characters that it reads as unknown
    source: Source | None = None  # the tokens that a trace's attention is on
    answer: Summary | None = None  # if there is nothing to write, as for a blank text

    @property
    def needs_pieces(self) -> bool:
        return self.truncated and not self.answer


class Backend(Protocol):
    name: str  # for messages, as in "--beam has no effect with NAME"
    accepted: Mapping[str, Field]  # the options that it has. The rest are refused
    defaults: Mapping[str, Any]
    language: str
    tokenized: bool  # its summaries have spaces round their punctuation, as its inputs do
    writes_pieces: bool  # a limit can stop it in the middle of a word
    reads_tags: bool
    instructable: bool  # a chat model. It follows a request's instruction, unless the user gave a whole prompt

    def settle(self, options: GenerateOptions) -> GenerateOptions:
        """The options as it will follow them, or a `SumtkError`."""

    def read(self, request: Request, options: GenerateOptions) -> Passage: ...

    def split(self, passage: Any, options: GenerateOptions) -> Sequence[Passage]:
        """One of its passages that is truncated, as several that it reads whole."""

    def write(self, passages: Sequence[Any], options: GenerateOptions, traces: bool) -> list[list[Summary]]:
        """For each of a batch of its passages, the summaries, best first."""
