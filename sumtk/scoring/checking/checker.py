"""The checker: find each sentence's evidence, and then judge the sentence by it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from sumtk.core.errors import SumtkError
from sumtk.documents.document import Document
from sumtk.scoring.checking import weighing
from sumtk.scoring.checking.evidence import Found
from sumtk.scoring.checking.judges import Judge, Published
from sumtk.scoring.checking.language import ENGLISH
from sumtk.scoring.checking.numbers import Span
from sumtk.scoring.checking.sentences import parts_of, sentences_in
from sumtk.scoring.checking.source import Source
from sumtk.scoring.checking.verdicts import Evidence, Verdict
from sumtk.scoring.checking.weighing import Signs
from sumtk.scoring.checking.words import content_keys

Progress = Callable[[int, int], None]  # the sentences done, and their number. It may raise, to cancel
_LONGEST_CLAIM = 500  # characters. With its evidence, that fits what the models read
_SURROGATE = re.compile("[\ud800-\udfff]")  # which tokenizers refuse


class Checker:
    """sumtk's own has two judges, and reads English. A named one is one classifier, and is given any language."""

    def __init__(self, judges: Sequence[Judge], threshold: float = weighing.THRESHOLD) -> None:
        self.judges = judges
        self.threshold = threshold
        self._is_own = len(judges) > 1
        self._sources: WeakKeyDictionary[Document, Source] = WeakKeyDictionary()

    @classmethod
    def open(cls, name: str | None = None, device: str = "auto", threshold: float = weighing.THRESHOLD) -> "Checker":
        """The models load on first use. sumtk's own take a GPU only if `device` names one, since that needs torch."""
        if not re.fullmatch("auto|cpu|cuda(:[0-9]{1,9})?", device):
            raise SumtkError(f"--device takes auto, cpu, cuda or cuda:N, not {device!r}.")
        if name is not None:
            return cls([Judge(Published(name), device, is_int8=False)], threshold)
        is_int8 = device in ("auto", "cpu")
        return cls([Judge(model, device, is_int8) for model in (weighing.CLASSIFIER, weighing.ANSWERER)], threshold)

    def load(self) -> None:
        """Load the models now, and not at the first sentence that needs them."""
        for judge in self.judges:
            judge.load()

    def reads(self, language: str) -> bool:
        return language == ENGLISH or not self._is_own

    def describe(self) -> dict[str, str]:
        """For a score's signature. sumtk's own checker is fixed by sumtk's version."""
        judge = self.judges[0]
        if self._is_own:
            return {"checker": "sumtk", "precision": "int8" if judge.is_int8 else "float32"}
        return {"checker": judge.model.name, "revision": judge.revision}

    def check(
        self, document: Document, summaries: Sequence[str], progress: Progress = lambda done, total: None
    ) -> list[list[Verdict]]:
        """The sentences of each summary, without their Markdown and citations. A blank one has none."""
        source = self._source(document)
        languages = [source.language_of(summary) for summary in summaries]
        sentences = list(map(sentences_in, summaries, languages))
        total = sum(map(len, sentences))
        done = 0
        results: list[list[Verdict]] = []
        for own, language in zip(sentences, languages, strict=True):
            results.append([])
            for text, is_label in own:
                progress(done, total)
                verdict = Verdict(text, None, "unchecked") if is_label else self._verdict(source, text, language, None)
                results[-1].append(verdict)
                done += 1
        progress(done, total)
        return results

    def check_sentences(
        self,
        document: Document,
        sentences: Sequence[str],
        near: Sequence[Span | None] | None = None,
        progress: Progress = lambda done, total: None,
    ) -> list[Verdict]:
        """One verdict for each. `near` may give the part of the document that each was written from."""
        source = self._source(document)
        language = source.language_of(" ".join(sentences))
        verdicts: list[Verdict] = []
        for sentence, hint in zip(sentences, near or [None] * len(sentences), strict=True):
            progress(len(verdicts), len(sentences))
            verdicts.append(self._verdict(source, sentence, language, hint))
        progress(len(verdicts), len(sentences))
        return verdicts

    def signs(self, source: Source, claim: str, premise: str) -> Signs:
        """What sumtk's own checker weighs."""
        keys = content_keys(claim)
        known = set(content_keys(premise))
        classifier, answerer = (judge.odds(premise, claim) for judge in self.judges)
        return Signs(
            classifier,
            answerer,
            new_words=sum(key not in known for key in keys) / max(len(keys), 1),
            new_name=bool(source.missing_names(claim, ENGLISH, self.judges[0].is_name)),
        )

    def _source(self, document: Document) -> Source:
        """Kept for as long as the caller keeps the document, which is why it gets a copy."""
        if (source := self._sources.get(document)) is None:
            source = self._sources[document] = Source(replace(document))
        return source

    def _verdict(self, source: Source, sentence: str, language: str, near: Span | None) -> Verdict:
        text = _SURROGATE.sub("\ufffd", sentence)
        if not any(map(str.isalnum, text)):
            return Verdict(sentence, None, "unchecked")
        language = source.language_of(text, language)
        is_readable = self.reads(language) and self.reads(source.language)
        if is_readable and (copy := source.index.copied(text, near)):
            return Verdict(sentence, 1.0, "supported", (Evidence.of(source.document, *copy),))

        claims = parts_of(text, _LONGEST_CLAIM)
        found = [source.index.find(claim, near) for claim in claims]
        spans = dict.fromkeys(span for each in found for span in each.spans)
        evidence = tuple(Evidence.of(source.document, *span) for span in spans)
        numbers = source.missing_numbers(text, language)
        if not found[0].premise:  # the source is blank
            names = source.missing_names(text, language)
            return Verdict(sentence, 0.0, "unsupported", (), _named(text, [*names, *numbers]))
        if not is_readable:
            missing = _named(text, [*source.missing_names(text, language), *numbers])
            if numbers:
                return Verdict(sentence, 0.0, "unsupported", evidence, missing)
            return Verdict(sentence, None, "unchecked", evidence, missing)

        odds = min(self._odds(source, claim, each) for claim, each in zip(claims, found, strict=True))
        support = round(weighing.probability(odds) * (weighing.WITH_NEW_NUMBER if numbers else 1), 4)
        names = source.missing_names(text, language, self.judges[0].is_name if self._is_own else lambda word: False)
        missing = _named(text, [*names, *numbers])
        return Verdict(
            sentence, support, "supported" if support >= self.threshold else "unsupported", evidence, missing
        )

    def _odds(self, source: Source, claim: str, found: Found) -> float:
        premise = _SURROGATE.sub("\ufffd", found.premise)
        if not self._is_own:
            return self.judges[0].odds(premise, claim)
        odds = weighing.odds_of(self.signs(source, claim, premise))
        for rival in source.index.speakers.rivals(claim, found.speakers) if odds > 0 else ():
            lead = weighing.odds_of(self.signs(source, _SURROGATE.sub("\ufffd", rival), premise)) - odds
            if lead > weighing.RIVAL_LEAD:
                return -lead
        return odds


def _named(text: str, spans: list[Span]) -> tuple[str, ...]:
    """Each once and in order, without a number that is part of a name."""
    outer = [span for span in spans if not any(other != span and other[0] <= span[0] < other[1] for other in spans)]
    return tuple(dict.fromkeys(text[start:end] for start, end in sorted(outer)))
