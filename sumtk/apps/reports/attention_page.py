"""One self-contained page that shows what each summary word attended to."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

import numpy as np

from sumtk.apps.reports.page import template
from sumtk.core.files import atomic_file
from sumtk.summarizing.results import Summarized

_FAINTEST = 0.01  # lower weights are left out, which keeps the page small for long articles


def _heat_maps(count: int) -> str:
    """An empty figure for each layer, from the top one down. The page's script draws them from the words' weights."""
    figures = []
    for layer in reversed(range(count)):
        title = f"Attention in layer {layer + 1}" if count > 1 else "Attention"
        figures.append(
            f'<figure data-layer="{layer}" data-title="{title}"><div><svg></svg></div>'
            "<button>Save as SVG</button></figure>"
        )
    return f'<div class="maps">{"".join(figures)}</div>'


def _section(result: Summarized) -> str:
    source = result.source
    summary = result.summaries[0]
    if result.pieces:
        note = f"This input was read in {len(result.pieces)} pieces. Their summaries and attention follow."
        whole = f'<section><h2>{escape(summary.text)}</h2><p class="note">{note}</p></section>\n'
        return whole + "".join(map(_section, result.pieces))
    if summary.trace is None or source is None:
        return '<section><p class="note">A blank input.</p></section>\n'
    attention = summary.trace.attention
    copying = summary.trace.copy_probability
    words = []
    for at, token in enumerate(summary.trace.tokens):
        layers = [] if attention is None else list(attention[:, at])
        weights = [{int(to): round(float(row[to]), 2) for to in np.flatnonzero(row >= _FAINTEST)} for row in layers]
        copy = "" if copying is None else f' data-copy="{copying[at]:.2f}"'
        words.append(f'<button data-weights="{escape(json.dumps(weights))}"{copy}>{escape(token)}</button>')
    spans = "".join(
        f"{' ' if spaced else ''}<span>{escape(surface)}</span>"
        for surface, spaced in zip(source.surface, source.spaced, strict=True)
    )
    count = 1 if attention is None else len(attention)
    titles = [f"Layer {layer + 1}" for layer in range(count)] if count > 1 else ["Input"]
    rows = "".join(
        f'<div class="layer" data-layer="{layer}"><b>{titles[layer]}</b><p>{spans}</p></div>'
        for layer in reversed(range(count))
    )
    maps = _heat_maps(count) if attention is not None and words else ""
    notes = []
    if attention is None:
        notes.append("This model has no attention.")
    if result.truncated:
        notes.append("The input was cut here.")
    return (
        f'<section><h2>{escape(summary.text)}</h2><div class="words">{" ".join(words)}<output></output></div>{rows}'
        f'{maps}<p class="note">{" ".join(notes)}</p></section>\n'
    )


@contextmanager
def open_report(path: Path) -> Iterator[Callable[[Summarized], object]]:
    """Yield a function that adds one result to the page."""
    head, tail = template("attention.html").split("<!-- sections -->")
    with atomic_file(path) as partial, partial.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(head)
        yield lambda result: file.write(_section(result))
        file.write(tail)
