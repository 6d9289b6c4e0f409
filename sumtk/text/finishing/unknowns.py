"""An unknown word of a summary becomes a word of the input."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from sumtk.text.bpe import JOINER
from sumtk.text.finishing.fit import Fit
from sumtk.text.finishing.offers import numeral_spans
from sumtk.text.pipeline import Pipeline
from sumtk.text.source import Source
from sumtk.text.tokens import SENTENCE_MARKS, UNKNOWN


class _Merit(NamedTuple):
    """Compared field by field. Where the fit does not decide, a capital or length is the best sign of a rare word."""

    fit: float
    has_capital: bool
    length: int


def fill_unknowns(fit: Fit, known: Container[str] | None, pipeline: Pipeline) -> dict[int, str]:
    """A word of the source for each unknown token, by its index: never punctuation or a special token."""
    tokens = fit.tokens
    source = fit.source
    unknown = [index for index, token in enumerate(tokens) if token == UNKNOWN]
    if not unknown:
        return {}
    usable = _usable(source, known)
    if not usable:
        return {}
    spans = numeral_spans(source, pipeline)
    written = list(tokens)
    filled = {}
    room = len(source.text)  # in a script without spaces, one word can be the whole input
    for index in unknown:
        nearby = _sentence_around(written, index)
        fresh = [position for position in usable if source.tokens[position] not in nearby]
        merits = {position: _merit(fit, index, position) for position in fresh or usable}
        best = max(merits, key=merits.__getitem__)  # the first, of equals
        inside_word = bool(pipeline.codes) and index > 0 and tokens[index - 1].endswith(JOINER)
        if inside_word and "#" not in source.tokens[best]:
            word = source.surface[best]
        else:
            word = _with_whole_numerals(source, best, spans)
        if len(word) <= room:
            room -= len(word) + 1
            filled[index] = word
            written[index] = source.tokens[best]
    return filled


def _usable(source: Source, known: Container[str] | None) -> list[int]:
    """The positions of the source's words, and only of those outside the vocabulary if there are any."""
    usable = [
        position
        for position, token in enumerate(source.tokens)
        if token != UNKNOWN and any(map(str.isalnum, source.whole_surface[position]))
    ]
    if known is None:
        return usable
    return [position for position in usable if source.tokens[position] not in known] or usable


def _merit(fit: Fit, index: int, position: int) -> _Merit:
    surface = fit.source.whole_surface[position]
    return _Merit(fit(range(index, index + 1), range(position, position + 1)), not surface.islower(), len(surface))


def _with_whole_numerals(source: Source, position: int, spans: Sequence[slice]) -> str:
    """The word at `position`, with the rest of any numeral that it has a part of."""
    start = source.starts[position]
    end = start + len(source.whole_surface[position])
    touched = [span for span in spans if span.start < end and start < span.stop]
    if touched:
        start = min(start, touched[0].start)
        end = max(end, touched[-1].stop)
    return source.text[start:end]


def _sentence_around(tokens: Sequence[str], index: int) -> set[str]:
    marks = [position for position, token in enumerate(tokens) if token in SENTENCE_MARKS]
    start = max((position for position in marks if position < index), default=0)
    end = min((position for position in marks if position > index), default=len(tokens))
    return set(tokens[start:end])
