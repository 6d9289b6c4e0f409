"""Choosing the passages to write from. The whole document is weighed, and the work that follows is bounded."""

from collections.abc import Iterator, Sequence

import numpy as np

from sumtk.summarizing.briefs.outline import Outline
from sumtk.summarizing.briefs.salience import Salience
from sumtk.summarizing.briefs.wording import SUMMING_UP

_BEST_SENTENCES = 3  # of a passage, which speak for it
_LEAST_RELEVANCE = 0.4  # beside the most relevant passage


def passages(outline: Outline, size: int, first: int = 0) -> Iterator[range]:
    """All sentences from `first` on, in runs of about `size` words that end with a section or a paragraph."""
    sentences = outline.sentences
    start = first
    words = 0
    left = sum(each.words for each in sentences[first:])
    for at in range(first, len(sentences)):
        sentence = sentences[at]
        if at > start and left > size / 4:  # a writer pads out a scrap with inventions
            before = sentences[at - 1]
            differs = sentence.section_weight != before.section_weight
            least = 0.8 if sentence.starts_block else 1.2
            if sentence.section != before.section:
                least = 0.2 if differs else 0.5
            if words >= least * size:
                yield range(start, at)
                start = at
                words = 0
        words += sentence.words
        left -= sentence.words
    if start < len(sentences):
        yield range(start, len(sentences))


def plan(salience: Salience, size: int, count: int) -> list[range]:
    """At most `count` passages: the opening first, and then the others in the document's order."""
    outline = salience.outline
    if outline.words <= 2 * size and not salience.is_focused:
        return [range(len(outline.sentences))]
    cut = list(passages(outline, size))
    opening = next(each for each in cut if salience.opening in each)
    others = [each for each in cut if each != opening]
    if salience.is_focused:
        chosen = _most_relevant(salience, others, count - 1)
    else:
        chosen = _across_the_whole(salience, others, count - 1)
    return [opening, *sorted(chosen, key=lambda each: each.start)]


def worth(salience: Salience, passage: range) -> float:
    return float(np.sort(salience.scores[passage.start : passage.stop])[-_BEST_SENTENCES:].sum())


def relevance(salience: Salience, passage: range) -> float:
    """It should have all of the focus, and keep to it."""
    terms = frozenset().union(*(salience.outline.sentences[at].terms for at in passage))
    own = salience.relevance[passage.start : passage.stop]
    return salience.relevance_of(terms, "") + float(np.log1p((own**1.5).sum()))


def _most_relevant(salience: Salience, others: Sequence[range], count: int) -> list[range]:
    scores = {each: relevance(salience, each) for each in others}
    least = _LEAST_RELEVANCE * max(scores.values(), default=0)
    ranked = sorted(others, key=lambda each: (-scores[each], -worth(salience, each)))
    return [each for each in ranked[:count] if scores[each] > least]


def _across_the_whole(salience: Salience, others: Sequence[range], count: int) -> list[range]:
    """Up to half are the document's own summing up. The rest are the best of equal stretches."""
    weights = {each: salience.outline.sentences[each[len(each) // 2]].section_weight for each in others}
    worths = {each: worth(salience, each) for each in others}
    summing_up = sorted((each for each in others if weights[each] > SUMMING_UP), key=lambda each: -worths[each])
    chosen = summing_up[: (count + 1) // 2]
    rest = [each for each in others if each not in chosen and weights[each] > 0.5]
    stretches = min(count - len(chosen), len(rest))
    for number in range(stretches):
        stretch = rest[number * len(rest) // stretches : (number + 1) * len(rest) // stretches]
        chosen.append(max(stretch, key=worths.__getitem__))
    return chosen
