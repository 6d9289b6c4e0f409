"""The numerals of an input, arranged by the masked tokens that may stand for them."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from sumtk.core.caching import cached
from sumtk.text import numerals
from sumtk.text.pipeline import Pipeline
from sumtk.text.source import Source
from sumtk.text.tokenizers import SPACE, STRAIGHT_QUOTES

_SHAPE = re.compile(rf"(?:(?<![^\W\d]|\.)\. ?)?#(?:.*#)?(?: ?{numerals.FRACTION})?")
_DIGIT = re.compile(r"\d")


class Masked(NamedTuple):
    """`mid-##th` has the shape `##`. Of several tokens, as in `## : ##`, the shape keeps the spaces."""

    prefix: str
    shape: str
    suffix: str


@cached
def split_masked(masked: str) -> Masked:
    found = _SHAPE.search(masked)
    assert found, "only masked words have a shape"
    return Masked(masked[: found.start()], found[0], masked[found.end() :])


def numeral_spans(source: Source, pipeline: Pipeline) -> list[slice]:
    """Where the numerals are in the source's text. One that the length limit cuts through stays whole."""
    if not source.tokens:
        return []
    end = source.starts[-1] + len(source.whole_surface[-1])
    text = source.text if pipeline.raw else source.text.replace("#", "1")  # tokenized text may arrive masked
    pattern = numerals.SPACED_NUMERAL if pipeline.spaced_thousands else numerals.NUMERAL
    spans = []
    for found in pattern.finditer(text):
        if found.start() >= end:
            break
        spans.append(slice(*found.span()))
    return spans


@dataclass(frozen=True)
class Offer:
    """One or more whole numerals that a masked word may become."""

    numerals: range  # their places among the input's numerals
    start: int  # in the input's text
    end: int
    positions: range  # the source tokens to attend to
    masked: Masked  # what the model saw there
    partial: bool = False  # what it saw is only a part, such as the hour of `## : ##`


class InputNumbers:
    def __init__(self, source: Source, pipeline: Pipeline) -> None:
        self._source = source
        self._lowercase = pipeline.lowercase
        self._spans = numeral_spans(source, pipeline)
        self.singles: list[Offer] = []  # each numeral by itself
        self.by_shape: dict[str, list[Offer]] = defaultdict(list)
        self.by_joint: dict[str, list[Offer]] = defaultdict(list)  # numerals in several tokens, by what parts those
        for indices, positions in self._groups():
            self._add(indices, positions)
        # By the index of the numeral that it leads to.
        self.links = {index: self._link(*pair) for index, pair in enumerate(pairwise(self._spans), 1)}

    def spelling(self, offer: Offer) -> str:
        text = self._source.text[offer.start : offer.end]
        return text.lower() if self._lowercase else text

    def _link(self, left: slice, right: slice) -> str | None:
        text = self._source.text
        return numerals.link(text[left], text[left.stop : right.start], text[right])

    def _positions(self, span: slice) -> range:
        starts = self._source.starts
        return range(bisect_right(starts, span.start) - 1, bisect_left(starts, span.stop))

    def _groups(self) -> Iterator[tuple[range, range]]:
        """Numerals and their tokens. A token may hold several numerals, and a numeral may lie in several tokens."""
        indices = positions = range(0)
        for index, span in enumerate(self._spans):
            own = self._positions(span)
            if indices and own.start < positions.stop:
                indices = range(indices.start, index + 1)
                positions = range(positions.start, own.stop)
                continue
            if indices:
                yield indices, positions
            indices = range(index, index + 1)
            positions = own
        if indices:
            yield indices, positions

    def _add(self, indices: range, positions: range) -> None:
        source = self._source
        masked_positions = [position for position in positions if "#" in source.tokens[position]]
        if not masked_positions:  # the length limit fell after the point of .5
            return
        masked = split_masked(" ".join(source.tokens[positions.start : positions.stop]))
        start = self._spans[indices[0]].start
        end = self._spans[indices[-1]].stop
        if masked.shape[0] == "." and source.text[start] != ".":
            start -= 1
        whole = Offer(indices, start, end, positions, masked)
        self.by_shape[masked.shape].append(whole)

        for index in indices:
            span = self._spans[index]
            single = Offer(range(index, index + 1), span.start, span.stop, self._positions(span), masked)
            self.singles.append(single)
            shape = _DIGIT.sub("#", self.spelling(single).translate(STRAIGHT_QUOTES))
            if shape != masked.shape:
                self.by_shape[shape].append(single)

        if len(positions) > 1:
            for position in masked_positions:
                part = split_masked(source.tokens[position])
                offer = Offer(indices, start, end, range(position, position + 1), part, partial=True)
                self.by_shape[part.shape].append(offer)
            joints = {" ".join(source.tokens[left + 1 : right]) for left, right in pairwise(masked_positions)}
            for joint in joints:
                self.by_joint[joint.replace(SPACE, "").strip()].append(whole)
