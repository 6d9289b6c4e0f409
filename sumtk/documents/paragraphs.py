"""What a reader gives, and how its wrapped lines are joined."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sumtk.documents.document import Kind, Mark, Part, Place
from sumtk.text.cleaning import clean

BULLET = re.compile(r"[•◦▪▫■□●○‣⁃∙·▶►➢➤✓✔❖◆]\s*|[-*–]\s+")
NUMBERING = re.compile(r"\(?(?:\d{1,2}|[a-z]|[ivx]{2,4})[.)]\s")
_HYPHENS = "-‐"
_SOFT_HYPHEN = "\xad"
_WORD = re.compile(r"[^\W\d_]+(?:[-‐][^\W\d_]+)*")
_LONGEST_WORD = 60
_KEEPS_HYPHEN = {"self", "well", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"}
_AFTER_SUSPENDED = {"and", "or", "to", "und", "oder", "bzw"}  # as in "pre- and post-war"
_RAISED = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_EXPONENT = re.compile(r"[-+−–]?[0-9]+")
_NOTE_MARK = re.compile(r"[\d*∗†‡§¶][\d*∗†‡§¶,–\- ]*|(?:\[[^\]]{1,20}\] ?)+")
_BEFORE_NOTE_MARK = re.compile(r"(?:[^\W\d_]{3}|[.,;:!?%”’\"。，])\)? ?$|^\s*$")


@dataclass
class Paragraph:
    """A line break in `text` only wraps it. `places` has the place of each line, and its last holds for the rest."""

    text: str
    kind: Kind = "prose"
    places: Sequence[Place] = ()
    speaker: str | None = None


def superscript(text: str, before: str) -> str:
    """Raised text as plain text. 10⁹ must not become 109, and a footnote's mark is no part of the word `before` it."""
    mark = text.strip()
    if _NOTE_MARK.fullmatch(mark) and (not mark[0].isdigit() or _BEFORE_NOTE_MARK.search(before[-6:])):
        return " " if text[-1].isspace() else ""
    if _EXPONENT.fullmatch(mark):
        return text.translate(_RAISED)
    return f"^{text}" if before[-1:].isdigit() and mark[:1].isdigit() else text


def joined(paragraphs: Sequence[Paragraph]) -> list[Part]:
    """Each paragraph on one line, cleaned. Empty ones are left out."""
    spelling = _Spelling(paragraphs)
    parts = (_joined(paragraph, spelling) for paragraph in paragraphs)
    return [part for part in parts if part.text]


def _joined(paragraph: Paragraph, spelling: "_Spelling") -> Part:
    pieces: list[str] = []
    marks: list[Mark] = []
    size = 0
    previous = ""
    for number, written in enumerate(paragraph.text.split("\n")):
        line = clean(written)
        if not line:
            continue
        if not pieces:
            pieces.append(f"{paragraph.speaker}: " if paragraph.speaker else "")
            start = 0
        else:
            last = pieces.pop()
            size -= len(last)
            if previous.rstrip().endswith(_SOFT_HYPHEN) or (_is_wide(last[-1]) and _is_wide(line[0])):
                pieces.append(last)
            elif paragraph.kind != "turn" and _ends_in_hyphen(last):  # in speech, it marks a word broken off
                pieces.append(last[:-1] + spelling.joint(last, line))
            else:
                pieces.append(last if last[-1] in "—–" and last[-2:-1] != " " else last + " ")
            start = size + len(pieces[-1])
        if paragraph.places:
            place = paragraph.places[min(number, len(paragraph.places) - 1)]
            if not marks or marks[-1].place != place:
                marks.append(Mark(start, place))
        size += len(pieces[-1]) + len(line)
        pieces.append(line)
        previous = written
    return Part("".join(pieces), paragraph.kind, paragraph.speaker, marks)


def _is_wide(character: str) -> bool:
    """Han, kana and their punctuation, which are wrapped anywhere."""
    return "\u2e80" <= character <= "\u9fff" or "\uff00" <= character <= "\uff9f"


def _ends_in_hyphen(line: str) -> bool:
    return line[-1] in _HYPHENS and line[-2:-1].isalnum()


class _Spelling:
    """Whether a hyphen at a line's end belongs to the word. The document's other words are the dictionary."""

    def __init__(self, paragraphs: Sequence[Paragraph]) -> None:
        self._counts: Counter[str] = Counter()
        breaks = []
        texts = [paragraph.text for paragraph in paragraphs]
        if any(f"{hyphen}\n" in text for text in texts for hyphen in _HYPHENS):
            for text in texts:
                pieces = re.split(f"(?<=\\w)[{_HYPHENS}] *\n", text.lower())
                words = [_WORD.findall(piece) or [""] for piece in pieces]
                breaks += [(left[-1], right[0]) for left, right in pairwise(words)]
                for at, found in enumerate(words):  # the halves of broken words are not words
                    self._counts.update(found[at > 0 : len(found) - (at < len(words) - 1)])
        self._words = {half for word in self._counts for half in word.split("-")}
        # Word processors break lines only at hyphens that were typed.
        self._breaks_words = sum(self._lead_of_whole(*each) > 0 for each in breaks) >= sum(
            self._lead_of_whole(*each) < 0 for each in breaks
        )

    def _lead_of_whole(self, left: str, right: str) -> int:
        return self._counts[left + right] - self._counts[f"{left}-{right}"]

    def joint(self, line: str, following: str) -> str:
        """What takes the place of the hyphen that ends `line`."""
        hyphen = line[-1]
        start = _WORD.match(following[:_LONGEST_WORD])
        if not (start and line[-2].isalpha()):
            return hyphen
        left, right = _WORD.findall(line[-_LONGEST_WORD:].lower())[-1], start[0].lower()
        if lead := self._lead_of_whole(left, right):
            return "" if lead > 0 else hyphen
        if right in _AFTER_SUSPENDED and re.match(r"\w+\.? \w+-\w|\w{3,}\.? ", following):
            return hyphen + " "
        is_compound = "-" in left + right
        left, right = left.rpartition("-")[2], right.partition("-")[0]
        if left + right in self._words:
            return ""
        are_words = all(half in self._words and (len(half) > 2 or is_compound) for half in (left, right))
        is_name = following[0].isupper() != line[-2].isupper()
        is_chain = is_compound and min(len(left), len(right)) < 4 and {left, right} & {"of", "the", "to", "and", "by"}
        return hyphen if are_words or is_name or is_chain or left in _KEEPS_HYPHEN or not self._breaks_words else ""
