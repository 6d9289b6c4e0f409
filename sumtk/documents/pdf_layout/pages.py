"""Reading one page: its rows of words, and whether it is a picture or garbled."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import pypdfium2.raw as pdfium

from sumtk.documents.pdf_layout.characters import CELL_GAP, UNMAPPED, Characters, Word
from sumtk.documents.pdf_layout.drawings import Drawings
from sumtk.documents.pdf_layout.lines import Line, Page

_LONGEST_WORD = 12  # times the font's size. A justified line has less room to share out, or the next word would fit


def read_page(pdf: Any, index: int) -> Page:
    with closing(pdf[index]) as page, closing(page.get_textpage()) as text:
        characters = Characters(text.raw, page.get_bbox())
        words = list(characters.words())
        turns: Counter[float] = Counter()
        for word in words:
            turns[word.turn] += len(word.text) if word.turn % 1 == 0 else 0
        upright = max(turns, key=turns.__getitem__, default=0)
        height = characters.height(upright)
        rows = list(_rows([word for word in words if word.turn == upright]))
        drawings = Drawings(page.raw, lambda x, y: characters.upright(x, y, upright))
        found = [characters.line(row, index + 1, height, drawings) for row in rows]
        lines = [line for line in found if line.text]
        _close_stretched_spaces(lines)
        legible = [line for line in lines if 4 * len(UNMAPPED.findall(line.text)) < len(line.text)]
        lost = sum(len(line.text) for line in lines) - sum(len(line.text) for line in legible)
        for line in legible:
            line.text = UNMAPPED.sub("\u200b", line.text)
        # Text that is aslant is a watermark, and text that runs along a margin is a stamp.
        aside = [word for word in words if word.turn != upright and word.turn % 1 == 0]
        turned = [row for row in _rows(aside) if characters.is_inside(row[0])]
        is_picture = sum(len(line.text) for line in lines) < 300 and _is_picture(page)
        labels = [" ".join(word.text for word in row) for row in turned]
        return Page(
            index + 1, height, legible, labels, is_picture, is_garbled=lost > 100 or (lost > 10 and not legible)
        )


def _close_stretched_spaces(lines: Sequence[Line]) -> None:
    """The wide gaps of a justified line are all alike, and it has the margins of lines that have no such gaps."""
    margins = defaultdict(set)
    for line in lines:
        if not line.cells and " " in line.text:
            margins[line.size, round(line.right)].add(line.left)
    for line in lines:
        is_name_and_figure = len(line.cells) == 1 and line.text[-1].isdigit()
        if not line.cells or line.is_ruled or is_name_and_figure:
            continue
        gaps = [end - start for _, start, end in line.cells]
        is_every_space = len(gaps) == line.text.count(" ")
        narrowest = min(gaps) if is_every_space else CELL_GAP * line.size
        is_even = max(gaps) - narrowest < 0.4 * line.size
        has_no_room = sum(gaps) - 0.3 * line.size * len(gaps) < _LONGEST_WORD * line.size
        lefts = (left for shift in (-1, 0, 1) for left in margins[line.size, round(line.right) + shift])
        if is_even and has_no_room and any(abs(left - line.left) < 4 * line.size for left in lefts):  # or an indent
            line.cells = ()


def _is_picture(page: Any) -> bool:
    """Whether images fill a good part of the page, or it has so many paths that they may be the outlines of letters."""
    area = paths = 0
    for each in page.get_objects(max_depth=1):
        if each.type in (pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_FORM):
            left, bottom, right, top = each.get_bounds()
            area += (right - left) * (top - bottom)
        paths += each.type == pdfium.FPDF_PAGEOBJ_PATH
    return area > 0.1 * math.prod(page.get_size()) or paths > 500


def _rows(words: Sequence[Word]) -> Iterator[list[Word]]:
    """Words that follow each other at about one height."""
    row: list[Word] = []
    last = words[0] if words else None  # of those that are not raised or lowered
    for word in words:
        if row and last:
            is_drop_cap = len(row) == len(last.text) == 1 and last.size > 1.8 * word.size and last.text.isupper()
            if is_drop_cap and 0 <= last.base - word.base < last.size and abs(word.left - last.right) < last.size / 2:
                row[0] = last._replace(base=word.base, size=word.size)
                word = word._replace(spaced=word.spaced and last.text in "AI", left=last.right)
            elif not _is_level(last, word):
                yield row
                row = []
        if not (row and last and word.size < 0.85 * last.size) or row[0].base == word.base:
            last = word
        row.append(word)
    if row:
        yield row


def _is_level(last: Word, word: Word) -> bool:
    rise = last.base - word.base
    is_near = not rise or -0.9 * min(word.size, last.size) < rise < 0.6 * max(word.size, last.size)
    return is_near and word.turn == last.turn
