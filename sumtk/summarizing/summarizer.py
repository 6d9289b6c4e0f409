"""Settling a backend's options, and taking texts through it batch by batch."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, overload

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.core.options import fields, flag
from sumtk.data.plan import cut_batches
from sumtk.documents.document import Document
from sumtk.documents.lines import MAX_DOCUMENT, MAX_TEXT
from sumtk.scoring.checking.checker import Checker
from sumtk.summarizing.backend import Backend, Passage, Request
from sumtk.summarizing.briefs.brief import Brief
from sumtk.summarizing.briefs.writing import Writer
from sumtk.summarizing.choice import ModelChoice
from sumtk.summarizing.choosing import Choosing
from sumtk.summarizing.chunks import Chunking
from sumtk.summarizing.options import GenerateOptions, over_defaults
from sumtk.summarizing.progress_file import ProgressFile
from sumtk.summarizing.results import Summarized, Summary
from sumtk.summarizing.shortfalls import Shortfalls

Record = dict[str, Any]
_WORDS_IN_A_USUAL_REPLY = 150  # a chat model needs more room for more
_BATCHES_PER_WINDOW = 16  # inputs are sorted by length within a window, so memory does not grow with their number
_MOST_CHARACTERS_IN_A_WINDOW = 4_000_000  # nor with their length


class Summarizer:
    """The class methods, `summarize`, `records` and `brief` are public. Nothing else here is."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.checker = Checker.open()  # its models load when it is first used

    @classmethod
    def default(cls, *, device: str | None = None) -> "Summarizer":
        """What `sumtk summarize` uses: the endpoint in the user's config file, or else the default models."""
        from sumtk.summarizing.config_file import usual_choice

        return cls(usual_choice({"device": device}).open())

    @classmethod
    def load(
        cls,
        path: str | Path,
        *more: str | Path,
        device: str = "auto",
        user_dir: str | Path | None = None,
        precision: str | None = None,
        lm: str | Path | None = None,
    ) -> "Summarizer":
        """Load a model's folder, the best model of a run's folder, or an ONNX export. Several make an ensemble.

        `precision` is float32 unless given. `lm` is the folder of a language model, for the option `lm_weight`.
        """
        chosen = ModelChoice.of(models=(path, *more), device=device, user_dir=user_dir, precision=precision, lm=lm)
        return cls(chosen.open())

    @classmethod
    def from_pretrained(
        cls,
        name: str | Path,
        prompt: str | None = None,
        *,
        revision: str | None = None,
        device: str = "auto",
        precision: str | None = None,
        lm: str | Path | None = None,
    ) -> "Summarizer":
        """A T5 or BART model as published, by its name on the Hugging Face hub or its folder.

        `prompt` has `{text}` where each text goes. On a CPU it runs in int8, unless `precision` is "float32".
        """
        chosen = ModelChoice.of(
            pretrained=name, prompt=prompt, revision=revision, device=device, precision=precision, lm=lm
        )
        return cls(chosen.open())

    @classmethod
    def from_endpoint(
        cls,
        url: str,
        model: str,
        prompt: str | None = None,
        *,
        window: int | None = None,
        concurrency: int | None = None,
        timeout: float | None = None,
    ) -> "Summarizer":
        """A model on an OpenAI-compatible chat server. Its key, if it needs one, is in the variable SUMTK_API_KEY."""
        chosen = ModelChoice.of(
            endpoint=url, model=model, prompt=prompt, window=window, concurrency=concurrency, timeout=timeout
        )
        return cls(chosen.open())

    @classmethod
    def baseline(cls, name: str, *, sentences: int | None = None, language: str = "en") -> "Summarizer":
        """Whole sentences of the text, by "lead" or "lexrank". A call may ask for other `sentences`."""
        backend = ModelChoice.of(baseline=name, language=language).open()
        backend.defaults = {**backend.defaults, "sentences": sentences}
        return cls(backend)

    @overload
    def summarize(self, texts: str, **options: Any) -> str: ...

    @overload
    def summarize(self, texts: Iterable[str], **options: Any) -> list[str]: ...

    def summarize(self, texts: str | Iterable[str], **options: Any) -> str | list[str]:
        """A summary for a string, or a list for a list. `options` are generate's flags, as in `beam=12`."""
        if isinstance(texts, str):
            return self.summarize([texts], **options)[0]
        if "nbest" in options:
            raise TypeError("summarize() has no option 'nbest'. records() has.")
        summaries = []
        for number, result in enumerate(self._call("summarize", texts, options), 1):
            if result.error:
                raise SumtkError(f"Text {number}: {result.error}")
            summaries.append(result.summaries[0].text)
        return summaries

    @overload
    def records(self, texts: str, **options: Any) -> Record: ...

    @overload
    def records(self, texts: Iterable[str], **options: Any) -> list[Record]: ...

    def records(self, texts: str | Iterable[str], **options: Any) -> Record | list[Record]:
        """As `summarize`, with the whole record that `generate --format jsonl` writes for each text."""
        if isinstance(texts, str):
            return self.records([texts], **options)[0]
        return [result.record() for result in self._call("records", texts, options)]

    def brief(
        self,
        source: str | Path | Document | Sequence[Any],
        words: int | None = None,
        focus: str | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Brief:
        """A brief whose every sentence is checked and cites its place, as `sumtk summarize` writes it.

        A string is a text, and a `Path` a document or a folder. Several documents give one digest.
        `progress` is told how much is done, and of what total. It may raise, to cancel.
        """
        # Like the others that are imported late, these would only slow the launch of `generate`.
        from sumtk.documents.named import documents_of
        from sumtk.summarizing.briefs.digest import brief_of, require_valid
        from sumtk.summarizing.default import DefaultModels

        require_valid(words, focus)

        def writer_for(language: str, most_words: int) -> Writer | None:
            if isinstance(self.backend, DefaultModels) and language != self.backend.language:
                return None
            is_long_reply = self.backend.instructable and most_words > _WORDS_IN_A_USUAL_REPLY
            options = self.options({"max_words": 2 * most_words} if is_long_reply else {})
            return Writer(self.backend, options, partial(self._in_batches, traces=False, kept=None))

        return brief_of(documents_of(source), writer_for, self.checker, words, focus, progress)

    def _call(self, method: str, texts: Iterable[str], given: Mapping[str, Any]) -> Iterator[Summarized]:
        if unknown := given.keys() - fields(GenerateOptions).keys():
            raise TypeError(f"{method}() has no option {min(unknown)!r}")
        if isinstance(texts, bytes | Path):
            raise TypeError(f"{method}() takes strings, not a file. sumtk extract gives a document's text.")
        options = self.options(given)
        longest = MAX_DOCUMENT if options.reads_whole else MAX_TEXT

        def checked(text: str) -> str:
            if not isinstance(text, str):
                raise TypeError(f"{method}() takes strings, not {type(text).__name__}")
            if len(text) > longest:
                raise SumtkError(f"A text is over the limit of {longest:,} characters. Shorten it.")
            return text

        return self.run(map(checked, texts), options)

    def options(self, given: Mapping[str, Any], over: GenerateOptions | None = None) -> GenerateOptions:
        """`given` over the backend's defaults, or over the options `over`."""
        if unused := [name for name in given if name not in self.backend.accepted]:
            raise SumtkError(f"{flag(unused[0])} has no effect with {self.backend.name}. Leave it out.")
        return self.backend.settle(over_defaults(given, asdict(over) if over else self.backend.defaults))

    def run(self, texts: Iterable[str | Request], options: GenerateOptions, **how: Any) -> Iterator[Summarized]:
        """The `results` of a user's job. At their end, the log tells what was cut or could not be read."""
        shortfalls = Shortfalls()
        for result in self.results(texts, options, **how):
            shortfalls.add(result)
            yield result
        shortfalls.report(options, self.backend.writes_pieces)

    def results(
        self,
        texts: Iterable[str | Request],
        options: GenerateOptions,
        traces: bool = False,
        advance: Callable[[int], None] = lambda count: None,
        numbers: Iterable[int] | None = None,
        kept: ProgressFile | None = None,
    ) -> Iterator[Summarized]:
        """One result for each text, in order, reading only a window ahead.

        `advance` hears of inputs as they are done, which can be long before their turn comes. A text's draws in
        sampling follow from its entry in `numbers`, by default 0, 1, 2... Finished batches come from and go to `kept`.
        """
        requests = (Request(text) if isinstance(text, str) else text for text in texts)
        numbered = zip(requests, itertools.count() if numbers is None else numbers, strict=False)
        read = ((each, self.backend.read(each._replace(number=number), options)) for each, number in numbered)
        summarize = partial(self._in_batches, traces=traces, kept=kept)
        choosing = Choosing(self.backend, options, self.checker)
        for_pieces = choosing.for_pieces(summarize)
        advance_on_writing = (lambda count: None) if options.check else advance  # checking is then most of the work
        for window in _windows(read, 1 if options.batch_size == 1 else options.batch_size * _BATCHES_PER_WINDOW):
            asked, passages = zip(*window, strict=True)
            if options.long == "chunks":
                results = Chunking(self.backend, options, for_pieces).results(passages, advance_on_writing)
            else:
                long = {at for at, each in enumerate(passages) if options.long == "whole" and each.needs_pieces}
                short = [each for at, each in enumerate(passages) if at not in long]
                results = summarize(short, choosing.widened(options), lambda places: advance_on_writing(len(places)))
                for at in sorted(long):
                    from sumtk.summarizing.briefs.condensing import condensed

                    writer = Writer(self.backend, options, for_pieces, number=passages[at].number)
                    results.insert(at, condensed(writer, asked[at], passages[at], choosing))
                    advance_on_writing(1)
            for request, result in zip(asked, results, strict=True):
                chosen = replace(choosing.chosen(result, request), name=request.name)
                if options.check:
                    advance(1)
                yield chosen

    def _in_batches(
        self,
        passages: Sequence[Passage],
        options: GenerateOptions,
        done: Callable[[Sequence[int]], None],
        traces: bool,
        kept: ProgressFile | None,
    ) -> list[Summarized]:
        """Passages of like length share a batch. `done` is told their places as they are finished."""
        found = {at: [each.answer] for at, each in enumerate(passages) if each.answer}
        done(list(found))
        lengths = np.array([each.length for each in passages], np.int64)
        order = np.array([at for at in np.argsort(lengths, kind="stable") if at not in found], np.int64)
        for indices in cut_batches(order, lengths, np.zeros_like(lengths), *options.batch_limits()):
            places = indices.tolist()
            summaries = self._write([passages[at] for at in places], options, traces, kept)
            found.update(zip(places, summaries, strict=True))
            done(places)
        return [
            Summarized(each.text, each.source, each.truncated, found[at], each.unspellable)
            for at, each in enumerate(passages)
        ]

    def _write(
        self, batch: Sequence[Passage], options: GenerateOptions, traces: bool, kept: ProgressFile | None
    ) -> list[list[Summary]]:
        if kept is None:
            return self.backend.write(batch, options, traces)
        lengths = (options.max_len, options.max_words, options.max_chars)  # they differ between a long text's rounds
        inputs = [(each.text, each.number if options.sampling else 0, lengths) for each in batch]
        return kept.summaries(inputs, lambda places: self.backend.write([batch[at] for at in places], options, traces))


def _windows(inputs: Iterable[tuple[Request, Passage]], size: int) -> Iterator[list[tuple[Request, Passage]]]:
    window = []
    characters = 0
    for request, passage in inputs:
        window.append((request, passage))
        characters += len(passage.text)
        if len(window) == size or characters >= _MOST_CHARACTERS_IN_A_WINDOW:
            yield window
            window = []
            characters = 0
    if window:
        yield window
