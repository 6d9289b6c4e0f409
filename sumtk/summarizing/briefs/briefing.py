"""One document's brief: its passages are planned and written from, and the sentences that pass are chosen."""

import math
from collections.abc import Callable, Iterable, Sequence

from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.verdicts import Evidence, Verdict
from sumtk.summarizing.backend import Request
from sumtk.summarizing.briefs import drafts, merging
from sumtk.summarizing.briefs.drafts import FIRST_CHOICE, Draft
from sumtk.summarizing.briefs.planning import plan
from sumtk.summarizing.briefs.salience import Salience
from sumtk.summarizing.briefs.selecting import Length, Selection
from sumtk.summarizing.briefs.speech import with_other_subjects
from sumtk.summarizing.briefs.wording import announces_subject, leans, states_subject, tells_subject
from sumtk.summarizing.briefs.writing import Unwritten, Writer

ON_TALK = "Write a short summary!"
_PASSAGE_OF_PROSE = 230  # words
_PASSAGE_OF_TALK = 450  # with its fillers
_READ_OF_TALK = 220  # of each passage of a long talk. Given the chatter too, a writer sums up the chatter
_WORDS_FROM_PROSE = 36  # of a brief, for each passage that is written from. A writer gives more, to choose among
_WORDS_FROM_TALK = 24
_MOST_PASSAGES = 40
_LEAST_TO_WRITE_FROM = 50  # words
_CANDIDATES = 4
_MARGIN = 0.2  # over the checker's threshold, for a guess, and where there are drafts to spare
_TELLING = 0.3


class Briefing:
    def __init__(
        self, salience: Salience, length: Length, writer: Writer | None, checker: Checker, focus: str | None
    ) -> None:
        """With no `writer`, the brief is of the document's own sentences."""
        self._salience = salience
        self._outline = salience.outline
        self._length = length
        self._writer = writer
        self._checker = checker
        self._focus = focus
        self._verdicts: dict[Draft, Verdict] = {}
        self.passages = self._plan()

    def sentences(self, advance: Callable[[int], None], said_elsewhere: Sequence[frozenset[str]]) -> list[Verdict]:
        saw_whole = self._writer is not None and (self._writer.backend.instructable or len(self.passages) == 1)

        def passes(draft: Draft) -> bool:
            if draft.is_flawed:
                return False
            verdict = self._verdicts[draft] = self._check(draft)
            advance(0)
            # An English document's brief could have been checked, had the writer kept to its language.
            is_excused = verdict.verdict == "unchecked" and self._outline.language != "en"
            is_sound = (verdict.verdict in ("supported", "quoted") or is_excused) and not verdict.missing
            least = self._checker.threshold + (0 if saw_whole and verdict.text == draft.text else _MARGIN)
            is_sure = verdict.support is None or verdict.support >= least
            return is_sound and is_sure and bool(verdict.evidence)

        written = self._write()
        quotes = drafts.quotes(self._salience, self.passages, self._length.most)
        openings = self._openings(written, quotes)
        selection = Selection(self._salience, self._length, passes, self._write_again, said_elsewhere, saw_whole)
        return [self._verdicts[each] for each in selection.choose([*written, *quotes], openings)]

    def _plan(self) -> list[range]:
        outline = self._outline
        size = _PASSAGE_OF_TALK if outline.is_talk else _PASSAGE_OF_PROSE
        gives = _WORDS_FROM_TALK if outline.is_talk else _WORDS_FROM_PROSE
        count = min(_MOST_PASSAGES, 1 + math.ceil(self._length.most / gives))
        first, *others = plan(self._salience, size, count)
        from_subject = range(self._salience.opening, first.stop)
        words = sum(outline.sentences[at].words for at in from_subject)
        opening = outline.sentences[from_subject.start].text
        if states_subject(opening) and not leans(opening) and words >= _LEAST_TO_WRITE_FROM:
            first = from_subject  # a writer takes what comes first for the point, be it only background
        return [first, *others]

    def _write(self) -> list[Draft]:
        if self._writer is None:
            return []
        if self._writer.backend.instructable:
            summaries = merging.merged(self._writer, self._salience, round(0.9 * self._length.most), self._focus)
            return list(drafts.composed(self._salience, summaries[0]))
        if self._outline.is_talk and len(self.passages) > 1:  # the whole too, for a sentence on what it is about
            return self._from([*self.passages, range(len(self._outline.sentences))], ON_TALK)
        return self._from(self.passages, ON_TALK if self._outline.is_talk else None)

    def _openings(self, written: Sequence[Draft], quotes: Sequence[Draft]) -> list[Draft]:
        """The drafts that may say what the document is about, best first."""
        first = [each for each in written if each.passage == written[0].passage and not each.needs]
        if self._writer and self._writer.backend.instructable:
            return first[:1]
        if self._outline.is_talk:
            return self._subjects_of_talk(written, quotes) if len(self.passages) > 1 else []
        lead = self._outline.sentences[self._salience.opening]
        in_its_words = [each for each in (*written, *quotes) if each.anchor == self._salience.opening]
        said = frozenset().union(*(each.terms for each in first if each.preference == FIRST_CHOICE))
        # The first sentence of a feature only draws the reader in, and the writer then makes no use of its words.
        is_lead = self._salience.opening == 0 or len(self.passages) > 1
        is_telling = states_subject(lead.text) or (is_lead and len(lead.terms & said) >= _TELLING * len(lead.terms))
        return [*in_its_words, *first[:1]] if is_telling else [*first[:1], *in_its_words]

    def _from(self, passages: Sequence[range], instruction: str | None) -> list[Draft]:
        assert self._writer
        requests = [Request(self._text(each), instruction=instruction) for each in passages]
        results = self._writer.write(requests, nbest=min(_CANDIDATES, self._writer.options.beam))
        written: list[Draft] = []
        for passage, pieces in zip(passages, results, strict=True):
            for piece in pieces:
                if piece.error:
                    raise Unwritten(piece.error)
                written += drafts.written(self._salience, passage, piece.summaries)
        if len(passages) == len(results[0]) == 1:  # its writer saw the whole, so its order stands
            for draft in written:
                draft.order = (-1, draft.order[1])
        return written

    def _text(self, passage: range) -> str:
        if self._outline.is_talk and len(self.passages) > 1:
            return self._outline.passage(self._salience.most_telling(passage, _READ_OF_TALK))
        return self._outline.passage(passage)

    def _subjects_of_talk(self, written: Sequence[Draft], quotes: Sequence[Draft]) -> list[Draft]:
        announced = [each for each in quotes if each.anchor == self._salience.opening and announces_subject(each.text)]
        told = [each for each in written if tells_subject(each.text) and not each.needs]
        return [*announced, *sorted(told, key=lambda each: -self._salience.weight(each.terms))[:_CANDIDATES]]

    def _write_again(self, failed: Draft) -> Iterable[Draft]:
        """A chat model corrects its sentence, once. Another writer's other candidates are drafts already."""
        if (
            self._writer
            and self._writer.backend.instructable
            and failed.preference == FIRST_CHOICE
            and not failed.is_flawed
        ):
            evidence = sorted(self._verdicts[failed].evidence, key=lambda each: each.start)
            around = [at for at, each in enumerate(self._outline.sentences) if _touches(each.start, each.end, evidence)]
            if not around:
                return []
            summaries = merging.rewritten(self._writer, failed.text, self._outline.passage(around))
            again = list(drafts.composed(self._salience, summaries[0]))[:1]
            for draft in again:
                draft.preference = drafts.LATER_CHOICE
            return again
        return []

    def _check(self, draft: Draft) -> Verdict:
        """A small model's sentence that fails is tried with the other speakers, and may come back as one of theirs."""
        document = self._outline.document
        sentences = self._outline.sentences
        if draft.is_quote:
            quoted = sentences[draft.anchor]
            spans = filter(None, [(quoted.start, quoted.end), quoted.lead_in])
            return Verdict(draft.text, 1.0, "quoted", tuple(Evidence.of(document, *span) for span in spans))
        near = (sentences[draft.passage[0]].start, sentences[draft.passage[-1]].end)
        (own,) = self._checker.check_sentences(document, [draft.text], [near])
        if own.verdict != "unsupported" or (self._writer and self._writer.backend.instructable):
            return own
        others = with_other_subjects(draft.text, self._outline.speakers)
        verdicts = [own, *self._checker.check_sentences(document, others, [near] * len(others))]
        return max(verdicts, key=lambda each: each.support or 0)


def _touches(start: int, end: int, evidence: Sequence[Evidence]) -> bool:
    """With a little on either side."""
    return any(start < each.end + 100 and end > each.start - 100 for each in evidence)
