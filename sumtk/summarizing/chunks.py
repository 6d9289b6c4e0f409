"""`--long chunks`: a text that is longer than the model reads, summarized piece by piece."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from sumtk.core.progress import SECONDS_BETWEEN_LINES
from sumtk.summarizing.backend import Backend, Passage, Request
from sumtk.summarizing.endings import finished_sentences, without_stop
from sumtk.summarizing.limits import Limit
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summarized, Summary
from sumtk.text.sentences import SENTENCE_END, full_stop_for, has_final_stop
from sumtk.text.tokenizers import is_unspaced

log = logging.getLogger("sumtk")
_LEAST_SHRINKING = 0.8  # from one round's text to the next. With less, the rounds might never end
_SHARE_OF_WINDOW = 4  # after the first round, so many of the pieces' summaries must fit in one piece


# One result for each passage. Its last argument is told their places as they are done.
Summarize = Callable[[Sequence[Passage], GenerateOptions, Callable[[Sequence[int]], None]], list[Summarized]]


@dataclass
class _Text:
    """An input on its way through the rounds."""

    whole: Passage
    pieces: Sequence[Passage]  # of this round
    first_round: list[Summarized] = field(default_factory=list)
    truncated: bool = False
    result: Summarized | None = None

    def finish(self, summary: Summary) -> None:
        unspellable = "".join(each.unspellable for each in self.first_round)
        pieces = tuple(self.first_round)
        self.result = Summarized(self.whole.text, None, self.truncated, [summary], unspellable, pieces)


@dataclass
class Chunking:
    backend: Backend
    options: GenerateOptions
    summarize: Summarize

    def results(self, inputs: Sequence[Passage], advance: Callable[[int], None]) -> list[Summarized]:
        """The pieces of all inputs share batches. Each round shrinks a text by a factor, so the work is linear."""
        texts = [_Text(passage, self._split(passage)) for passage in inputs]
        for_pieces = replace(self.options, max_words=None, max_chars=None)
        self._round([text for text in texts if len(text.pieces) > 1], for_pieces, advance)

        longest = max(1, min(self.options.max_len, self.options.max_source_len // _SHARE_OF_WINDOW))
        for_pieces = replace(for_pieces, max_len=longest, min_len=min(self.options.min_len, longest // 2))
        while several := [text for text in texts if text.result is None and len(text.pieces) > 1]:
            self._round(several, for_pieces, lambda count: None)

        self._last_round([text for text in texts if text.result is None], advance)
        return [text.result for text in texts if text.result]

    def _split(self, passage: Passage) -> Sequence[Passage]:
        return self.backend.split(passage, self.options) if passage.needs_pieces else [passage]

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

        found = iter(self.summarize([piece for text in texts for piece in text.pieces], options, done))
        for text in texts:
            results = [next(found) for _ in text.pieces]
            is_first = not text.first_round
            text.first_round = text.first_round or results
            text.truncated |= any(each.truncated for each in results)
            if refused := next((each for each in results if each.error), None):  # leaving it out would lose text
                text.finish(refused.summaries[0])
                continue
            joined = self._joined([each.summaries[0] for each in results], text.whole)
            if Limit.of(self.options).fits(joined.text):
                text.finish(joined)
                continue
            passage = self.backend.read(Request(joined.text, number=text.whole.number), self.options)
            shrinks = is_first or len(passage.text) <= _LEAST_SHRINKING * sum(len(each.text) for each in text.pieces)
            text.pieces = self._split(passage) if shrinks else [passage]

    def _last_round(self, texts: Sequence[_Text], advance: Callable[[int], None]) -> None:
        """For the texts that are one piece, as they came or as the summaries of their pieces."""

        def done(places: Sequence[int]) -> None:
            advance(len([place for place in places if not texts[place].first_round]))

        results = self.summarize([text.pieces[0] for text in texts], self.options, done)
        for text, result in zip(texts, results, strict=True):
            if text.first_round:
                text.truncated |= result.truncated
                text.finish(replace(result.summaries[0], trace=None))  # its attention is not on the input's words
            else:
                text.result = result

    def _joined(self, summaries: Sequence[Summary], source: Passage) -> Summary:
        """One after the other. Headlines get a full stop, or they would run together.

        An unfinished sentence is left out. If it is all that its piece has, it stays, and ends in an ellipsis.
        """
        texts = []
        cut = False
        finished = not (self.backend.tokenized or self.options.bare)
        gap = "" if finished else " "
        for summary in (each for each in summaries if each.text):
            text = finished_sentences(summary.text, summary.cut, self.backend.language)
            if not text:
                text = without_stop(summary.text) + gap + "…"
                cut = True
            elif not (has_final_stop(text) or text.endswith(SENTENCE_END)):
                text += gap + full_stop_for(text, source.text[:2000])
            texts.append(text if finished and is_unspaced(text[-1]) else text + " ")
        return Summary.made_of(summaries, "".join(texts).strip(), cut)
