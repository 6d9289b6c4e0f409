"""`--long chunks`: a text that is longer than the model reads, summarized piece by piece."""

import logging
import math
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

from sumtk.core.progress import SECONDS_BETWEEN_LINES
from sumtk.summarizing.limits import Limit
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summarized, Summary
from sumtk.text.pipeline import Pipeline
from sumtk.text.sentences import SENTENCE_END, full_stop_for, has_final_stop, sentence_ends, split_finely
from sumtk.text.source import Source
from sumtk.text.tokenizers import is_unspaced

log = logging.getLogger("sumtk")
_USUAL_FILL = 0.9  # of the window, by a piece that has to end with a sentence
_LEAST_SHRINKING = 0.8  # from one round's text to the next. With less, the rounds might never end
_SHARE_OF_WINDOW = 4  # after the first round, so many of the pieces' summaries must fit in one piece


class Numbered(NamedTuple):
    number: int  # decides its draws in sampling
    source: Source


# One result for each source. Its last argument is told the places of the sources as they are done.
Summarize = Callable[[Sequence[Numbered], GenerateOptions, Callable[[Sequence[int]], None]], list[Summarized]]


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
    if total <= window and readable(source) == total:
        return [source]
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


@dataclass
class _Text:
    """An input on its way through the rounds."""

    number: int
    whole: Source
    pieces: list[Source]  # of this round
    first_round: list[Summarized] = field(default_factory=list)
    truncated: bool = False
    result: Summarized | None = None

    def finish(self, summary: Summary) -> None:
        unspellable = "".join(each.unspellable for each in self.first_round)
        self.result = Summarized(self.whole, self.truncated, [summary], unspellable, tuple(self.first_round))


@dataclass
class Chunking:
    pipeline: Pipeline
    options: GenerateOptions
    readable: Callable[[Source], int]
    summarize: Summarize

    def results(self, inputs: Sequence[Numbered], advance: Callable[[int], None]) -> list[Summarized]:
        """The pieces of all inputs share batches. Each round shrinks a text by a factor, so the work is linear."""
        texts = [_Text(number, source, self._split(source)) for number, source in inputs]
        for_pieces = replace(self.options, max_words=None, max_chars=None)
        self._round([text for text in texts if len(text.pieces) > 1], for_pieces, advance)

        longest = max(1, min(self.options.max_len, self.options.max_source_len // _SHARE_OF_WINDOW))
        for_pieces = replace(for_pieces, max_len=longest, min_len=min(self.options.min_len, longest // 2))
        while several := [text for text in texts if text.result is None and len(text.pieces) > 1]:
            self._round(several, for_pieces, lambda count: None)

        self._last_round([text for text in texts if text.result is None], advance)
        return [text.result for text in texts if text.result]

    def _split(self, source: Source) -> list[Source]:
        return split(source, self.pipeline, self.options.max_source_len, self.readable)

    def _round(self, texts: Sequence[_Text], options: GenerateOptions, advance: Callable[[int], None]) -> None:
        """Summarize the pieces of each text. That finishes it, or gives it the pieces of the next round."""
        owners = [at for at, text in enumerate(texts) for _ in text.pieces]
        left = Counter(owners)
        told = time.monotonic()

        def done(places: Sequence[int]) -> None:
            nonlocal told
            left.subtract(owners[place] for place in places)
            advance(len({owners[place] for place in places if not left[owners[place]]}))
            if places and time.monotonic() - told >= SECONDS_BETWEEN_LINES:  # one input alone can take minutes
                told = time.monotonic()
                log.info("summarizing: %d/%d pieces of this round", len(owners) - left.total(), len(owners))

        pieces = [Numbered(text.number, piece) for text in texts for piece in text.pieces]
        found = iter(self.summarize(pieces, options, done))
        for text in texts:
            results = [next(found) for _ in text.pieces]
            is_first = not text.first_round
            text.first_round = text.first_round or results
            text.truncated |= any(each.truncated for each in results)
            joined = self._joined([each.summaries[0] for each in results], text.whole)
            if Limit.of(self.options).fits(joined.text):
                text.finish(joined)
                continue
            source = self.pipeline.encode(joined.text)
            before = sum(len(piece.tokens) for piece in text.pieces)
            shrinks = is_first or len(source.tokens) <= _LEAST_SHRINKING * before
            text.pieces = self._split(source) if shrinks else [source]

    def _last_round(self, texts: Sequence[_Text], advance: Callable[[int], None]) -> None:
        """For the texts that are one piece, as they came or as the summaries of their pieces."""

        def done(places: Sequence[int]) -> None:
            advance(len([place for place in places if not texts[place].first_round]))

        results = self.summarize([Numbered(text.number, text.pieces[0]) for text in texts], self.options, done)
        for text, result in zip(texts, results, strict=True):
            if text.first_round:
                text.truncated |= result.truncated
                text.finish(replace(result.summaries[0], trace=None))  # its attention is not on the input's words
            else:
                text.result = result

    def _joined(self, summaries: Sequence[Summary], source: Source) -> Summary:
        """One after the other. Headlines get a full stop, or they would run together."""
        texts = []
        for text in (summary.text for summary in summaries if summary.text):
            finished = self.pipeline.raw and not self.options.bare
            if not (has_final_stop(text) or text.endswith(SENTENCE_END)):
                text = text.rstrip(",;: ") + ("" if finished else " ") + full_stop_for(text, source.text[:2000])
            texts.append(text if finished and is_unspaced(text[-1]) else text + " ")
        score = fmean(each.score or 0.0 for each in summaries)
        log_prob = sum(each.log_prob or 0.0 for each in summaries)
        return Summary("".join(texts).strip(), score, log_prob, any(each.cut for each in summaries), [])
