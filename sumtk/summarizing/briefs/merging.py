"""A chat model's summary of a whole document: notes on each part, merged with passages of the source at hand."""

from sumtk.summarizing.backend import Request
from sumtk.summarizing.briefs.planning import plan
from sumtk.summarizing.briefs.salience import Salience
from sumtk.summarizing.briefs.writing import Unwritten, Writer
from sumtk.summarizing.results import Summarized, Summary

_NOTES = (
    "The document above is one part of a longer document. In at most {words} words and in its own language, "
    "note its main points, findings and decisions.{focus} Use only what it says."
)
_BRIEF = (
    "Summarize the document above in about {words} words of plain sentences, in its own language. "
    "Begin with what it is about, then give its main findings or decisions.{focus} "
    "Name people and things, and use only what it says."
)
_MERGE = "The document above is given as notes on its parts, in order, and then some of its own passages. " + _BRIEF
_REWRITE = (
    "In the document above, rewrite the sentence that follows 'Sentence:' so that it says only what the passages "
    "before it say. Give that one sentence, and nothing else."
)
_WORDS_OF_NOTES = 100
_PASSAGE = 150  # words
_MOST_PASSAGES = 6
_LEAST_SHRINKING = 0.8  # from one round of notes to the next. With less, the rounds might never end


def merged(writer: Writer, salience: Salience, words: int, focus: str | None = None) -> list[Summary]:
    """Its summaries, best first. Every part of the document is sent."""
    asked = f" Keep to what bears on this: {focus}." if focus else ""
    for_notes = _NOTES.format(words=_WORDS_OF_NOTES, focus=asked)
    text = salience.outline.whole_text()
    request = Request(text, instruction=_BRIEF.format(words=words, focus=asked))
    while True:
        if writer.fits(request):
            pieces = _answered(writer.write([request])[0])
            if len(pieces) == 1 and not pieces[0].truncated:
                return pieces[0].summaries
        pieces = _answered(writer.write([Request(text, instruction=for_notes)], nbest=1)[0])
        notes = "\n".join(each.summaries[0].text for each in pieces)
        if len(notes) > _LEAST_SHRINKING * len(text) or any(each.truncated for each in pieces):
            raise Unwritten("The model's window is too small to merge its notes on this text. Give it a larger one.")
        text = notes
        request = _with_passages(writer, salience, notes, _MERGE.format(words=words, focus=asked))


def rewritten(writer: Writer, sentence: str, passages: str) -> list[Summary]:
    request = Request(f"{passages}\n\nSentence: {sentence}", instruction=_REWRITE)
    return writer.write([request], nbest=1)[0][0].summaries


def _with_passages(writer: Writer, salience: Salience, notes: str, instruction: str) -> Request:
    """With as many as there is room for."""
    for count in range(_MOST_PASSAGES, 0, -1):
        passages = "\n\n".join(map(salience.outline.passage, plan(salience, _PASSAGE, count)))
        request = Request(f"Notes:\n{notes}\n\nPassages:\n{passages}", instruction=instruction)
        if writer.fits(request):
            return request
    return Request(f"Notes:\n{notes}", instruction=instruction)


def _answered(pieces: list[Summarized]) -> list[Summarized]:
    """A part that is missing must not pass for a part that had nothing to say."""
    for piece in pieces:
        if piece.error:
            raise Unwritten(piece.error)
    return pieces
