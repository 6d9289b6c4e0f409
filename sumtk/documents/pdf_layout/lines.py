"""What a PDF's pages are read into. Positions are in points from the top left, once the page's text is upright."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from sumtk.text.sentences import has_final_stop

EDGE = 0.2  # of the page's height, within which a header or a footer lies


@dataclass(slots=True)
class Line:
    text: str
    left: float
    right: float
    base: float
    size: float
    page: int
    bold: bool = False
    typewriter: bool = False
    cells: tuple[tuple[int, float, float], ...] = ()  # after each wide gap: its offset in the text, and the gap's ends
    is_ruled: bool = False  # a rule runs down one of those gaps
    is_artifact: bool = False  # the file itself says that it is no part of the content
    starts_raised: bool = False  # as a footnote does


@dataclass
class Page:
    number: int
    height: float
    lines: list[Line]
    turned: list[str]  # text that runs another way, such as the heads of narrow columns
    is_picture: bool
    is_garbled: bool

    @property
    def characters(self) -> int:
        return sum(len(line.text) for line in self.lines)


class Body(NamedTuple):
    """How most of the text is set."""

    size: float
    spacing: float  # from one line to the next, in sizes
    bold: bool
    typewriter: bool


def body_of(pages: Sequence[Page]) -> Body:
    styles: Counter[tuple[float, bool, bool]] = Counter()
    for page in pages:
        for line in page.lines:
            styles[line.size, line.bold, line.typewriter] += len(line.text) // (1 + len(line.cells))
    size, bold, typewriter = max(styles, key=styles.__getitem__, default=(10.0, False, False))
    steps = Counter(
        round((below.base - above.base) / size, 1)
        for page in pages
        for above, below in pairwise(page.lines)
        if above.size == below.size == size and size < below.base - above.base < 3 * size and _runs_on(above, below)
    )
    return Body(size, max(steps, key=steps.__getitem__, default=1.4), bold, typewriter)


def _runs_on(above: Line, below: Line) -> bool:
    return below.text[0].isalpha() and not below.text[0].isupper() and not has_final_stop(above.text)
