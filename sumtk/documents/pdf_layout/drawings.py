"""Shapes that say what the text beside them is: bullets that are drawn, and the rules between a table's cells."""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

_MOST_SHAPES = 2000  # a page with more is a chart or a map
_THIN = 2  # points
_LARGEST_DOT = 15


class _Box(NamedTuple):
    left: float
    right: float
    top: float
    bottom: float


class Drawings:
    def __init__(self, page: Any, upright: Callable[[float, float], tuple[float, float]]) -> None:
        self._dots: list[_Box] = []
        self._rules: list[_Box] = []
        objects = (pdfium.FPDFPage_GetObject(page, at) for at in range(pdfium.FPDFPage_CountObjects(page)))
        shapes = [each for each in objects if pdfium.FPDFPageObj_GetType(each) == pdfium.FPDF_PAGEOBJ_PATH]
        bounds = [ctypes.c_float() for _ in range(4)]
        for shape in shapes if len(shapes) <= _MOST_SHAPES else ():
            pdfium.FPDFPageObj_GetBounds(shape, *bounds)
            xs, ys = zip(
                upright(bounds[0].value, bounds[1].value), upright(bounds[2].value, bounds[3].value), strict=True
            )
            box = _Box(min(xs), max(xs), min(ys), max(ys))
            width, height = box.right - box.left, box.bottom - box.top
            if width < _LARGEST_DOT and abs(width - height) < 0.25 * width:
                self._dots.append(box)
            elif width <= _THIN < height:
                self._rules.append(box)

    def bullet(self, left: float, base: float, size: float) -> float | None:
        """Where the bullet starts, if a line that starts here has one. The keys of a chart are larger."""
        for dot in self._dots:
            is_level = base - 0.75 * size < dot.top and dot.bottom < base + 0.1 * size
            if is_level and 0.2 * size < dot.right - dot.left < 0.5 * size and 0 < left - dot.right < 2 * size:
                return dot.left
        return None

    def rules(self, base: float, size: float) -> list[float]:
        """How far from the left each rule is that crosses a line at this height."""
        return [
            (rule.left + rule.right) / 2 for rule in self._rules if rule.top < base - 0.6 * size < base < rule.bottom
        ]
