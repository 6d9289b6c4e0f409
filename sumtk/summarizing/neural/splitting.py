"""Cutting a source that is longer than a model reads into pieces that it reads whole."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import replace

from sumtk.text.pipeline import Pipeline
from sumtk.text.sentences import sentence_ends, split_finely
from sumtk.text.source import Source

_USUAL_FILL = 0.9  # of the window, by a piece that has to end with a sentence


def part(source: Source, start: int, end: int) -> Source:
    """These tokens of a source, with just their own text."""
    offset = source.starts[start]
    text_end = source.starts[end] if end < len(source.tokens) else len(source.text)
    return replace(
        source,
        tokens=source.tokens[start:end],
        sentences=[number - source.sentences[start] for number in source.sentences[start:end]],
        surface=source.surface[start:end],
        whole_surface=source.whole_surface[start:end],
        spaced=[False, *source.spaced[start + 1 : end]],
        text=source.text[offset:text_end].rstrip(),
        tags={kind: tags[start:end] for kind, tags in source.tags.items()},
        starts=[position - offset for position in source.starts[start:end]],
    )


def split(source: Source, pipeline: Pipeline, window: int, readable: Callable[[Source], int]) -> list[Source]:
    """Pieces of about one size that hold every token once. `readable` says how many first tokens the model reads.

    A piece ends with a sentence, unless one sentence is longer than the window.
    """
    total = len(source.tokens)
    sentence_starts = _sentence_starts(source, pipeline)
    word_starts = [at for at in range(1, total) if source.starts[at] != source.starts[at - 1]]
    pieces = []
    start = 0
    while start < total:
        furthest = start + max(1, readable(part(source, start, min(start + window, total))))
        end = total
        if furthest < total:
            # Full pieces would leave a scrap at the end, which a model pads out with inventions.
            count = math.ceil((total - start) / (_USUAL_FILL * (furthest - start)))
            aim = start + math.ceil((total - start) / count)
            ends = _between(sentence_starts, start, furthest) or _between(word_starts, start, furthest) or [furthest]
            end = min(ends, key=lambda each: abs(each - aim))
        pieces.append(part(source, start, end))
        start = end
    return pieces


def _between(places: list[int], after: int, until: int) -> list[int]:
    return places[bisect_right(places, after) : bisect_right(places, until)]


def _sentence_starts(source: Source, pipeline: Pipeline) -> list[int]:
    if source.sentences[-1] and (pipeline.split_sentences or not pipeline.raw):  # the pipeline has found them
        return [at for at in range(1, len(source.tokens)) if source.sentences[at] != source.sentences[at - 1]]
    ends = sentence_ends(source.text, split_finely(source.text, pipeline.language))
    return [bisect_left(source.starts, end) for end in ends]
