"""The brief of one document or of several: how long it is, and what each document gets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from sumtk.core.errors import SumtkError
from sumtk.documents.document import Document
from sumtk.documents.folders import Outcome
from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.language import language_of
from sumtk.scoring.checking.verdicts import Verdict
from sumtk.summarizing.briefs.brief import Brief
from sumtk.summarizing.briefs.briefing import Briefing
from sumtk.summarizing.briefs.outline import Outline, terms_of
from sumtk.summarizing.briefs.salience import Salience
from sumtk.summarizing.briefs.selecting import Length
from sumtk.summarizing.briefs.writing import Unwritten, Writer
from sumtk.summarizing.limits import count_words

Progress = Callable[[int, int], None]  # the work done, and its total. It may raise, to cancel
WriterFor = Callable[[str, int], Writer | None]  # for a language, and the most words
FEWEST_WORDS = 5
MOST_WORDS = 5000
MOST_IN_FOCUS = 1000  # characters
LEAST_SHARE = 0.7  # of the words that were asked for
_SHORT = 400  # words in a text whose brief has _USUAL
_USUAL = 90
_PER_DOUBLING = 26
_LONGEST_USUAL = 240
_OF_TALK = 0.45  # it says less in as many words
_ONE_SENTENCE = 45  # words
_TOO_SHORT_TO_SHORTEN = 30
_IN_A_DIGEST = 60  # words for each document, unless there are few
_FEWEST_IN_A_DIGEST = 12
_STEPS = 20  # of progress, for each document


def brief_of(
    outcomes: Sequence[Outcome],
    writer_for: WriterFor,
    checker: Checker,
    words: int | None,
    focus: str | None,
    progress: Progress,
) -> Brief:
    """A document that fails is named in the notes, unless all do."""
    documents = tuple(each.document for each in outcomes)
    sentences: list[Verdict] = []
    notes: list[str] = []
    left_out = []
    is_digest = len(documents) > 1
    if is_digest and words and words < (fewest := _FEWEST_IN_A_DIGEST * len(documents)):
        raise SumtkError(f"A digest of {len(documents)} documents needs --words {fewest} or more, to cite each.")
    for number, (document, error) in enumerate(outcomes):
        advance = _advancing(progress, number, len(documents))
        advance(0)
        outline = Outline(document, language_of(document.text))
        if words is None:
            length = usual_length(outline, len(documents), bool(focus))
        else:
            length = _share(words, sum(count_words(each.text) for each in sentences), len(documents) - number)
        try:
            if error:
                raise Unwritten(error)
            own, own_notes = _of_one(outline, length, writer_for, checker, focus, advance, sentences)
        except Unwritten as cause:
            own, own_notes = [], [f"It is left out. {cause}" if is_digest else str(cause)]
            left_out.append(document.id)
        sentences += [_naming(each, document) for each in own] if is_digest else own
        notes += [f"{document.id}: {note}" if is_digest else note for note in (*document.warnings, *own_notes)]
    progress(_STEPS * len(documents), _STEPS * len(documents))
    if not sentences:
        raise SumtkError(notes[-1])
    id = "digest" if is_digest else documents[0].id
    return Brief(id, documents, tuple(sentences), tuple(notes), left_out=tuple(left_out))


def require_valid(words: int | None, focus: str | None) -> None:
    if words is not None and (type(words) is not int or not FEWEST_WORDS <= words <= MOST_WORDS):
        raise SumtkError(f"--words takes a whole number from {FEWEST_WORDS} to {MOST_WORDS:,}, not {words!r}.")
    if focus is not None and len(focus) > MOST_IN_FOCUS:
        raise SumtkError(f"--focus is over the limit of {MOST_IN_FOCUS:,} characters. Shorten it.")


def usual_length(outline: Outline, documents: int, is_focused: bool) -> Length:
    """It grows by a sentence or two each time that the document doubles."""
    doublings = math.log2(max(outline.words, _SHORT) / _SHORT)
    doublings /= 4 if is_focused else 1  # only a part of it bears on the focus
    words = _USUAL + _PER_DOUBLING * doublings * (_OF_TALK if outline.is_talk else 1)
    words = min(words, _LONGEST_USUAL, max(_IN_A_DIGEST, _LONGEST_USUAL / documents))
    most = round(min(words, max(_ONE_SENTENCE, 0.65 * outline.words)))
    if outline.words > 2 * _SHORT:
        return Length(round(LEAST_SHARE * most), most)
    return Length(0 if outline.is_talk else round(0.55 * most), most)  # the writer knows how much there is to say


def _share(words: int, used: int, documents_left: int) -> Length:
    """An equal part of what is left, so that what one document does not use goes to the next."""
    most = (words - used) // documents_left
    return Length(math.ceil(max(LEAST_SHARE * words - used, 0) / documents_left), most)


def _of_one(
    outline: Outline,
    length: Length,
    writer_for: WriterFor,
    checker: Checker,
    focus: str | None,
    advance: Callable[[int], None],
    earlier: Sequence[Verdict],
) -> tuple[list[Verdict], list[str]]:
    """Its sentences, and the notes on them."""
    if not any(each.terms for each in outline.sentences):
        raise Unwritten("It has no text to summarize.")
    notes = []
    salience = Salience(outline, focus)
    writer = writer_for(outline.language, length.most)
    is_chat = writer is not None and writer.backend.instructable
    if outline.has_little_prose and not is_chat:
        notes.append("It is mostly tables or captions, which only a chat model (--endpoint) can sum up well.")
    if focus and not salience.is_focused and not is_chat:
        notes.append("No word of the focus is in the document, so this is a brief of the whole.")
    if writer is None and outline.language != "en":
        notes.append(
            f"The default models write only English, so these are the document's own sentences ({outline.language}). "
            "With --endpoint, a chat model can write a brief."
        )
    if outline.words <= _TOO_SHORT_TO_SHORTEN and outline.words <= length.most:
        writer = None  # it would make up the rest
        length = Length(outline.words, length.most)
    if writer:
        writer.advance = advance
    said = [terms_of(each.text) for each in earlier]
    sentences = Briefing(salience, length, writer, checker, focus).sentences(advance, said)
    if writer and is_chat and sentences and all(each.verdict == "quoted" for each in sentences):
        notes.append("No sentence of the model's passed the check and fitted, so these are the document's own.")
    if any(each.verdict == "unchecked" for each in sentences):
        notes.append("The checker reads only English. Of an unchecked sentence, only names and numbers were looked up.")
    if not sentences:
        repeats = " that the others have not said" if earlier else ""
        notes.append(f"It has no sentence{repeats} that fits in {length.most} words. Ask for more --words.")
    return sentences, notes


def _naming(sentence: Verdict, document: Document) -> Verdict:
    return replace(sentence, evidence=tuple(replace(each, document=document.id) for each in sentence.evidence))


def _advancing(progress: Progress, number: int, documents: int) -> Callable[[int], None]:
    """How many drafts will fail is not known, so a document's share is approached, and reached only at its end."""
    steps = 0.0

    def advance(passages: int) -> None:
        nonlocal steps
        progress(_STEPS * number + int(_STEPS * (1 - 0.9**steps)), _STEPS * documents)
        steps += passages or 0.5

    return advance
