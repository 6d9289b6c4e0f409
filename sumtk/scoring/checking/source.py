"""A source, with all that is worked out from it once for the sentences of its summaries."""

from collections.abc import Callable
from functools import cached_property

from sumtk.documents.document import Block, Document
from sumtk.documents.filetypes.plain import paragraphs_of
from sumtk.scoring.checking.evidence import Index
from sumtk.scoring.checking.language import language_of
from sumtk.scoring.checking.names import Names
from sumtk.scoring.checking.numbers import Numbers
from sumtk.scoring.checking.words import WORD

_SHARED = 0.7
_CAPITAL_NOUNS = ("de", "lb")


class Source:
    def __init__(self, document: Document) -> None:
        self.document = document

    @cached_property
    def language(self) -> str:
        return language_of(self.document.text)

    @cached_property
    def index(self) -> Index:
        return Index(self.document, self.language)

    @cached_property
    def names(self) -> Names:
        return Names(self.document.text)

    @cached_property
    def _numbers(self) -> Numbers:
        return Numbers(self.document.text, self.language)

    @cached_property
    def _words(self) -> set[str]:
        return set(WORD.findall(self.document.text.lower()))

    def language_of(self, text: str, likely: str | None = None) -> str:
        """Of a summary or a sentence. One made of this source's words is in its language, which is quick to see."""
        common = [word for word in WORD.findall(text) if word.islower()]
        if common and sum(word in self._words for word in common) >= _SHARED * len(common):
            return self.language
        return language_of(text, likely or self.language)

    def missing_numbers(self, sentence: str, language: str) -> list[tuple[int, int]]:
        return self._numbers.lacking(sentence, language)

    def missing_names(
        self, sentence: str, language: str, is_name: Callable[[str], bool] = lambda word: False
    ) -> list[tuple[int, int]]:
        """A translation spells names in its own way, and in German a capital is no sign of one."""
        if language != self.language or language in _CAPITAL_NOUNS:
            return []
        return self.names.lacking(sentence, is_name)


def as_document(text: str, id: str = "source") -> Document:
    """With its paragraphs and turns marked, and not a character changed, so that offsets hold for `text` itself."""
    blocks = []
    end = 0
    for paragraph in paragraphs_of(text.splitlines()):
        start = text.index(paragraph.speaker or paragraph.text.partition("\n")[0], end)
        end = start + len(paragraph.speaker or "")
        for line in paragraph.text.split("\n"):
            end = text.index(line, end) + len(line)
        is_row = paragraph.text.count("|") > 1 and paragraph.text.startswith("|")
        if is_row:
            blocks += _rows(text, start, end)
        else:
            blocks.append(Block(start, end, paragraph.kind, paragraph.speaker))
    return Document(id, text, tuple(blocks))


def _rows(text: str, start: int, end: int) -> list[Block]:
    rows = []
    for line in text[start:end].splitlines(keepends=True):
        rows.append(Block(start, start + len(line.rstrip()), "table"))
        start += len(line)
    return rows
