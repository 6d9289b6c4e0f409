"""`--max-words` and `--max-chars`: getting a finished summary that is within them and that ends properly."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summary
from sumtk.text.sentences import (
    SENTENCE_END,
    SENTENCE_MARKS,
    has_final_stop,
    seems_several_sentences,
    sentence_ends,
    split_sentences,
)

_NONE = 10**9  # stands for no limit
_LEAST_BEAM = 4  # a narrower one would have to take the first end that it meets
_SEARCHES = 3
_ENOUGH = 0.5  # of the limit. A proper end that fills so much is taken; one that fills less, only for want of another
_JOINING_MARKS = ",;:-–—/&，、；："
# English words that announce another. Other languages rely on the model alone.
_JOINING_WORDS = re.compile(
    "a|an|the|and|or|but|nor|of|to|for|with|from|by|at|as|into|than|that|which|who|whose|because|if|while|"
    "its|their|his|our|your|my|could|would|should|will|has|have|had|was|were"
)
# Searches these rows of a batch again, with these options and this room [rows, 2] in words and characters.
SearchAgain = Callable[[Sequence[int], GenerateOptions, np.ndarray], list[list[Summary]]]


class Limit(NamedTuple):
    """A word is what stands between spaces, as `wc -w` counts. A character is a Unicode code point."""

    words: int
    characters: int

    @classmethod
    def of(cls, options: GenerateOptions) -> "Limit":
        return cls(min(options.max_words or _NONE, _NONE), min(options.max_chars or _NONE, _NONE))

    def share(self, text: str) -> float:
        return max(len(text.split()) / self.words, len(text) / self.characters)

    def fits(self, text: str) -> bool:
        return self.share(text) <= 1

    def excess(self, text: str) -> tuple[int, int]:
        return max(0, len(text.split()) - self.words), max(0, len(text) - self.characters)

    def whole_sentences(self, text: str, language: str) -> str:
        """As many of the first sentences as fit, which may be none."""
        starts = (text[:end] for end in reversed(sentence_ends(text, split_sentences(text, language))))
        return next(filter(self.fits, starts), "")

    def whole_words(self, text: str) -> str:
        """As many of the first words as fit. If not even one does, as in a script without spaces, characters."""
        ends = [word.end() for word in re.finditer(r"\S+", text[: self.characters + 1])][: self.words]
        return text[: max((end for end in ends if end <= self.characters), default=self.characters)]


def within_limit(
    unlimited: list[list[Summary]], options: GenerateOptions, language: str, search_again: SearchAgain
) -> list[list[Summary]]:
    """A batch's summaries, with each that is too long replaced. One that fits stays as it is."""
    limit = Limit.of(options)
    kept = [[_without_search(each, limit, language) for each in own] for own in unlimited]
    lacking = [row for row, own in enumerate(kept) if None in own]
    shorter = _search_within(lacking, limit, options, search_again)

    results = []
    for row, own in enumerate(kept):
        taken = {each.text for each in own if each}
        summaries = []
        for place, summary in enumerate(own):
            if summary is None:
                # The first result must not depend on --nbest, so only later ones avoid repeating another.
                unused = [each for each in shorter[row] if not place or each.text not in taken]
                summary = _best(unused or shorter[row], unlimited[row][place], limit, language)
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
    rows: Sequence[int], limit: Limit, options: GenerateOptions, search_again: SearchAgain
) -> dict[int, list[Summary]]:
    """Candidates for each row, best first. If finishing made them all too long, it tries again with less room."""
    width = max(options.nbest if options.sampling else options.beam, _LEAST_BEAM)
    pressed = replace(
        options,
        beam=width,
        nbest=width,
        min_len=min(options.min_len, limit.words // 2, limit.characters // 12),
        lenpen=min(options.lenpen, 1.0),  # more would prefer any end that comes later to a proper one
        early_stopping=False,
        long=None,
    )
    rooms = {row: np.array(limit) for row in rows}
    found: dict[int, list[Summary]] = {}
    for _ in range(_SEARCHES):
        if not rows:
            break
        found.update(zip(rows, search_again(rows, pressed, np.stack([rooms[row] for row in rows])), strict=True))
        rows = [row for row in rows if not any(limit.fits(each.text) for each in found[row])]
        for row in rows:
            rooms[row] = np.maximum(rooms[row] - limit.excess(found[row][0].text), 1)
    return found


def _best(candidates: Sequence[Summary], unlimited: Summary, limit: Limit, language: str) -> Summary:
    fitting = [each for each in candidates if each.text and limit.fits(each.text)]
    ended = [each for each in fitting if not each.cut]
    if proper := [each for each in ended if _ends_properly(each.text, unlimited.text)]:
        return next((each for each in proper if limit.share(each.text) >= _ENOUGH), proper[0])
    if sentences := limit.whole_sentences(unlimited.text, language):
        return _shortened(unlimited, sentences, cut=False)
    if fitting:
        return replace((ended or fitting)[0], cut=True)
    return _shortened(unlimited, limit.whole_words(unlimited.text), cut=True)


def _ends_properly(text: str, unlimited: str) -> bool:
    """It has a full stop if the model's own summary had one, leaves nothing open, and does not lead up to more."""
    words = [word for word in text.split() if word not in SENTENCE_MARKS]
    if (_has_stop(unlimited) or seems_several_sentences(unlimited)) and not _has_stop(text):
        return False
    if unlimited.endswith(SENTENCE_END) and not text.endswith(SENTENCE_END):
        return False
    if _left_open(text) > _left_open(unlimited):
        return False
    last = " ".join(words).rstrip(" .!?。！？").rpartition(" ")[2]
    return bool(last) and last[-1] not in _JOINING_MARKS and not _JOINING_WORDS.fullmatch(last)


def _has_stop(text: str) -> bool:
    return has_final_stop(text.removesuffix(SENTENCE_END).rstrip())


def _left_open(text: str) -> int:
    """The number of brackets and quotations."""
    opened = sum(map(text.count, "([“«（《「")) - sum(map(text.count, ")]”»）》」"))
    return max(opened, 0) + text.count('"') % 2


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
