"""One self-contained page that shows what each summary word attended to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from sumtk.apps.pages.rendering import assets, render
from sumtk.core.files import text_output
from sumtk.summarizing.results import Summarized, Trace

_FAINTEST = 0.02  # of a word's highest weight. Lower ones are left out, which keeps the page small for long articles


def _weights(trace: Trace, word: int) -> list[dict[int, float]]:
    """For each layer, the weights of one summary word by the input word's place."""
    layers = [] if trace.attention is None else list(trace.attention[:, word])
    return [
        {int(to): float(f"{row[to]:.2g}") for to in np.flatnonzero(row > _FAINTEST * row.max(initial=0))}
        for row in layers
    ]


def _section(result: Summarized) -> str:
    trace = result.summaries[0].trace
    weights = [_weights(trace, word) for word in range(len(trace.tokens))] if trace else []
    own = render("attention/section.html", result=result, source=result.source, trace=trace, weights=weights)
    return own + "".join(map(_section, result.pieces))


@contextmanager
def open_report(path: Path) -> Iterator[Callable[[Summarized], object]]:
    """Yield a function that adds one result to the page."""
    own = assets("attention/page.css", "common/figures.js", "attention/heat_map.js", "attention/page.js")
    head, tail = render("attention/page.html", assets=own).split("<!-- sections -->")
    with text_output(path) as file:
        file.write(head)
        yield lambda result: file.write(_section(result))
        file.write(tail)
