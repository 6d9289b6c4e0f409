"""A summary's sentences, as people and chat models write them: in Markdown, in lists, and with citations."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sumtk.documents.filetypes.markdown import markdown_paragraphs
from sumtk.documents.paragraphs import BULLET
from sumtk.scoring.checking.words import content_keys
from sumtk.text.sentences import has_final_stop, split_finely

_PLACE = r"(?:pp?\.|pages?) ?\d+(?: ?[-–,] ?\d+)*|\d+:\d\d(?::\d\d)?(?: ?[-–] ?[\d:]+)?"
_CITATION = re.compile(
    rf" ?(?:\[(?:[^\[\]]{{0,80}}[ ,;])?(?:{_PLACE}|(?:¶|turn) ?\d+|[^\s\[\]]{{1,80}}\.[a-z]{{2,4}})\]"
    r"|\[\d{1,3}(?: ?[-–,] ?\d{1,3})*\]|\((?:pp?\.|pages?) ?\d+(?: ?[-–,] ?\d+)*\)|\(unchecked\))"
)
_COURTESY = re.compile(r"(?i)(?:sure|certainly|of course|okay)[.!]")
_LENGTH = re.compile(r"(?i)\b\d+[ -](?:words?|sentences?|bullets?|(?:key |main )?points?)\b")
_FILE_NAME = re.compile(r"(?:==> )?[^\n]{1,200}\.[a-z]{2,4}\d?(?: <==)?")
_GENERIC_WORDS = """
    action approximately article background based brief bullet certainly conclusion concise context conversation count
    decision detail digest document dr executive fewer finding following given highlight important information item key
    less limit main meeting news next note outcome overview paper passage point possible provided recommendation report
    requested result sentence short specified step summarize summarise summary sure takeaway text tl topic transcript
    word
"""
_GENERIC = frozenset(content_keys(_GENERIC_WORDS))
OWN_NOTE = "Note from sumtk: "  # what a brief says about itself, and not about its source


class Sentence(NamedTuple):
    text: str
    is_label: bool = False  # it states nothing, as with "Key points" or "Here is a summary:"


def sentences_in(summary: str, language: str = "en") -> list[Sentence]:
    found = []
    previous = ""
    for paragraph in markdown_paragraphs(summary.replace("\r\n", "\n").replace("\r", "\n"), "A summary"):
        is_header = paragraph.kind == "table" and previous != "table"
        previous = paragraph.kind
        for line in _unwrapped(paragraph.text):
            if line.startswith(OWN_NOTE) or (is_header and all(map(_states_nothing, line.split(" | ")))):
                found.append(Sentence(line, is_label=True))
                continue
            for text in split_finely(_CITATION.sub("", line), language):
                if any(map(str.isalnum, text)):
                    found.append(Sentence(text, _is_label(text, paragraph.kind == "heading")))
    return found if any(not each.is_label for each in found) else [Sentence(each.text) for each in found]


def parts_of(sentence: str, longest: int) -> list[str]:
    """A sentence of over `longest` characters in parts of about equal length, cut after a comma or a word if it can."""
    parts = []
    start = 0
    while (left := len(sentence) - start) > longest:
        even = start + math.ceil(left / math.ceil(left / longest))
        ends = (sentence.rfind(mark, (start + even) // 2, even) + 1 for mark in ("; ", ", ", " "))
        end = next(filter(None, ends), even)
        parts.append(sentence[start:end].strip())
        start = end
    return list(filter(None, [*parts, sentence[start:].strip()]))


def _is_label(text: str, is_heading: bool) -> bool:
    """A heading or a preface can be false too, so it is let be only if it could stand over nearly any summary."""
    if _FILE_NAME.fullmatch(text) and (is_heading or text.startswith("==> ")):
        return True
    if is_heading or text.endswith(":"):
        return _states_nothing(text)
    return bool(_COURTESY.fullmatch(text))


def _states_nothing(text: str) -> bool:
    """One word of its own only names a subject."""
    own = [key for key in content_keys(_LENGTH.sub("", text)) if key not in _GENERIC]
    return len(own) <= 1 and not any(map(str.isdecimal, "".join(own)))


def _unwrapped(paragraph: str) -> Iterator[str]:
    """A line break only wraps the text, except in a list: one with bullets, or one whose lines have no stops."""
    lines = [line.strip() for line in paragraph.split("\n") if line.strip()]
    runs_on = any(line[0].islower() for line in lines) and not paragraph.islower()
    is_list = not runs_on and not any(map(has_final_stop, lines))
    joined = []
    for line, following in pairwise([*lines, ""]):
        bullet = BULLET.match(line)
        joined.append(line[bullet.end() :] if bullet else line)
        if (
            is_list
            or not following
            or line.endswith((":", " <=="))
            or BULLET.match(following)
            or following.startswith(OWN_NOTE)
        ):
            yield " ".join(joined)
            joined = []
