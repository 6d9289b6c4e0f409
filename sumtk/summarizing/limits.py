"""`--max-words` and `--max-chars`: getting a finished summary that is within them and that ends properly."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sumtk.summarizing.endings import ends_properly, has_stop, without_stop
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summary
from sumtk.text.sentences import SENTENCE_MARKS, sentence_ends, split_finely
from sumtk.text.tokenizers import is_unspaced

FEWEST_WORDS = 10  # of a text that --shorten takes to be worth shortening
_NONE = 10**9  # stands for no limit
_LEAST_BEAM = 4  # a narrower one would have to take the first end that it meets
_SEARCHES = 3
_ENOUGH = 0.5  # of the limit. A proper end that fills so much is taken; one that fills less, only for want of another
_SAFE_WORDS = 8  # with fewer, and under half of what it meant to say, a model puts a stop after any phrase
# Searches these rows of a batch again, with these options and this room [rows, 2] in words and characters.
SearchAgain = Callable[[Sequence[int], GenerateOptions, np.ndarray], list[list[Summary]]]


class Limit(NamedTuple):
    """A word is what stands between spaces, as `wc -w` counts. A character is a Unicode code point."""

    words: int
    characters: int

    @classmethod
    def of(cls, options: GenerateOptions) -> "Limit":
        return cls(min(options.max_words or _NONE, _NONE), min(options.max_chars or _NONE, _NONE))

    def below(self, text: str) -> "Limit":
        """Lowered, if need be, so that whatever fits is shorter than `text`."""
        words = len(text.split()) - 1 if count_words(text) == len(text.split()) else self.words
        return Limit(max(1, min(self.words, words)), max(1, min(self.characters, len(text) - 1)))

    def share(self, text: str) -> float:
        return max(len(text.split()) / self.words, len(text) / self.characters)

    def fits(self, text: str) -> bool:
        return self.share(text) <= 1

    def excess(self, text: str) -> tuple[int, int]:
        return max(0, len(text.split()) - self.words), max(0, len(text) - self.characters)

    def whole_sentences(self, text: str, language: str) -> str:
        """As many of the first sentences as fit, which may be none."""
        starts = (text[:end] for end in reversed(sentence_ends(text, split_finely(text, language))))
        return next(filter(self.fits, starts), "")

    def whole_words(self, text: str) -> str:
        """As many of the first words as fit. If not even one does, as in a script without spaces, characters."""
        ends = [word.end() for word in re.finditer(r"\S+", text[: self.characters + 1])][: self.words]
        end = max((end for end in ends if end <= self.characters), default=self.characters)
        last = re.search(r"\s+\S*\d\S*$", text[:end]) if end < len(text) else None  # "5" may be that of "5 million"
        return text[: last.start() if last else end]


def count_words(text: str) -> int:
    """In a script without spaces, two characters count as a word."""
    return max(len(text.split()), 0 if text.isascii() else sum(map(is_unspaced, text)) // 2)


def within_limit(
    unlimited: list[list[Summary]],
    limits: Sequence[Limit],
    options: GenerateOptions,
    language: str,
    search_again: SearchAgain,
) -> list[list[Summary]]:
    """A batch's summaries, with each that is too long replaced. One that fits stays as it is."""
    kept = [[_without_search(each, limits[row], language) for each in own] for row, own in enumerate(unlimited)]
    lacking = [row for row, own in enumerate(kept) if None in own]
    shorter = _search_within(lacking, limits, options, search_again)

    results = []
    for row, own in enumerate(kept):
        taken = {each.text for each in own if each}
        summaries = []
        for place, summary in enumerate(own):
            if summary is None:
                # The first result must not depend on --nbest, so only later ones avoid repeating another.
                unused = [each for each in shorter[row] if not place or each.text not in taken]
                summary = _best(unused or shorter[row], unlimited[row][place], limits[row], language)
                taken.add(summary.text)
            summaries.append(summary)
        results.append(summaries)
    return results


def _without_search(summary: Summary, limit: Limit, language: str) -> Summary | None:
    if limit.fits(summary.text):
        return summary
    sentences = limit.whole_sentences(summary.text, language)
    return _shortened(summary, sentences, cut=False) if limit.share(sentences) >= _ENOUGH else None


def _search_within(
    rows: Sequence[int], limits: Sequence[Limit], options: GenerateOptions, search_again: SearchAgain
) -> dict[int, list[Summary]]:
    """Candidates for each row, best first. If finishing made them all too long, it tries again with less room."""
    width = max(options.nbest if options.sampling else options.beam, _LEAST_BEAM)
    asked = Limit.of(options)
    pressed = replace(
        options,
        beam=width,
        nbest=width,
        min_len=min(options.min_len, asked.words // 2, asked.characters // 12),
        lenpen=min(options.lenpen, 1.0),  # more would prefer any end that comes later to a proper one
        early_stopping=False,
        long=None,
    )
    rooms = {row: np.array(limits[row]) for row in rows}
    found: dict[int, list[Summary]] = {}
    for _ in range(_SEARCHES):
        if not rows:
            break
        found.update(zip(rows, search_again(rows, pressed, np.stack([rooms[row] for row in rows])), strict=True))
        rows = [row for row in rows if not any(limits[row].fits(each.text) for each in found[row])]
        for row in rows:
            rooms[row] = np.maximum(rooms[row] - limits[row].excess(found[row][0].text), 1)
    return found


def _best(candidates: Sequence[Summary], unlimited: Summary, limit: Limit, language: str) -> Summary:
    ended = [each for each in candidates if each.text and limit.fits(each.text) and not each.cut]
    fewest = min(_SAFE_WORDS, count_words(" ".join(split_finely(unlimited.text, language)[:1])) / 2)
    roomy = [each for each in ended if count_words(each.text) >= fewest or not has_stop(unlimited.text)]
    if proper := [each for each in roomy if ends_properly(each.text, unlimited.text)]:
        return next((each for each in proper if limit.share(each.text) >= _ENOUGH), proper[0])
    if sentences := limit.whole_sentences(unlimited.text, language):
        return _shortened(unlimited, sentences, cut=False)
    if ended:
        return replace(ended[0], text=without_stop(ended[0].text), cut=True)
    return _shortened(unlimited, limit.whole_words(unlimited.text), cut=True)


def _shortened(summary: Summary, start: str, cut: bool) -> Summary:
    """It keeps the scores and ids of the whole. Of its trace it keeps the tokens whose letters are in `start`."""
    trace = summary.trace
    if trace:
        letters = accumulate(_count_letters(token) for token in trace.tokens)
        count = len([total for total in letters if total <= _count_letters(start)])
        trace = replace(
            trace,
            tokens=trace.tokens[:count],
            attention=None if trace.attention is None else trace.attention[:, :count],
            copy_probability=trace.copy_probability and trace.copy_probability[:count],
        )
    return replace(summary, text=start, cut=cut, trace=trace)


def _count_letters(text: str) -> int:
    return sum(len(re.findall(r"\w", word)) for word in text.split() if word not in SENTENCE_MARKS)
