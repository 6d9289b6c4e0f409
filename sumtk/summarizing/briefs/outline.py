"""A document as its sentences, each with its place, its section and the words that carry its meaning."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from sumtk.documents.document import PROSE, Block, Document, Kind
from sumtk.scoring.rouge.stemmer import stemmer
from sumtk.summarizing.baselines.lexrank import words_of
from sumtk.summarizing.briefs.speech import fluent, plain_name, tells_no_gender
from sumtk.summarizing.briefs.wording import EMPTY_WORDS, label_weight, qualifies, section_weight
from sumtk.summarizing.limits import count_words
from sumtk.text.sentences import full_stop_for, has_final_stop, sentence_ends, split_finely
from sumtk.text.tokenizers import is_unspaced

_LONGEST_SENTENCE = 120  # words. More is text without stops
_LONGEST_SPOKEN = 60
_STRETCH = 20  # words, at least, in a stretch of text without stops
_CONTENT: tuple[Kind, ...] = (*PROSE, "table", "caption", "quote", "note")
_LEAST_PROSE = 0.25  # of that. With less, a document's substance is in the rest
_APPENDIX = 0.2
_RUN_IN_LABEL = re.compile(r"([A-Z][A-Za-z]+(?: [A-Za-z]+){0,3}): ")  # as "Conclusions: " in an abstract
_NUMBER = re.compile(r"(\d+(?:\.\d+)*)\.? ")


@dataclass(frozen=True)
class Sentence:
    start: int  # in the document's text
    end: int
    text: str
    block: Block
    section: int
    section_weight: float
    terms: frozenset[str]
    words: int
    lead_in: tuple[int, int] | None = None  # of a list's item, where it cannot do without

    @property
    def starts_block(self) -> bool:
        return self.start <= self.block.start + len(self.block.speaker or "") + 2


def terms_of(text: str) -> frozenset[str]:
    """Stems, without function words. In Chinese and Japanese, pairs of characters."""
    words = words_of(text)
    stem = stemmer(False)
    pairs = [left + right for left, right in pairwise(words) if is_unspaced(left[0]) and is_unspaced(right[0])]
    return frozenset([*pairs, *(stem(word) for word in words if len(word) > 1 and word not in EMPTY_WORDS)])


def _size(document: Document, kinds: Sequence[Kind]) -> int:
    return sum(block.end - block.start for block in document.blocks if block.kind in kinds)


def is_talk(document: Document) -> bool:
    return 2 * _size(document, ["turn"]) > _size(document, PROSE)


class Outline:
    def __init__(self, document: Document, language: str = "en") -> None:
        self.document = document
        self.language = language
        self.is_talk = is_talk(document)
        self.has_little_prose = _size(document, PROSE) < _LEAST_PROSE * _size(document, _CONTENT)
        self.sentences = list(self._sentences())
        self.words = sum(each.words for each in self.sentences)

    @cached_property
    def title(self) -> str:
        return title_of(self.document)

    @cached_property
    def speakers(self) -> frozenset[str]:
        return frozenset(plain_name(block.speaker) for block in self.document.blocks if block.speaker)

    @cached_property
    def tells_no_gender(self) -> bool:
        return tells_no_gender(self.document.text, self.speakers)

    def spoken(self, said: str) -> str:
        """In another language, "um" may be a word."""
        return fluent(said) if self.is_talk and self.language == "en" else said

    def whole_text(self) -> str:
        """For a model that can read headings and tables too."""
        blocks = [each for each in self.document.blocks if each.kind not in ("contents", "reference")]
        return "\n".join(self.document.text[each.start : each.end] for each in blocks or self.document.blocks)

    def passage(self, numbers: Sequence[int]) -> str:
        """These sentences as a writer reads them, with a line for each paragraph or turn."""
        lines: list[str] = []
        block = None
        for sentence in (self.sentences[number] for number in numbers):
            text = self.spoken(sentence.text)
            if not text:
                continue
            if not (self.is_talk or has_final_stop(text) or text[-1] in ",;:，；："):
                text += full_stop_for(text, self.document.text[:2000])
            speaker = sentence.block.speaker
            if block and (sentence.block == block or (speaker and speaker == block.speaker)):
                lines[-1] += " " + text
            else:
                lines.append(f"{plain_name(speaker)}: {text}" if speaker else text)
            block = sentence.block
        return "\n".join(lines)

    def _sentences(self) -> Iterator[Sentence]:
        document = self.document
        has_prose = any(block.kind in _CONTENT for block in document.blocks)
        kinds = _CONTENT if self.has_little_prose else PROSE
        lead_in = None
        section = 0
        weight = 1.0
        is_appendix = False  # whatever follows a list of references at the end
        weights: dict[str, float] = {}  # by a section's number, which "4.2" takes from "4"
        for block in document.blocks:
            if block.kind == "heading" and has_prose:
                heading = document.text[block.start : block.end]
                section += 1
                weight = section_weight(heading)
                if number := _NUMBER.match(heading):
                    weight = weights.get(number[1].rpartition(".")[0], 1.0) if weight == 1 else weight
                    weights[number[1]] = weight
            elif block.kind == "reference" and block.start > len(document.text) / 2 and has_prose:
                is_appendix = True
            elif block.kind in kinds or not has_prose:
                label = _RUN_IN_LABEL.match(document.text, block.start, block.end) if block.kind == "prose" else None
                own = _APPENDIX if is_appendix else label_weight(label[1], weight) if label else weight
                for start, end in self._spans(block):
                    if label and start == block.start and label[1].lower() == "summary":
                        start = min(label.end(), end - 1)
                    text = document.text[start:end]
                    terms = terms_of(self.spoken(text))
                    needed = lead_in if block.kind == "item" else None
                    yield Sentence(start, end, text, block, section, own, terms, count_words(text), needed)
            if block.kind != "item":
                lead_in = self._lead_in(block)

    def _lead_in(self, block: Block) -> tuple[int, int] | None:
        """Its last sentence, if that would qualify the items of a list after it."""
        if block.kind != "heading" and self.document.text[block.end - 1 : block.end] != ":":
            return None
        spans = list(self._spans(block))
        return spans[-1] if spans and qualifies(self.document.text[slice(*spans[-1])]) else None

    def _spans(self, block: Block) -> Iterator[tuple[int, int]]:
        first = block.start + (len(block.speaker) + 2 if block.speaker else 0)
        text = self.document.text[first : block.end]
        ends = [first + end for end in sentence_ends(text, split_finely(text, self.language))]
        for start, end in pairwise([first, *ends]):
            is_long = count_words(self.document.text[start:end]) > (
                _LONGEST_SPOKEN if block.kind == "turn" else _LONGEST_SENTENCE
            )
            for left, right in pairwise([start, *(self._breaks(start, end) if is_long else ()), end]):
                stretch = self.document.text[left:right]
                if stretch.strip():
                    yield right - len(stretch.lstrip()), left + len(stretch.rstrip())

    def _breaks(self, start: int, end: int) -> Iterator[int]:
        """Text without stops is split where a cue starts, or else at a comma, or else between any two words."""
        text = self.document.text[start:end]
        cues = {mark.start for mark in self.document.marks_in(start, end) if mark.place.time is not None}
        is_spaced = count_words(text) == len(text.split())
        since = 0
        for word in re.finditer(r"\S+" if is_spaced else r"\S\S?", text):
            at = start + word.start()
            is_pause = at in cues or text[max(0, word.start() - 2) : word.start()].rstrip()[-1:] in tuple(",;，；")
            if since >= (_STRETCH if is_pause else 2 * _STRETCH):
                yield at
                since = 0
            since += 1


def title_of(document: Document) -> str:
    """The heading that it starts with, unless that is only a section's, or a page's number."""
    for block in document.blocks[:3]:
        text = document.text[block.start : block.end]
        if block.kind == "heading":
            is_title = section_weight(text) == 1 and any(map(str.isalpha, text)) and not _NUMBER.match(text)
            return text if is_title else ""
        if block.kind in PROSE:
            break
    return ""
