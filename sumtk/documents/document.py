"""A document's text, with what each part of it is and where it stands in the file."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sumtk.text.sentences import full_stop_for, has_final_stop

Kind = Literal[
    "prose", "item", "turn", "heading", "label", "contents", "reference", "table", "caption", "note", "quote", "code"
]
PROSE: tuple[Kind, ...] = ("prose", "item", "turn")  # what a summary is made of
_GAP = "\n\n"
_ITEM_NUMBER = re.compile(r"^(\d{1,2}|[a-z]|[ivx]{2,4})\. ")


class Place(NamedTuple):
    page: int | None = None  # counted from 1, as a viewer does, whatever number is printed on it
    last_page: int | None = None
    time: float | None = None  # in seconds
    end_time: float | None = None


class Mark(NamedTuple):
    """The text is at `place` from the offset `start` up to the next mark."""

    start: int
    place: Place


class Block(NamedTuple):
    start: int
    end: int
    kind: Kind
    speaker: str | None = None  # a turn's text starts with this name too


class Part(NamedTuple):
    """A block by itself. Its marks count from its own start."""

    text: str
    kind: Kind
    speaker: str | None
    marks: Sequence[Mark]


@dataclass(frozen=True)
class Document:
    id: str
    text: str  # the blocks, with a blank line between them
    blocks: tuple[Block, ...]
    marks: tuple[Mark, ...] = ()
    warnings: tuple[str, ...] = ()  # what the file holds that was not read

    @classmethod
    def of(cls, id: str, parts: Iterable[Part], warnings: Iterable[str] = ()) -> "Document":
        texts = []
        blocks = []
        marks: list[Mark] = []
        start = 0
        for part in parts:
            texts.append(part.text)
            blocks.append(Block(start, start + len(part.text), part.kind, part.speaker))
            for mark in part.marks or [Mark(0, Place())]:
                if mark.place != (marks[-1].place if marks else Place()):
                    marks.append(Mark(start + mark.start, mark.place))
            start += len(part.text) + len(_GAP)
        return cls(id, _GAP.join(texts), tuple(blocks), tuple(marks), tuple(warnings))

    def place(self, start: int, end: int) -> Place:
        """The pages or times of `text[start:end]`."""
        marks = self.marks_in(start, end)
        if not marks:
            return Place()
        first, last = marks[0].place, marks[-1].place
        return Place(first.page, last.last_page or last.page, first.time, last.end_time)

    def marks_in(self, start: int, end: int) -> list[Mark]:
        """The stretches of `text[start:end]` that are each at one place."""
        first = bisect_right(self.marks, start, key=lambda mark: mark.start)
        last = bisect_right(self.marks, max(start, end - 1), key=lambda mark: mark.start)
        return [Mark(max(mark.start, start), mark.place) for mark in self.marks[max(first - 1, 0) : last]]

    def prose(self) -> "Document":
        """What is summarized, as a document with the same places. One that has no prose gives all that it has."""
        blocks = [block for block in self.blocks if block.kind in PROSE] or self.blocks
        parts = []
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            text = self.text[block.start : block.end]
            if block.kind == "item":
                text = _ITEM_NUMBER.sub(r"\1) ", text)  # with a stop, the number would count as a sentence
            is_fragment = block.kind not in ("prose", "turn") or (following and following.kind == "item")
            if is_fragment and not has_final_stop(text) and text[-1] not in ",;:，；：":
                text += full_stop_for(text, self.text[:2000])  # or it would run into the next sentence
            marks = [Mark(mark.start - block.start, mark.place) for mark in self.marks_in(block.start, block.end)]
            parts.append(Part(text, block.kind, block.speaker, marks))
        return Document.of(self.id, parts, self.warnings)
