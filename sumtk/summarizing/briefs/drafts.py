"""The sentences that a brief may be made of: a writer's, and the document's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sumtk.documents.filetypes.plain import SPEAKER
from sumtk.scoring.checking.sentences import sentences_in
from sumtk.summarizing.briefs.outline import Outline, Sentence, terms_of
from sumtk.summarizing.briefs.salience import Salience
from sumtk.summarizing.briefs.speech import with_speaker, without_gender
from sumtk.summarizing.briefs.wording import (
    SUMMING_UP,
    is_as_spoken,
    is_miscut,
    leans,
    states_finding,
    with_lost_stops,
    without_connective,
)
from sumtk.summarizing.endings import breaks_off, finished_sentences, is_closed
from sumtk.summarizing.limits import count_words
from sumtk.summarizing.results import Summary
from sumtk.text.sentences import full_stop_for, has_final_stop

FIRST_CHOICE = 1.0
LATER_CHOICE = 0.7
_QUOTE = 0.85
_SPOKEN_QUOTE = 0.55  # a turn by itself seldom says much
_SAYS_ONE_THING = range(9, 40)  # words
_FEWEST_WORDS = 3
_ABSTRACT = 400  # words
_MOST_QUOTES = 400  # to choose from, beside those of the passages that were written from


@dataclass(eq=False)
class Draft:
    text: str
    passage: range  # the numbers of the sentences that it was written from
    anchor: int  # the one that it is closest to
    order: tuple[float, ...]  # in the brief
    preference: float
    is_quote: bool = False
    origin: Summary | None = None  # that it is a sentence of
    needs: "Draft | None" = None  # the sentence that its "He" or "This" points at
    is_flawed: bool = False  # it is not worth checking, though what it meant to say is still wanted

    def __post_init__(self) -> None:
        self.terms = terms_of(self.text)
        self.words = count_words(self.text)


def written(salience: Salience, passage: range, summaries: Sequence[Summary]) -> Iterator[Draft]:
    """The sentences of a small model's summaries of a passage, which come best first. They will be pieced together."""
    outline = salience.outline
    for rank, summary in enumerate(summaries):
        text = finished_sentences(with_lost_stops(summary.text), summary.cut, outline.language)
        sentences = _sentences(without_gender(text, outline.speakers) if outline.tells_no_gender else text, outline)
        before: Draft | None = None
        is_turn = False  # a writer that starts to copy turns goes on
        for place, sentence in enumerate(sentences):
            sentence = with_speaker(without_connective(sentence), before.text if before else "", outline.speakers)
            anchor = closest(salience, passage, sentence)
            order = (passage.start, place / len(sentences)) if outline.is_talk else (anchor, place)
            draft = Draft(sentence, passage, anchor, order, LATER_CHOICE if rank else FIRST_CHOICE, origin=summary)
            if outline.is_talk:
                is_turn |= bool(SPEAKER.match(sentence))
                draft.is_flawed = is_turn or (bool(outline.speakers) and is_as_spoken(sentence))
            else:
                source = outline.sentences[anchor]
                draft.is_flawed = is_miscut(sentence, source.text) or source.lead_in is not None
            draft.is_flawed |= not is_closed(sentence) or draft.words < _FEWEST_WORDS
            # A copied "He" may have lost the sentence that it pointed at, and the checker would not see it.
            is_near = before and (outline.is_talk or 0 <= anchor - before.anchor <= 1)
            before = _linked(draft, before if is_near else None)
            yield draft


def composed(salience: Salience, summary: Summary) -> Iterator[Draft]:
    """The sentences of a chat model's summary of the whole, which keep their words and their order."""
    outline = salience.outline
    whole = range(len(outline.sentences))
    text = finished_sentences(summary.text, summary.cut, outline.language)
    before: Draft | None = None
    for place, sentence in enumerate(_sentences(text, outline)):
        draft = Draft(sentence, whole, closest(salience, whole, sentence), (-1, place), FIRST_CHOICE, origin=summary)
        is_on_the_document = place == 0 and sentence.startswith("This ")
        before = draft if is_on_the_document else _linked(draft, before)
        yield draft


def _sentences(text: str, outline: Outline) -> list[str]:
    found = sentences_in(text, outline.language)
    return [_finished(each.text, outline.document.text) for each in found if not each.is_label]


def _linked(draft: Draft, before: Draft | None) -> Draft:
    if leans(draft.text):
        draft.needs = before if before and not before.is_flawed else None
        draft.is_flawed |= draft.needs is None
    return draft


def _finished(sentence: str, source: str) -> str:
    """With a capital, if the source has any, and a stop."""
    example = source[:2000]
    if sentence.split()[0].islower() and not example.islower():
        sentence = sentence[0].upper() + sentence[1:]
    return sentence if has_final_stop(sentence) else sentence + full_stop_for(sentence, example)


def closest(salience: Salience, passage: range, sentence: str) -> int:
    terms = terms_of(sentence)
    sentences = salience.outline.sentences
    return max(passage, key=lambda at: salience.rarity(terms & sentences[at].terms) - sentences[at].words / 1000)


def quotes(salience: Salience, passages: Sequence[range], most_words: int) -> list[Draft]:
    """The document's best sentences, and those of `passages`. A turn's has its speaker's name."""
    outline = salience.outline
    ranked = np.argsort(-salience.scores * (0.1 + salience.relevance), kind="stable")
    owners = {at: range(at, at + 1) for at in ranked[: max(_MOST_QUOTES, most_words // 4)].tolist()}
    owners |= {at: passage for passage in passages for at in passage}
    found: dict[int, Draft] = {}
    has_others = any(each.terms and not leans(each.text) for each in outline.sentences)
    for at in sorted(owners):
        sentence = outline.sentences[at]
        text = _as_quoted(outline, sentence)
        is_leaning = leans(text) and has_others
        if (is_leaning and at - 1 not in found) or not sentence.terms:
            continue
        preference = _SPOKEN_QUOTE * _fluency(text, sentence.text) if outline.is_talk else _QUOTE
        if states_finding(text) and _sums_up(salience, at):
            preference = FIRST_CHOICE  # a writer that learnt from news seldom reads as far
        if breaks_off(text) or not is_closed(text):
            preference /= 4
        speaker = sentence.block.speaker
        text = f"{speaker}: {text}" if speaker else text
        found[at] = Draft(text, owners[at], at, (at, 0), preference, True, needs=found[at - 1] if is_leaning else None)
    return list(found.values())


def _as_quoted(outline: Outline, sentence: Sentence) -> str:
    if sentence.lead_in:
        return f"{outline.document.text[slice(*sentence.lead_in)].rstrip(':')}: {sentence.text}"
    if outline.is_talk and outline.language == "en":
        return without_connective(outline.spoken(sentence.text)) or sentence.text
    return sentence.text


def _fluency(quoted: str, said: str) -> float:
    """Where fillers were taken out, false starts are mostly left."""
    share = len(quoted.replace(" ", "")) / len(said.replace(" ", ""))
    is_sentence = has_final_stop(quoted) and not quoted[0].islower() and count_words(quoted) in _SAYS_ONE_THING
    return share**3 * (1.0 if is_sentence else 0.5)


def _sums_up(salience: Salience, at: int) -> bool:
    """Whether a sentence stands where a document of its length gives its outcome."""
    outline = salience.outline
    is_there = outline.sentences[at].section_weight > SUMMING_UP or outline.words < _ABSTRACT
    return is_there and not outline.is_talk and salience.priors[at] > 1
