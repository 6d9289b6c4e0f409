"""From PDFium's characters to words, and from a row of words to a line."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from sumtk.documents.paragraphs import BULLET, superscript
from sumtk.documents.pdf_layout.drawings import Drawings
from sumtk.documents.pdf_layout.lines import EDGE, Line

_WORD = re.compile(r"[^ \t\r\n\xa0\x02\ufffe]+[\x02\ufffe]?|\x02")  # PDFium writes these for a line's last hyphen
_ACCENTS = dict(zip("´¨ˆ˜ˇ˘˚", "\u0301\u0308\u0302\u0303\u030c\u0306\u030a", strict=True))
_LOOSE_ACCENT = re.compile(f"([{''.join(_ACCENTS)}])([aeiouyAEIOUYcnzCSZı])")  # TeX draws one before its letter
_MAY_BE_RAISED = re.compile(r"[\d*∗†‡]")
UNMAPPED = re.compile(r"[\x00-\x1f\ue000-\uf8ff\ufffd\uffff]")
_SPELLINGS = {0x02: "-", 0xFFFE: "-"} | {
    code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)
}
_BOLD = re.compile(rb"bold|black|heavy|demi|medi(?!um)|cmbx|sfbx|[-,.]bd?$", re.IGNORECASE)
_TYPEWRITER = re.compile(rb"courier|mono(?!type)|consol|menlo|cmtt|sftt|nimbusmon", re.IGNORECASE)
CELL_GAP = 1.1  # times the font's size. Only narrow justified columns have wider spaces


class Word(NamedTuple):
    text: str
    first: int  # the index of its first character
    left: float
    right: float
    base: float
    size: float
    turn: float  # quarters of a circle
    spaced: bool


class Characters:
    """A page's characters. Each question about one is a call into PDFium, so most words cost only two."""

    def __init__(self, handle: Any, box: tuple[float, float, float, float]) -> None:
        self._handle = handle
        self._box = box
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._rectangle = pdfium.FS_RECTF()
        self._matrix = pdfium.FS_MATRIX()
        self._name = ctypes.create_string_buffer(256)

    def height(self, turn: float) -> float:
        left, bottom, right, top = self._box
        return right - left if turn % 2 else top - bottom

    def is_inside(self, word: Word) -> bool:
        return 0.12 < word.base / self.height(word.turn) < 0.88

    def _text(self) -> str:
        """One character for each of PDFium's. Its own string leaves out control characters."""
        count = pdfium.FPDFText_CountChars(self._handle)
        buffer = (ctypes.c_ushort * (2 * count + 1))()
        size = pdfium.FPDFText_GetText(self._handle, 0, count, buffer) - 1
        text = bytes(buffer)[: 2 * max(size, 0)].decode("utf-16-le", "replace")
        if len(text) == count:
            return text
        codes = (pdfium.FPDFText_GetUnicode(self._handle, at) for at in range(count))
        return "".join(chr(min(code, 0x10FFFF)) for code in codes)

    def upright(self, x: float, y: float, turn: float) -> tuple[float, float]:
        left, bottom, right, top = self._box
        if turn == 1:
            return y - bottom, x - left
        if turn == 2:
            return right - x, y - bottom
        return (top - y, right - x) if turn == 3 else (x - left, top - y)

    def _origin(self, at: int) -> tuple[float, float]:
        pdfium.FPDFText_GetCharOrigin(self._handle, at, self._x, self._y)
        return self._x.value, self._y.value

    def _setting(self, at: int) -> tuple[float, float]:
        """The size as it is shown, and the direction."""
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._handle, at, matrix)
        scale = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (math.hypot(matrix.a, matrix.b) or 1)
        size = abs(pdfium.FPDFText_GetFontSize(self._handle, at)) * scale
        turn = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2) * 5) / 5 % 4
        return max(round(size, 1), 0.1), turn

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Words, cut where a digit or a footnote's mark leaves their baseline."""
        for found in _WORD.finditer(text):
            start, end = found.span()
            if end - start > 1 and not found[0].isalpha() and _MAY_BE_RAISED.search(found[0]):
                origins = [self._origin(at) for at in range(start, end)]
                if len({y for _, y in origins}) > 1:
                    axis = 0 if self._setting(start)[1] % 2 else 1
                    for at, (before, here) in enumerate(pairwise(origins), start + 1):
                        if abs(here[axis] - before[axis]) > 1:
                            yield start, at
                            start = at
            yield start, end

    def words(self) -> Iterator[Word]:
        text = self._text()
        box = self._rectangle
        margin, _, _, top = self._box
        previous = None
        previous_end = 0
        size = turn = 0.0
        for start, end in self._spans(text):
            x, y = self._origin(start)
            pdfium.FPDFText_GetLooseCharBox(self._handle, end - 1, box)
            if (y, box.top, box.bottom) != previous:  # otherwise it is set as the word before it is
                size, turn = self._setting(start)
                previous = y, box.top, box.bottom
            if turn:
                left, base = self.upright(x, y, turn)
                right = max(self.upright(box.right, box.top, turn)[0], self.upright(box.left, box.bottom, turn)[0])
            else:
                left, base, right = x - margin, top - y, box.right - margin
            if right < left:  # Arabic or Hebrew
                left, right = right, left
            spaced = bool(text[previous_end:start].strip("\r\n"))
            yield Word(text[start:end], start, left, right, base, size, turn, spaced)
            previous_end = end

    def _font(self, word: Word) -> bytes:
        self._name.value = b""
        pdfium.FPDFText_GetFontInfo(self._handle, word.first, self._name, len(self._name), None)
        return self._name.value

    def _is_artifact(self, word: Word) -> bool:
        owner = pdfium.FPDFText_GetTextObject(self._handle, word.first)
        name = (ctypes.c_ushort * 32)()
        for at in range(pdfium.FPDFPageObj_CountMarks(owner) if owner else 0):
            pdfium.FPDFPageObjMark_GetName(pdfium.FPDFPageObj_GetMark(owner, at), name, 64, ctypes.c_ulong())
            if bytes(name).decode("utf-16-le", "replace").startswith("Artifact\0"):
                return True
        return False

    def line(self, row: Sequence[Word], page: int, height: float, drawings: Drawings) -> Line:
        main = _main(row)
        size, base = main.size, main.base
        left = min(word.left for word in row)
        bullet = None if BULLET.match(row[0].text) else drawings.bullet(left, base, size)
        rules = drawings.rules(base, size)
        is_ruled = False
        text = ""
        cells = []
        right = row[0].left
        spaced = False
        for word in row:
            if word.text in _ACCENTS:
                continue
            spaced = spaced or word.spaced
            gap = word.left - right
            piece = word.text
            if base - word.base > 0.2 * size and word.size < 0.9 * size:
                piece = superscript(piece, text)
            if not text and _is_symbol(piece):
                piece = "•"
            if text and piece and (spaced or gap > 0.15 * size):
                text += " "
                has_rule = bool(rules) and any(right < rule < word.left for rule in rules)
                is_ruled = is_ruled or has_rule
                if has_rule or gap > CELL_GAP * size:
                    cells.append((len(text), right, word.left))
            text += piece if piece.isascii() else _LOOSE_ACCENT.sub(_accented, piece)
            spaced = spaced and not piece
            right = word.right
        if text and bullet is not None:
            text, left = f"•{text}", bullet
            cells = [(at + 1, start, end) for at, start, end in cells]
        if not text.isprintable():  # a character past 16 bits may come as two
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        fonts = [self._font(main)]
        if _BOLD.search(fonts[0]) or _TYPEWRITER.search(fonts[0]):  # it may be only one word of the line
            fonts += [self._font(row[0]), self._font(row[-1])]
        return Line(
            text.translate(_SPELLINGS),
            left,
            max(word.right for word in row),
            base,
            size,
            page,
            bold=all(map(_BOLD.search, fonts)),
            typewriter=all(map(_TYPEWRITER.search, fonts)),
            cells=tuple(cells),
            is_ruled=is_ruled,
            is_artifact=not EDGE < base / height < 1 - EDGE and self._is_artifact(main),
            starts_raised=base - row[0].base > 0.2 * size and row[0].size < 0.9 * size,
        )


def _main(row: Sequence[Word]) -> Word:
    """A word in the size that most of the line has. In a short line, an exponent may be as long as its base."""
    sizes = {word.size for word in row}
    if len(sizes) > 1:
        size = max(sizes, key=lambda size: size**2 * sum(len(word.text) for word in row if word.size == size))
        row = [word for word in row if word.size == size]
    return row[len(row) // 2]


def _is_symbol(word: str) -> bool:
    """Whether it is a bullet from a font of symbols."""
    return len(word) <= 2 and bool(UNMAPPED.match(word[-1:])) and not (word[0].isalpha() and word[-1] == "\x02")


def _accented(found: re.Match[str]) -> str:
    return found[2].replace("ı", "i") + _ACCENTS[found[1]]
