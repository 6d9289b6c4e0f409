"""What is printed on a page but is no part of the text: running headers and footers, and numbers of pages and lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from sumtk.documents.pdf_layout.lines import EDGE, Body, Line, Page
from sumtk.text.sentences import has_final_stop

_NUMBER = re.compile(r"\d{1,5}")
_PAGE_NUMBER = re.compile(
    r"[-–—|\[( ]*(?:(?i:page|p\.|seite|página|第) ?)?(?:\d{1,4}|[ivx]{1,6})"
    r"(?: ?(?:/|of|von|de|sur) ?\d{1,4})?[-–—|\]) 页]*"
)
_NUMBERED_TITLE = re.compile(r"\d{1,4} (\D.{15,})|(.{15,}\D) \d{1,4}")
_MOST_ROWS = 4  # in a header or a footer
_NEAR = 3  # points


def remove(pages: Sequence[Page], body: Body) -> None:
    for page in pages:
        _remove_line_numbers(page)
    # A page that is there twice would make all its lines seem to repeat.
    distinct = list({tuple(line.text for line in page.lines): page for page in reversed(pages)}.values())
    edges = {page.number: [*_edge(page, body, top=True), *_edge(page, body, top=False)] for page in pages}
    seen: dict[Hashable, set[int]] = defaultdict(set)
    for page in distinct:
        for line in edges[page.number]:
            for key in _keys(line, page):
                seen[key].add(page.number)

    def repeats(line: Line, page: Page) -> bool:
        is_large = line.size > 1.15 * body.size  # slides in a row share a title, and "Chapter 2" may be on page 2
        needed = max(3, 0.35 * len(distinct)) if is_large else 2
        return any(len(seen[key]) >= needed for key in _keys(line, page))

    running = {id(line) for page in pages for line in edges[page.number] if repeats(line, page)}
    # A header that names the section changes often. It is known by standing where the others do.
    slots = Counter(
        slot for page in distinct for slot in {_slot(line, page) for line in edges[page.number] if id(line) in running}
    )
    stamps = Counter(stamp for page in distinct for stamp in {_stamp(line, body) for line in page.lines} if stamp)
    for page in pages:
        gone = {id(line) for line in page.lines if stamps[_stamp(line, body)] >= max(3, 0.8 * len(distinct))}
        for line in edges[page.number]:
            is_in_slot = slots[_slot(line, page)] >= max(2, 0.25 * len(distinct)) and line.size <= 1.15 * body.size
            if id(line) in running or is_in_slot or _has_page_number(line, body) or line.is_artifact:
                gone.add(id(line))
        kept = [line for line in page.lines if id(line) not in gone]
        if kept or page.is_picture or not any(has_final_stop(line.text) for line in page.lines):
            page.lines = kept


def _edge(page: Page, body: Body, top: bool) -> list[Line]:
    """The lines at the top or the bottom that a gap sets apart from the rest."""
    lines = sorted(page.lines, key=lambda line: line.base, reverse=not top)
    count = 0
    rows = 1
    for at, line in enumerate(lines):
        depth = line.base if top else page.height - line.base
        if depth > EDGE * page.height or rows > _MOST_ROWS:
            break
        step = abs(lines[at + 1].base - line.base) if at + 1 < len(lines) else page.height
        is_sentence = len(line.text) > 60 and abs(line.size - body.size) < 0.3 and depth > 0.08 * page.height
        if is_sentence and step < 3 * body.size:
            break
        if step > (min(body.spacing, 1.5) + 0.35) * body.size:
            count = at + 1
        rows += step > _NEAR
    return lines[:count]


def _height(line: Line, page: Page) -> float:
    """From the nearer edge, since pages may differ in size."""
    return line.base if line.base < page.height / 2 else line.base - page.height


def _keys(line: Line, page: Page) -> Iterator[Hashable]:
    """What it shares with the same header on another page: its text, but for a number that goes up with the pages."""
    is_outermost = abs(_height(line, page)) < 0.08 * page.height
    for shift in (0, 0.5):  # two grids, so that close heights share a cell of one
        height = shift, int(_height(line, page) / (2 * _NEAR) + shift + 1000)
        yield height, line.text
        if not (has_final_stop(line.text) and len(line.text.split()) > 5 and abs(_height(line, page)) > 50):
            for number in list(_NUMBER.finditer(line.text))[:8]:
                yield height, line.text[: number.start()], line.text[number.end() :], int(number[0]) - page.number
        # The numbers skip where pages were left out, or parts were bound together.
        if is_outermost and (found := _NUMBERED_TITLE.fullmatch(line.text)):
            yield height, found[1] or found[2]
        if is_outermost and 0 < len(line.cells) < 3:  # a title at one end, and the section's name at the other
            ends = line.text[: line.cells[0][0]], line.text[line.cells[-1][0] :]
            yield from ((height, end) for end in ends if len(end) > 10)


def _has_page_number(line: Line, body: Body) -> bool:
    """Alone, or set far apart at one end of a header."""
    if _PAGE_NUMBER.fullmatch(line.text):
        return line.size <= 1.3 * body.size
    if not line.cells or line.bold or line.size > body.size:
        return False
    ends = line.text[: line.cells[0][0]].strip(), line.text[line.cells[-1][0] :]
    names_page = any(_PAGE_NUMBER.fullmatch(end) and not end.isalnum() for end in ends)  # "Page 3 of 9", "- 3 -"
    return names_page or (len(line.cells) == 1 and line.page > 1 and str(line.page) in ends)


def _slot(line: Line, page: Page) -> tuple[int, float]:
    return round(_height(line, page)), line.size


def _stamp(line: Line, body: Body) -> Hashable:
    """A watermark or a mark in a side margin is a few words, in a size of their own, at one spot of every page."""
    if len(line.text) > 60 or line.size == body.size:
        return None
    return line.text, round(line.left), round(line.base)


def _remove_line_numbers(page: Page) -> None:
    """Manuscripts and court papers count their lines in the margin. A table's rows have more cells, or fewer words."""
    numbered = []
    for line in page.lines:
        first, _, rest = line.text.partition(" ")
        if _NUMBER.fullmatch(first) and (not rest or [cell[0] for cell in line.cells] == [len(first) + 1]):
            numbered.append((int(first), line))
    steps = sum(after == before + 1 for (before, _), (after, _) in pairwise(numbered))
    if steps < 10 or 3 * steps < len(page.lines):
        return
    for _, line in numbered:
        line.text = line.text.partition(" ")[2]
        line.left = line.cells[0][2] if line.cells else line.left
        line.cells = ()
    page.lines = [line for line in page.lines if line.text]
