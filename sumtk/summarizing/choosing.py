"""Choosing among a search's candidates by what the input supports.

The model's own order stands among those that pass. If none does, the record says what is wrong with the one given.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from sumtk.documents.document import Document
from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.source import Source, as_document
from sumtk.scoring.checking.verdicts import weakest
from sumtk.summarizing.backend import Backend, Passage, Request
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summarized, Summary

Done = Callable[[Sequence[int]], None]
Summarize = Callable[[Sequence[Passage], GenerateOptions, Done], list[Summarized]]


@dataclass(frozen=True)
class Choosing:
    backend: Backend
    options: GenerateOptions
    checker: Checker

    @property
    def _minds_names(self) -> bool:
        return "allow_new_names" in self.backend.accepted and not self.options.allow_new_names

    @property
    def _is_on(self) -> bool:
        return self._minds_names or self.options.check

    def widened(self, options: GenerateOptions) -> GenerateOptions:
        """To get the whole beam, which the search has anyway."""
        has_beam = "beam" in {*self.backend.accepted, *self.backend.defaults} and not options.sampling
        return replace(options, nbest=options.beam, long=None) if self._is_on and has_beam else options

    def for_pieces(self, summarize: Summarize) -> Summarize:
        """`summarize`, with each passage's candidates judged by that passage."""

        def choosing(passages: Sequence[Passage], options: GenerateOptions, done: Done) -> list[Summarized]:
            results = summarize(passages, self.widened(options), done)
            return [self.chosen(result, Request(result.text)) for result in results]

        return choosing

    def chosen(self, result: Summarized, request: Request) -> Summarized:
        """With the `nbest` best of its candidates, as judged by the whole input."""
        if not self._is_on:
            return result
        text = request.text if isinstance(request.text, str) else "\n\n".join(request.text)
        passed: list[Summary] = []
        failed: list[Summary] = []
        document = request.document or as_document(text)
        for summary in self._judged(result.summaries, document, Source(document)):
            (failed if summary.new_names or summary.is_unsupported else passed).append(summary)
            if len(passed) == self.options.nbest:
                break
        failed.sort(key=lambda summary: (bool(summary.new_names), -(weakest(summary.sentences or ()) or 0)))
        return replace(result, summaries=[*passed, *failed][: self.options.nbest])

    def test_for(self, document: Document) -> Callable[[str], bool]:
        """Whether one sentence would pass."""
        source = Source(document)

        def passes(sentence: str) -> bool:
            judged = next(self._judged([Summary(sentence)], document, source))
            return not (judged.new_names or judged.is_unsupported)

        return passes

    def _judged(self, summaries: Sequence[Summary], document: Document, source: Source) -> Iterator[Summary]:
        """One by one, since the first mostly passes."""
        for summary in summaries:
            if self._minds_names:
                summary = replace(summary, new_names=_new_names(summary.text, source))
            if self.options.check:
                summary = replace(summary, sentences=tuple(self.checker.check(document, [summary.text])[0]))
            yield summary


def _new_names(text: str, source: Source) -> tuple[str, ...]:
    spans = source.names.lacking(text)
    if spans:  # only then is it worth finding out whether this is a translation
        spans = source.missing_names(text, source.language_of(text))
    return tuple(dict.fromkeys(text[start:end] for start, end in spans))
