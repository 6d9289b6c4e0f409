"""Plain text, whose paragraphs may be wrapped."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from sumtk.core.registry import READERS
from sumtk.documents.file import File
from sumtk.documents.paragraphs import BULLET, NUMBERING, Paragraph
from sumtk.text.sentences import has_final_stop

_ROLE = r" \([^:\n]{1,150}\)"  # as the minutes of a parliament give it, after a name
SPEAKER = re.compile(rf"([^\s:a-z][^\s:]{{0,30}}(?: [^\s:]{{1,30}}){{0,3}}(?:{_ROLE})?)(?:: |：)(?=\S)")
_FULL_LINE = 0.7  # of the paragraph's longest. An editor that wraps lines leaves none much shorter
_UNDERLINE = re.compile(r"={3,}|-{3,}|~{3,}")


@READERS.register(".txt")
@READERS.register(".text")
def read_plain(file: File) -> Iterator[Paragraph]:
    return paragraphs_of(file.read_lines())


def paragraphs_of(lines: Iterable[str]) -> Iterator[Paragraph]:
    stripped = [line.strip() for line in lines]
    is_talk = is_conversation([line for line in stripped if line])
    for is_filled, group in groupby(stripped, key=bool):
        if is_filled:
            for paragraph in _unwrapped(list(group), is_talk):
                yield _paragraph(paragraph, is_talk)


def is_conversation(lines: Sequence[str]) -> bool:
    """Whether lines often start with a name. Unlike the labels of a form, names come again."""
    names = [found[1] for line in lines if (found := SPEAKER.match(line))]
    return 4 * len(names) >= len(lines) and 1 < len(set(names)) < len(names)


def _paragraph(lines: Sequence[str], is_talk: bool) -> Paragraph:
    text = "\n".join(lines)
    if len(lines) == 2 and _UNDERLINE.fullmatch(lines[1]) and not has_final_stop(lines[0]):
        return Paragraph(lines[0], "heading")
    if is_talk and (found := SPEAKER.match(lines[0])):
        return Paragraph(text[found.end() :], "turn", speaker=found[1])
    if found := BULLET.match(text):
        return Paragraph(text[found.end() :], "item")
    return Paragraph(text)


def _unwrapped(lines: Sequence[str], is_talk: bool) -> Iterator[list[str]]:
    """A line break ends a paragraph, unless it only wraps one."""
    full = _FULL_LINE * max(map(len, lines))
    paragraph = [lines[0]]
    for line, following in pairwise(lines):
        had_no_room = len(line) + len(following.split(maxsplit=1)[0]) >= full
        runs_on = had_no_room or following[0].islower() or _UNDERLINE.fullmatch(following)
        is_numbered = following[0].isdigit() and NUMBERING.match(following)
        starts_anew = BULLET.match(following) or is_numbered or (is_talk and SPEAKER.match(following))
        if starts_anew or not runs_on or _UNDERLINE.fullmatch(line):
            yield paragraph
            paragraph = []
        paragraph.append(following)
    yield paragraph
