"""Finding the passages of a source that bear on a sentence. The models read only those, so cost follows the summary."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sumtk.documents.document import Block, Document
from sumtk.scoring.checking.numbers import Span
from sumtk.scoring.checking.sentences import parts_of
from sumtk.scoring.checking.speakers import Speakers, speakers_of
from sumtk.scoring.checking.words import content_keys
from sumtk.text.sentences import split_finely

WHOLE = 1200  # characters. A source up to this long is read whole
MOST = 1000  # characters of evidence from a longer one
_LONGEST_UNIT = 450
_MOST_SHOWN = 3
_SAID_AGAIN = 0.3  # what a word is still worth once a passage with it has been taken
_WORTH_TAKING = 0.15  # of the best passage's worth
_WORTH_SHOWING = 0.3
_BESIDE = 1.3  # how much more a passage is worth beside one that was taken
_HINTED = 2.0
_POINTS_BACK = re.compile(r"(?i)\W*(?:\S+\s+){0,3}?(?:he|she|it|they|his|her|its|their|this|that|these|those|but)\b")
_TOKEN = re.compile(r"""\w+|[^\w\s"'`‘’“”]""")


class Unit(NamedTuple):
    """A sentence, a table's row, or a part of one that is too long."""

    start: int
    end: int
    text: str  # as a model reads it, which in a turn is after the speaker's name
    block: Block
    is_whole: bool


class Found(NamedTuple):
    premise: str  # what a model reads
    spans: list[Span]  # what a person is shown, the closest first
    speakers: list[str]  # of the premise, the closest first


class Index:
    def __init__(self, document: Document, language: str) -> None:
        blocks = [block for block in document.blocks if block.kind not in ("contents", "reference")] or document.blocks
        self._units = [unit for block in blocks for unit in _units(document.text, block, language)]
        self._starts = np.array([unit.start for unit in self._units])
        self._ends = np.array([unit.end for unit in self._units])
        self._is_short = sum(len(unit.text) for unit in self._units) <= WHOLE
        self.speakers = Speakers(name for unit in self._units for name in speakers_of(unit.text, unit.block))
        self._copies: dict[str, list[Span]] = {}
        self._leads = _leads(self._units)
        places = defaultdict(list)
        for at, unit in enumerate(self._units):
            for term in _terms(unit.text):
                places[term].append(at)
            if unit.is_whole and (at not in self._leads or unit.block.kind == "table"):
                self._copies.setdefault(_spelling(unit.text), []).append((unit.start, unit.end))
        self._places = dict(places)

    def copied(self, sentence: str, near: Span | None = None) -> Span | None:
        """Where the source has this very sentence.

        A part of one is no copy, since it may have lost a "not" or a speaker. Nor is an item under "Staff must never:".
        """
        copies = self._copies.get(_spelling(sentence), [])
        return min(copies, key=lambda span: not (near and span[1] > near[0] and span[0] < near[1]), default=None)

    def find(self, sentence: str, near: Span | None = None) -> Found:
        """Passages are taken one by one, each for the rare words of the sentence that those before it lack."""
        if not self._units:
            return Found("", [], [])
        count = len(self._units)
        worths = {
            term: math.log(1 + count / len(self._places[term])) / (2 if " " in term else 1)
            for term in _terms(sentence)
            if term in self._places
        }
        favour = np.ones(count)
        if near:
            favour[(self._ends > near[0]) & (self._starts < near[1])] = _HINTED
        first = int(favour.argmax())
        read: set[int] = set()
        taken: list[tuple[int, float]] = []
        while self._size(read) < MOST:
            gains = np.zeros(count)
            for term, worth in worths.items():
                gains[self._places[term]] += worth
            best = int((gains * favour).argmax())
            if not gains[best] * favour[best] or (taken and gains[best] < _WORTH_TAKING * taken[0][1]):
                break
            if self._size(read | {best}) > MOST:
                break
            read.add(best)
            for context in self._context(best, is_best=not taken):
                if self._size(read | {context}) <= MOST:
                    read.add(context)
            taken.append((best, gains[best]))
            favour[max(best - 2, 0) : best + 3] *= _BESIDE
            favour[best] = 0
            for term in worths.keys() & _terms(self._units[best].text):
                worths[term] *= _SAID_AGAIN
        if self._is_short:
            read = set(range(count))
        elif not read:  # no word is shared, so the opening must do
            read = set(range(first, min(first + 2, count)))
        shown = [self._units[at] for at, gain in taken if gain >= _WORTH_SHOWING * taken[0][1]]
        closest = taken[0][0] if taken else first
        around = [self._units[at] for at in sorted(read, key=lambda at: (abs(at - closest), at))]
        return Found(
            self._premise(sorted(read)),
            [(unit.start, unit.end) for unit in shown[:_MOST_SHOWN]],
            [name for unit in (*shown, *around) for name in speakers_of(unit.text, unit.block)],
        )

    def _context(self, at: int, is_best: bool) -> list[int]:
        """The units without which this one may be misread."""
        unit = self._units[at]
        if at in self._leads:
            is_first = self._units[at - 1].block != unit.block
            return [self._leads[at]] if is_first else [self._leads[at], at - 1]
        if unit.block.kind == "turn":  # an answer needs its question, and a proposal its answer
            around = [at - 1, at + 1] if is_best else [at - 1]
        elif is_best and not unit.is_whole:
            around = [at - 1, at + 1]
        else:
            around = [at - 1] if is_best or _POINTS_BACK.match(unit.text) else []
        return [each for each in around if 0 <= each < len(self._units)]

    def _size(self, places: set[int]) -> int:
        return sum(len(self._units[at].text) for at in places)

    def _premise(self, places: list[int]) -> str:
        texts = []
        for at in places:
            unit = self._units[at]
            goes_on = at - 1 in places and self._units[at - 1].block == unit.block
            if goes_on and unit.block.speaker:
                texts.append(unit.text.removeprefix(f"{unit.block.speaker}: "))
                continue
            if texts and not goes_on and texts[-1][-1].isalnum():  # a heading would run into what follows
                texts[-1] += "."
            texts.append(unit.text)
        return " ".join(texts)


def _units(text: str, block: Block, language: str) -> Iterator[Unit]:
    line = re.sub(r"\s", " ", text[block.start : block.end])
    position = 0
    for sentence in [line.strip()] if block.kind == "table" else split_finely(line, language):
        parts = parts_of(sentence, _LONGEST_UNIT)
        for part in parts:
            start = line.index(part, position)
            position = start + len(part)
            said = f"{block.speaker}: {part}" if block.speaker and start else part
            if any(map(str.isalnum, part)):
                yield Unit(block.start + start, block.start + position, said, block, len(parts) == 1)


def _leads(units: list[Unit]) -> dict[int, int]:
    """For a row, its table's first. For an item, the heading or the words with a colon that introduce its list."""
    leads: dict[int, int] = {}
    for at, (before, unit) in enumerate(pairwise(units), 1):
        kind = unit.block.kind
        if kind == before.block.kind == "table":
            leads[at] = leads.get(at - 1, at - 1)
        elif kind in ("table", "turn", "heading"):
            continue
        elif before.text.endswith((":", "：")) or (kind == "item" and before.block.kind == "heading"):
            leads[at] = at - 1
        elif kind == before.block.kind == "item" and at - 1 in leads:
            leads[at] = leads[at - 1]
    return leads


def _terms(text: str) -> dict[str, None]:
    """Its words and pairs of them, in a fixed order, so that sums over them are the same in every run."""
    keys = content_keys(text)
    return dict.fromkeys([*keys, *map(" ".join, pairwise(keys))])


def _spelling(sentence: str) -> str:
    """Whatever its case, spacing, quotation marks and full stop."""
    return " ".join(_TOKEN.findall(sentence.casefold())).removesuffix(" .")
