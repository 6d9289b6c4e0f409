"""Choosing a brief's sentences among drafts: those that pass, say most, repeat nothing, and fit."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sumtk.summarizing.briefs.drafts import FIRST_CHOICE, Draft
from sumtk.summarizing.briefs.outline import terms_of
from sumtk.summarizing.briefs.salience import Salience
from sumtk.summarizing.briefs.wording import assumed_known, cue_weight, may_point_back

_REPEAT = 0.7  # of the shorter one's words, that two sentences share
_LEAST_NEW = 0.25  # of a sentence's words, that the brief has not had
_SAID_AGAIN = 0.4  # what a word that the brief has had is still worth
_SAME_PASSAGE = 0.85  # what a sentence is still worth for each one taken from its passage
_UNCLEAR = 0.6  # what a sentence is still worth if a reader may ask "which one?"
_SHORT_SENTENCE = 10  # words. Less room than this is hard to fill
_MOST_FAILURES = 12  # and one for each ten words. After that only quotes are tried, so that time is bounded


class Length(NamedTuple):
    """In words. Short of `least`, any draft will do. From there on only a writer's first choices are added."""

    least: int
    most: int


@dataclass
class Selection:
    """A draft is checked only when it is next to be taken, so the checker's work follows the brief's length."""

    salience: Salience
    length: Length
    passes: Callable[[Draft], bool]
    write_again: Callable[[Draft], Iterable[Draft]] = lambda draft: ()
    said_elsewhere: Sequence[frozenset[str]] = ()  # the terms of a digest's earlier sentences
    trusts_writer: bool = True  # to have picked what matters, as it can if it saw the whole text
    taken: list[Draft] = field(default_factory=list)

    def choose(self, drafts: Sequence[Draft], openings: Sequence[Draft]) -> list[Draft]:
        """In the order in which they are read. It starts with the first of `openings` that passes."""
        self._left = list(drafts)
        self._wanted = {each for each in drafts if each.preference == FIRST_CHOICE}
        self._failed: dict[str, frozenset[str]] = {}
        self._known: set[str] = set()
        self._words = 0
        has_opening = any(self._try(each) for each in openings if self._may_take(each) and self._leaves_room(each))
        while draft := self._next():
            self._try(draft)
        return self._in_order(self.taken[0] if has_opening else None)

    def _next(self) -> Draft | None:
        enough = self.length.least if self.trusts_writer else (self.length.least + self.length.most) / 2
        is_short = self._words < max(enough, 1)
        if not (is_short or self.trusts_writer):
            return None
        possible = [each for each in self._left if is_short or each in self._wanted]
        shares = Counter(each.passage for each in self.taken)

        def rank(draft: Draft) -> tuple[bool, bool, bool, float]:
            is_wanted = self.trusts_writer and draft in self._wanted
            is_last_resort = draft.is_quote and draft.preference != FIRST_CHOICE
            return self._leaves_room(draft), is_wanted, is_wanted and not is_last_resort, self._gain(draft, shares)

        return next(filter(self._may_take, sorted(possible, key=rank, reverse=True)), None)

    def _try(self, draft: Draft) -> bool:
        if draft in self._left:
            self._left.remove(draft)
        if self.passes(draft):
            self.taken.append(draft)
            self._known |= draft.terms
            self._words += draft.words
            self._left = [each for each in self._left if each.text != draft.text]
            return True
        if not draft.is_flawed:
            self._failed[draft.text] = draft.terms
        if draft in self._wanted:  # what it meant to say may be had in other words, or in the document's own
            again = list(self.write_again(draft))
            self._left += again
            for stand_in in (*again, *(each for each in self._left if self._stands_in(each, draft))):
                if stand_in not in self._wanted:
                    stand_in.order = draft.order
                    self._wanted.add(stand_in)
        return False

    def _stands_in(self, draft: Draft, failed: Draft) -> bool:
        if self.salience.outline.is_talk:
            return not draft.is_quote and draft.passage == failed.passage and _shared(draft.terms, failed.terms) > 0.3
        return draft.anchor == failed.anchor and _shared(draft.terms, failed.terms) > 0.4

    def _may_take(self, draft: Draft) -> bool:
        if self._words + draft.words > self.length.most:
            return False
        if not draft.is_quote:
            has_given_up = len(self._failed) >= _MOST_FAILURES + self.length.most // 10
            if has_given_up or draft.text in self._failed:
                return False
            if not self.trusts_writer and any(_shared(draft.terms, each) >= _REPEAT for each in self._failed.values()):
                return False  # a beam's candidates are much alike, and there are others to try
        if draft.needs and not (antecedent := self._antecedent(draft)):
            return False
        if draft.needs and any(each.needs and self._antecedent(each) is antecedent for each in self.taken):
            return False
        return not self._repeats(draft)

    def _repeats(self, draft: Draft) -> bool:
        """A writer's sentences may share their words with one another, as "Ann asked Bob. Bob refused." does."""
        if any(draft.terms <= each.terms for each in self.taken):
            return True
        others = [each.terms for each in self.taken if draft.origin is None or each.origin is not draft.origin]
        if others and len(draft.terms.difference(*others)) < max(1, _LEAST_NEW * len(draft.terms)):
            return True
        return any(_shared(draft.terms, terms) >= _REPEAT for terms in (*self.said_elsewhere, *others))

    def _antecedent(self, draft: Draft) -> Draft | None:
        return next((each for each in self.taken if draft.needs and each.text == draft.needs.text), None)

    def _leaves_room(self, draft: Draft) -> bool:
        """Whether the brief can still reach its least length."""
        words = self._words + draft.words
        return words >= self.length.least or self.length.most - words >= _SHORT_SENTENCE

    def _gain(self, draft: Draft, shares: Counter[range]) -> float:
        salience = self.salience
        gain = salience.density(draft.terms - self._known, draft.words)
        gain += _SAID_AGAIN * salience.density(draft.terms & self._known, draft.words)
        if salience.outline.is_talk and not draft.is_quote:
            gain *= cue_weight(draft.text, is_spoken=True)
        else:
            gain *= salience.priors[draft.anchor]
        if not (draft.needs or self.trusts_writer):
            is_unclear = may_point_back(draft.text) or not terms_of(assumed_known(draft.text)) <= self._known
            gain *= _UNCLEAR if is_unclear else 1.0
        if salience.is_focused:
            around = salience.relevance[draft.passage.start : draft.passage.stop].max()
            gain *= 0.05 + around**2 + salience.relevance_of(draft.terms, draft.text)
        return float(gain * draft.preference * _SAME_PASSAGE ** shares[draft.passage])

    def _in_order(self, opening: Draft | None) -> list[Draft]:
        """A sentence that needs another comes straight after it."""
        followers = {self._antecedent(each): each for each in self.taken if each.needs}
        heads = [each for each in self.taken if not each.needs]
        heads.sort(key=lambda each: (each is not opening, each.order))
        for filler in [each for each in heads[1:] if self.trusts_writer and each.is_quote and each.order[0] >= 0]:
            later = [each for each in heads[1:] if each.anchor > filler.anchor]
            if later:  # the writer gave it no place, so it takes the source's
                heads.remove(filler)
                heads.insert(heads.index(later[0]), filler)
        ordered = []
        for head in heads:
            ordered.append(head)
            while ordered[-1] in followers:
                ordered.append(followers[ordered[-1]])
        return ordered


def _shared(terms: frozenset[str], others: frozenset[str]) -> float:
    """Of the shorter one's, or of four. A few words that a long sentence also has do not make that one a repeat."""
    return len(terms & others) / max(min(len(terms), len(others)), 0.5 * len(terms), min(4, len(terms | others)), 1)
