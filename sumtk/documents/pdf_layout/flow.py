"""From lines to paragraphs in reading order, which may run on into the next column or page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from sumtk.documents.document import Kind, Place
from sumtk.documents.paragraphs import BULLET, NUMBERING, Paragraph
from sumtk.documents.pdf_layout.lines import Body, Line, Page
from sumtk.documents.structure import CAPTION, LEADERS
from sumtk.text.sentences import has_final_stop

_SECTION_NUMBER = re.compile(r"(?:\d{1,2}(?:\.\d{1,2})*\.?|[A-Z](?:\.\d+)+|[IVX]+\.) +[^\W\d_a-z]")
_CITED = re.compile(r"\[\d{1,3}\] [A-Z]")
_FIGURE = re.compile(r"\d[\d.,:/%)-]*+(?!\S)")
_NOTE_MARK = re.compile(r"[\d*∗†‡§©]")
_MOST_ORDERED = 300  # blocks of a page, each of which is compared with every other
_MOST_BETWEEN = 100  # notes, captions and pieces of figures, between the halves of a paragraph


@dataclass
class _Block:
    lines: list[Line]
    is_full: bool  # its last line had no room for another word
    kind: Kind = "prose"

    def __post_init__(self) -> None:
        self.left = min(line.left for line in self.lines)
        self.right = max(line.right for line in self.lines)
        self.top = self.lines[0].base
        self.bottom = self.lines[-1].base
        self.size = self.lines[-1].size

    def is_above(self, other: "_Block") -> bool:
        shared = min(self.right, other.right) - max(self.left, other.left)
        return self.bottom + 1 < other.top and shared > 0.3 * min(self.right - self.left, other.right - other.left)


def paragraphs(pages: Sequence[Page], body: Body) -> Iterator[Paragraph]:
    blocks: list[_Block] = []
    for page in pages:
        found = _ordered([block for run in _runs(_by_column(page.lines), body) for block in _split(run)])
        for block in found:
            block.kind = _kind(block, body)
        _mark_cells(found, body)
        _mark_notes(found, body, page)
        if page.turned:
            found.append(_Block([Line(text, 0, 0, 0, 0, page.number) for text in page.turned], False, "table"))
        for block in found:
            if start := _start_of(block, blocks):
                start.lines += block.lines
                start.is_full = block.is_full
            else:
                blocks.append(block)
    for block in blocks:
        yield from _paragraphs(block)


def _paragraphs(block: _Block) -> Iterator[Paragraph]:
    if block.kind in ("table", "contents"):
        for line in block.lines:
            cuts = pairwise([0, *(cell[0] for cell in line.cells), len(line.text)])
            text = "| ".join(line.text[start:end] for start, end in cuts) if block.kind == "table" else line.text
            yield Paragraph(text, block.kind, [Place(line.page)])
        return
    text = "\n".join(line.text for line in block.lines)
    bullet = BULLET.match(text)
    yield Paragraph(text[bullet.end() :] if bullet else text, block.kind, [Place(line.page) for line in block.lines])


def _by_column(lines: Sequence[Line]) -> Iterator[Line]:
    """Most files draw one column after another, but some draw each line across them all."""
    for is_split, group in groupby(lines, key=lambda line: bool(line.cells)):
        rows = list(group)
        gutters = [cell for cell in rows[0].cells if all(_gap_at(row, cell[2]) for row in rows)] if is_split else []
        edges = [rows[0].left, *(start for _, _, start in gutters), max(row.right for row in rows)]
        widths = [end - start for start, end in pairwise(edges)]
        columns = list(zip(*(_cut(row, edges[1:-1]) for row in rows), strict=True))
        if len(rows) > 2 and gutters and min(widths) > 0.6 * max(widths) and all(map(_is_wrapped, columns)):
            yield from (line for column in columns for line in column)
        else:
            yield from rows


def _gap_at(line: Line, x: float) -> tuple[int, float, float] | None:
    return next((cell for cell in line.cells if abs(cell[2] - x) < 2.5 * line.size), None)


def _cut(line: Line, starts: Sequence[float]) -> list[Line]:
    if not starts:
        return [line]
    gaps = [(0, 0.0, line.left), *filter(None, (_gap_at(line, x) for x in starts)), (len(line.text), line.right, 0.0)]
    return [
        replace(line, text=line.text[start:end].strip() or " ", left=left, right=right, cells=())
        for (start, _, left), (end, right, _) in pairwise(gaps)
    ]


def _is_wrapped(column: Sequence[Line]) -> bool:
    running_on = sum(line.text[0].islower() for line in column)
    return 3 * running_on >= len(column) and sum(len(line.text.split()) for line in column) > 4 * len(column)


def _runs(lines: Iterator[Line], body: Body) -> Iterator[list[Line]]:
    """Lines in one style, each just under the one before."""
    run: list[Line] = []
    for line in lines:
        if run and not _follows(run[-1], line, body):
            yield run
            run = []
        run.append(line)
    if run:
        yield run


def _follows(above: Line, line: Line, body: Body) -> bool:
    if not 0 < line.base - above.base <= (max(body.spacing, 1.2) + 0.25) * max(line.size, above.size):
        return False
    if line.left > above.right or line.right < above.left or abs(line.size - above.size) > 0.12 * line.size:
        return False
    is_same_style = (line.bold, line.size) == (above.bold, above.size)
    return is_same_style or (line.text[0].islower() and not has_final_stop(above.text))


def _split(run: Sequence[Line]) -> Iterator[_Block]:
    """Paragraphs that no gap parts: by a short last line, an indent, or a bullet."""
    right = max(line.right for line in run)
    width = right - min(line.left for line in run)
    lines = [run[0]]
    kinds = _rows_and_prose(run)
    for (above, line), (kind, next_kind) in zip(pairwise(run), pairwise(kinds), strict=True):
        word = (line.right - line.left) * (len(line.text.partition(" ")[0][:20]) + 1) / len(line.text)
        is_centred = abs(above.left + above.right - line.left - line.right) < 2 and abs(above.left - line.left) > 1
        room = right - above.right - word
        ended = has_final_stop(above.text) or above.text[-1] in ":;："
        is_short = room > (line.size if ended else 0.25 * width) and not is_centred
        is_indented = line.left - above.left > 0.7 * line.size and not (len(lines) == 1 and _is_item(above))
        is_outdented = len(lines) > 1 and above.left - line.left > 0.7 * line.size and not is_centred
        starts_anew = not line.text[0].islower() and (is_short or (ended and (is_indented or is_outdented)))
        is_listed = line.text[0] == "•" or (_is_item(lines[0]) and abs(line.left - lines[0].left) < line.size)
        starts_item = _is_item(line) and (ended or room > 0 or is_outdented or is_listed)
        if starts_anew or starts_item or line.starts_raised or kind != next_kind:
            yield _Block(lines, room <= 0, kind)
            lines = []
        lines.append(line)
    last = run[-1]
    shows_column = len(last.text) > 20 or len(lines) > 3
    yield _Block(lines, shows_column and right - last.right < 0.2 * width, kinds[-1])


def _rows_and_prose(run: Sequence[Line]) -> list[Kind]:
    """Amid prose, a line that is mostly figures but has no wide gap is part of a sentence."""
    rows = [_is_row(line) for line in run]
    is_prose = 2 * sum(rows) < len(run) and not any(line.cells for line in run)
    return ["table" if is_row and not is_prose else "prose" for is_row in rows]


def _is_item(line: Line) -> bool:
    return bool(BULLET.match(line.text) or NUMBERING.match(line.text) or _CITED.match(line.text))


def _is_row(line: Line) -> bool:
    """Whether it has cells, beyond a bullet or a number. A loosely justified line has a wide gap at every space."""
    if line.is_ruled and line.cells:
        return True
    words = line.text.count(" ") + 1
    figures = len(_FIGURE.findall(line.text))
    if figures > 2 and 2 * figures > words and ", " not in line.text:
        return True
    gaps = [end - start for at, start, end in line.cells if at > 8 or len(line.cells) > 1]
    is_justified = len(gaps) >= words - 2 and gaps and max(gaps) < 3 * line.size and line.text[0].islower()
    return bool(gaps) and not is_justified and (len(gaps) > 2 or max(gaps) > 2 * line.size)


def _ordered(blocks: list[_Block]) -> list[_Block]:
    """As the file draws them, except that none comes before one that stands above it (after Breuel 2003)."""
    if len(blocks) > _MOST_ORDERED:
        return blocks
    ordered: list[_Block] = []
    done = set()

    def add(block: _Block) -> None:
        done.add(id(block))
        for other in blocks:
            if id(other) not in done and other.is_above(block):
                add(other)
        ordered.append(block)

    for block in blocks:
        if id(block) not in done:
            add(block)
    return ordered


def _kind(block: _Block, body: Body) -> Kind:
    lines = block.lines
    text = " ".join(line.text for line in lines)
    if any(LEADERS.search(line.text) for line in lines):
        return "contents"
    if CAPTION.match(text):
        return "caption"
    is_large = block.size > 1.15 * body.size
    is_bold = all(line.bold for line in lines) and not body.bold
    if block.kind == "table" and not (is_large and len(lines[0].cells) == 1):
        return "table"
    if BULLET.match(text):
        return "item"
    if len(lines) <= 3 and len(text) < 200 and text[-1] not in ",;":
        if has_final_stop(text) and text[-1] != "?":
            is_heading = (is_large or is_bold) and len(text.split()) < 5
        else:
            is_numbered = _SECTION_NUMBER.match(text) and len(lines) == 1 and not block.is_full and text[-1] != ":"
            is_heading = is_large or is_bold or (bool(is_numbered) and not NUMBERING.match(text))
        if is_heading and block.size > 0.85 * body.size and len(text) > 1:
            return "heading"
    if not body.typewriter and all(line.typewriter for line in lines):
        return "code"
    if block.size < 0.85 * body.size and len(text) < 60 and not has_final_stop(text) and text[-1] != ":":
        return "label"
    return "prose"


def _mark_cells(blocks: Sequence[_Block], body: Body) -> None:
    """The wrapped lines of a cell have no gaps, but are in the table's smaller print or stand between its rows."""
    for above, block, below in zip(blocks, blocks[1:], [*blocks[2:], None], strict=False):
        first, last = block.lines[0], block.lines[-1]
        if above.kind == "table" and block.kind in ("prose", "item", "label") and block.size == above.size:
            is_between = below and below.kind == "table" and len(first.text) < 30 and not has_final_stop(last.text)
            is_near = abs(block.top - above.bottom) < 3 * block.size
            is_paragraph = len(block.lines) > 2 and has_final_stop(last.text) and block.left < above.left + block.size
            if is_near and not is_paragraph and (is_between or block.size < 0.93 * body.size):
                block.kind = "table"


def _mark_notes(blocks: Sequence[_Block], body: Body, page: Page) -> None:
    """Small print at the foot of a column. Other small print, such as an abstract, has no mark and stands higher."""
    note = None
    for block in blocks[-_MOST_ORDERED:]:
        first = block.lines[0]
        if block.kind not in ("prose", "label") or block.size > 0.93 * body.size:
            continue
        is_marked = first.starts_raised or _NOTE_MARK.match(first.text) or block.top > 0.88 * page.height
        below = [other for other in blocks if other.size > 0.93 * body.size and block.is_above(other)]
        is_low = any(other.size > 0.93 * body.size and other.is_above(block) for other in blocks) and not below
        if is_low and (is_marked or (note and note.is_above(block))):
            block.kind = "note"
            note = block


def _start_of(block: _Block, blocks: Sequence[_Block]) -> _Block | None:
    """The unfinished paragraph that this block goes on with, if any."""
    first = block.lines[0]
    if block.kind != "prose" or (_is_item(first) and not first.text[0].islower()):
        return None
    for between, start in enumerate(reversed(blocks[-_MOST_BETWEEN:])):
        last = start.lines[-1]
        is_alike = abs(last.size - first.size) <= 0.05 * first.size
        if start.kind == "heading" and not first.text[0].islower():
            return None
        is_scrap = between > 0 and len(start.lines) == 1 and len(last.text) < 15  # of a figure or a formula
        if start.kind not in ("prose", "item") or not is_alike or is_scrap:
            continue
        if has_final_stop(last.text) or last.text[-1] in ":：" or first.page > last.page + 2:
            return None
        if first.text[0].islower() and not NUMBERING.match(first.text):
            return start
        is_caseless = first.text[0].isalpha() and not first.text[0].isupper()
        has_turned = first.page > last.page or first.base < last.base or is_caseless
        is_sentence = len(block.lines) > 1 or has_final_stop(first.text)
        if start.is_full or len(start.lines) > 1 or between > 20:
            return start if start.is_full and has_turned and is_sentence else None
    return None
