"""`--long whole`: a summary of the usual length for a text that is longer than the model reads.

It is planned and chosen as a brief is. But it has only the model's own sentences, and needs no checker.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sumtk.documents.reading import text_document
from sumtk.summarizing.backend import Passage, Request
from sumtk.summarizing.briefs import drafts, merging
from sumtk.summarizing.briefs.drafts import Draft
from sumtk.summarizing.briefs.outline import Outline, terms_of
from sumtk.summarizing.briefs.planning import plan
from sumtk.summarizing.briefs.salience import Salience
from sumtk.summarizing.briefs.selecting import Length, Selection
from sumtk.summarizing.briefs.writing import Unwritten, Writer
from sumtk.summarizing.choosing import Choosing
from sumtk.summarizing.limits import Limit, count_words
from sumtk.summarizing.results import Summarized, Summary
from sumtk.text.sentences import has_final_stop, joined_sentences
from sumtk.text.tokens import SENTENCE_START

_PASSAGES = 4
_WORDS_PER_TOKEN = 0.55  # so that nearly every passage fits the window
_MERGED_WORDS = 100
_OPENING = 1.5  # how much more its headline counts
_SLACK = 1.2  # whole sentences seldom add up to a length


def condensed(writer: Writer, request: Request, whole: Passage, choosing: Choosing) -> Summarized:
    text = request.text if isinstance(request.text, str) else "\n\n".join(request.text)
    document = request.document or text_document(text, "")
    salience = Salience(Outline(document, writer.backend.language))
    try:
        if writer.backend.instructable:
            summaries = merging.merged(writer, salience, min(writer.options.max_words or _MERGED_WORDS, _MERGED_WORDS))
        else:
            summaries = _of_passages(writer, salience, choosing.test_for(document))
    except Unwritten as error:
        summaries = [Summary("", error=str(error))]
    pieces = tuple(writer.written)
    unspellable = "".join(each.unspellable for each in pieces)
    return Summarized(whole.text, None, any(each.truncated for each in pieces), summaries, unspellable, pieces)


def _of_passages(writer: Writer, salience: Salience, passes: Callable[[str], bool]) -> list[Summary]:
    passages = plan(salience, max(1, int(_WORDS_PER_TOKEN * writer.options.max_source_len)), _PASSAGES)
    results = writer.write([Request(salience.outline.passage(each)) for each in passages])
    pieces = [(passage, piece) for passage, own in zip(passages, results, strict=True) for piece in own]
    if refused := next((piece for _, piece in pieces if piece.error), None):
        return refused.summaries
    summaries = []
    for rank in range(len(pieces[0][1].summaries)):
        own = [(passage, piece.summaries[min(rank, len(piece.summaries) - 1)]) for passage, piece in pieces]
        summaries.append(_chosen(salience, own, Limit.of(writer.options), passes))
    return summaries


def _chosen(
    salience: Salience, summaries: Sequence[tuple[range, Summary]], limit: Limit, passes: Callable[[str], bool]
) -> Summary:
    """The best of their sentences, about as long as one of them. Headlines cannot be mixed, so the best one stands."""
    worths = [salience.density(terms_of(each.text), count_words(each.text)) for _, each in summaries]
    worths[0] *= _OPENING
    best = replace(summaries[worths.index(max(worths))][1], trace=None)
    if not any(has_final_stop(each.text) for _, each in summaries) or SENTENCE_START in best.text:
        return best
    written = [draft for passage, each in summaries for draft in drafts.written(salience, passage, [each])]
    most = min(limit.words, round(_SLACK * max(count_words(each.text) for _, each in summaries)))

    def fits(draft: Draft) -> bool:
        is_within = limit.fits(joined_sentences(each.text for each in (*selection.taken, draft)))
        return is_within and not draft.is_flawed and passes(draft.text)

    selection = Selection(salience, Length(0, most), fits)
    chosen = selection.choose(written, [each for each in written[:1] if each.passage == summaries[0][0]])
    if not chosen:
        return best
    used = [each for passage, each in summaries if any(draft.passage == passage for draft in chosen)]
    return Summary.made_of(used, joined_sentences(each.text for each in chosen))
