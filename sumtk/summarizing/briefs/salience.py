"""How much each word and each sentence of a document matters, to the whole or to a reader's focus."""

import math
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from sumtk.summarizing.briefs.outline import Outline, Sentence, terms_of
from sumtk.summarizing.briefs.wording import (
    announces_subject,
    cue_weight,
    leans,
    states_decision_or_task,
    states_subject,
)
from sumtk.text.sentences import has_final_stop

_SHORT = 12  # words added to each sentence's length, so that a short one does not win by one good word
_TITLE = 1.5
_FRONT = 0.25  # of a long document, in which it says what it is about
_WORDS_OF_REQUESTS = terms_of("summarize summary discuss discussion talk opinion mention regarding main point focus")


class Salience:
    """A word matters if it comes again and again, but not everywhere."""

    def __init__(self, outline: Outline, focus: str | None = None) -> None:
        self.outline = outline
        sentences = outline.sentences
        holders = Counter(term for each in sentences for term in each.terms)
        self._rarity = {term: math.log(1 + len(sentences) / count) for term, count in holders.items()}
        title = terms_of(outline.title)
        self._weights = {
            term: math.log(1 + count) ** 2 * self._rarity[term] ** 0.5 * (_TITLE if term in title else 1)
            for term, count in holders.items()
        }
        asked = terms_of(focus or "")
        self.focus = frozenset((asked - _WORDS_OF_REQUESTS or asked) & holders.keys())
        self._asks_for_decisions = bool(asked & terms_of("decision decide agree action act task next steps"))
        self.relevance = np.array([self.relevance_of(each.terms, each.text) for each in sentences])
        self.priors = np.array([self._prior(at) for at in range(len(sentences))])
        self.scores = self.priors * np.array([self.density(each.terms, each.words) for each in sentences])
        self.opening = self._opening()

    @property
    def is_focused(self) -> bool:
        return bool(self.relevance.any())

    def weight(self, terms: Iterable[str]) -> float:
        return math.fsum(self._weights.get(term, 0.0) for term in terms)

    def density(self, terms: Iterable[str], words: int) -> float:
        return float(self.weight(terms) / (words + _SHORT) ** 0.8)

    def rarity(self, terms: Iterable[str]) -> float:
        return math.fsum(self._rarity.get(term, 0.0) for term in terms)

    def relevance_of(self, terms: Collection[str], text: str) -> float:
        """From 0 to about 1: how much of the focus a sentence speaks of. A decision is seldom called one."""
        decides = self._asks_for_decisions and states_decision_or_task(text)
        share = self.rarity(self.focus.intersection(terms)) / self.rarity(self.focus) if self.focus else 0.0
        return share + (0.3 if decides else 0.0)

    def most_telling(self, passage: range, words: int) -> list[int]:
        """The numbers of its best sentences, in order, up to so many words in all."""
        scores = self.scores[passage.start : passage.stop]
        if self.is_focused:  # an answer seldom repeats the question's words, so it has its neighbours' too
            around = np.convolve(self.relevance[passage.start : passage.stop], np.hanning(9))[4:-4]
            scores = scores * (0.3 + around)
        ranked = passage.start + np.argsort(-scores, kind="stable")
        totals = np.cumsum([self.outline.sentences[at].words for at in ranked[: 2 * words]])
        return sorted(int(at) for at in ranked[: max(1, int((totals <= words).sum()))])

    def _prior(self, at: int) -> float:
        """What its place and form say, whatever its words."""
        sentences = self.outline.sentences
        sentence = sentences[at]
        prior = sentence.section_weight * cue_weight(sentence.text, self.outline.is_talk)
        if not self.outline.is_talk:
            starts_section = at == 0 or sentences[at - 1].section != sentence.section
            prior *= 1.35 if starts_section else 1.15 if sentence.starts_block else 1.0
            prior *= 0.8 if sentence.block.kind == "item" else 1.0
            prior *= 1 + 0.5 * 0.93**at  # writers begin with what matters
        return prior * (1.0 if self.is_statement(sentence) else 0.4)

    def is_statement(self, sentence: Sentence) -> bool:
        """Not a question, a fragment, a formula or a row of figures."""
        text = sentence.text
        letters = sum(map(str.isalpha, text)) / len(text)
        starts_well = not text[0].islower() or text == text.lower()
        is_whole = self.outline.is_talk or (starts_well and has_final_stop(text))
        return is_whole and sentence.words >= 6 and letters > 0.6 and {"?", "？"}.isdisjoint(text[-3:])

    def _opening(self) -> int:
        """The sentence that says what the document is about: one that says so outright, or else an early one."""
        sentences = self.outline.sentences
        front = range(min(len(sentences), max(12, int(_FRONT * len(sentences)))))
        if self.outline.is_talk:
            announcing = (at for at in front if announces_subject(sentences[at].text))
            return next((at for at in announcing if len(sentences[at].terms) > 3), 0)
        usable = [at for at in front if self.is_statement(sentences[at]) and sentences[at].section_weight > 0.5]
        summary = [at for at in usable if sentences[at].section_weight >= 2]
        summary = [at for at in summary if sentences[at].section == sentences[summary[0]].section]
        if outright := [at for at in summary or usable if states_subject(sentences[at].text)]:
            return outright[0]
        early = [at for at in summary or usable if not leans(sentences[at].text)][:4]
        return max(early, key=lambda at: self.scores[at] * 0.6 ** early.index(at), default=0)
