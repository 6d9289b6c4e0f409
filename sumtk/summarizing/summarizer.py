"""Loading a model, settling its options, and taking texts through it batch by batch."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, overload

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.core.options import fields
from sumtk.core.registry import import_user_dir
from sumtk.data.arrays import Arrays
from sumtk.data.example import Example
from sumtk.data.plan import cut_batches
from sumtk.documents.lines import MAX_DOCUMENT, MAX_TEXT
from sumtk.engines.engine import Engine
from sumtk.models.header import is_export
from sumtk.summarizing.chunks import Chunking, Numbered
from sumtk.summarizing.one_batch import BatchSummarizer, Input
from sumtk.summarizing.options import GenerateOptions, over_defaults
from sumtk.summarizing.progress_file import ProgressFile
from sumtk.summarizing.results import BLANK, Summarized, Summary
from sumtk.summarizing.shortfalls import Losses
from sumtk.text.pipeline import Pipeline
from sumtk.text.source import Source

_BATCHES_PER_WINDOW = 16  # inputs are sorted by length within a window, so memory does not grow with their number
_MOST_CHARACTERS_IN_A_WINDOW = 4_000_000  # nor with their length
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


def _windows(inputs: Iterator[Numbered], size: int) -> Iterator[list[Numbered]]:
    window = []
    characters = 0
    for each in inputs:
        window.append(each)
        characters += len(each.source.text)
        if len(window) == size or characters >= _MOST_CHARACTERS_IN_A_WINDOW:
            yield window
            window = []
            characters = 0
    if window:
        yield window


class Summarizer:
    """`load`, `from_pretrained` and `summarize` are public. Nothing else here is."""

    def __init__(self, engine: Engine, pipeline: Pipeline, defaults: Mapping[str, Any]) -> None:
        self.engine = engine
        self.pipeline = pipeline
        self.vocabulary = engine.batcher.vocabulary
        self.reads_tags = engine.reads_tags
        self._defaults = defaults
        self._segmenter = self.vocabulary.segmenter
        self.writes_pieces = self._segmenter.spells_numbers
        self._one_batch = BatchSummarizer(engine, pipeline)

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
        if _HUB_NAME.fullmatch(Path(path).as_posix()) and not Path(path).parent.exists():
            raise SumtkError(
                f"{path} is not a model: there is no such folder. If it is a name on the Hugging Face hub, "
                f"give --pretrained {path}, or in Python call Summarizer.from_pretrained."
            )
        if any(map(is_export, (path, *more))):
            from sumtk.summarizing.load_export import load_export

            return cls(*load_export([path, *more], device, precision, lm))

        from sumtk.summarizing.loading import load_stored

        if user_dir:
            import_user_dir(user_dir)
        return cls(*load_stored([path, *more], device, precision or "float32", lm))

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

        `prompt` has `{text}` where each text goes.
        """
        from sumtk.summarizing.loading import load_pretrained

        return cls(*load_pretrained(str(name), prompt, revision, device, precision or "float32", lm))

    @overload
    def summarize(self, texts: str, **options: Any) -> str: ...

    @overload
    def summarize(self, texts: Iterable[str], **options: Any) -> list[str]: ...

    def summarize(self, texts: str | Iterable[str], **options: Any) -> str | list[str]:
        """A summary for a string, or a list for a list. `options` are generate's flags, as in `beam=12`."""
        if isinstance(texts, str):
            return self.summarize([texts], **options)[0]
        if unknown := options.keys() - (fields(GenerateOptions).keys() - {"nbest"}):
            raise TypeError(f"summarize() has no option {min(unknown)!r}")
        chosen = self.options(options)
        longest = MAX_DOCUMENT if chosen.long else MAX_TEXT
        losses = Losses()
        summaries = []
        for result in self.results((self._encode(text, longest) for text in texts), chosen):
            losses.add(result)
            summaries.append(result.summaries[0].text)
        losses.report(chosen, self.writes_pieces)
        return summaries

    def _encode(self, text: str, longest: int) -> Source:
        if not isinstance(text, str):
            raise TypeError(f"summarize() takes strings, not {type(text).__name__}")
        if len(text) > longest:
            raise SumtkError(f"A text is over the limit of {longest:,} characters. Shorten it.")
        return self.pipeline.encode(text)

    def options(self, given: Mapping[str, Any], over: GenerateOptions | None = None) -> GenerateOptions:
        """`given` over the model's defaults, or over the options `over`."""
        options = over_defaults(given, asdict(over) if over else self._defaults)
        if options.lm_weight and "lm_weight" not in self._defaults:
            raise SumtkError("--lm-weight has no effect without --lm. Name a model that sumtk train --arch lm wrote.")
        if options.shortlist and not self.engine.generates:
            raise SumtkError("--shortlist has no effect on a model that only points, and has no output vocabulary.")
        if options.allow_new_numbers and not self._segmenter.spells_numbers:
            raise SumtkError("--allow-new-numbers has no effect on this model. It is for t5 and bart.")
        if (longest := self._segmenter.longest_target) and options.max_len > longest:
            raise SumtkError(f"The model can write at most {longest} tokens. Give a --max-len of that or less.")
        return replace(options, max_source_len=self._segmenter.source_limit(options.max_source_len))

    def results(
        self,
        sources: Iterable[Source],
        options: GenerateOptions,
        traces: bool = False,
        advance: Callable[[int], None] = lambda count: None,
        numbers: Iterable[int] | None = None,
        kept: ProgressFile | None = None,
    ) -> Iterator[Summarized]:
        """One result for each source, in order, reading only a window ahead.

        `advance` hears of inputs as they are done, which can be long before their turn comes. A source's draws in
        sampling follow from its entry in `numbers`, by default 0, 1, 2... Finished batches come from and go to `kept`.
        """
        inputs = map(Numbered, itertools.count() if numbers is None else numbers, sources)
        size = 1 if options.batch_size == 1 else options.batch_size * _BATCHES_PER_WINDOW
        summarize = partial(self._in_batches, traces=traces, kept=kept)
        chunking = Chunking(self.pipeline, options, partial(self._readable, options=options), summarize)
        for window in _windows(inputs, size):
            if options.long:
                yield from chunking.results(window, advance)
            else:
                yield from summarize(window, options, lambda places: advance(len(places)))

    def _in_batches(
        self,
        sources: Sequence[Numbered],
        options: GenerateOptions,
        done: Callable[[Sequence[int]], None],
        traces: bool,
        kept: ProgressFile | None,
    ) -> list[Summarized]:
        """`done` is told the places of the sources as they are finished."""
        inputs = [self._cut(number, source, options) for number, source in sources]
        found: dict[int, list[Summary]] = {}
        for places in self._batches(inputs, options):
            batch = [inputs[at] for at in places]
            summarize = partial(self._one_batch.summarize, batch, options, traces)
            summaries = kept.summaries([each.identity() for each in batch], summarize) if kept else summarize()
            found.update(zip(places, summaries, strict=True))
            done(places)
        done([at for at in range(len(inputs)) if at not in found])  # the blank ones
        return [
            Summarized(each.source, each.truncated, found.get(at, [BLANK]), self._segmenter.unspellable(each.example))
            for at, each in enumerate(inputs)
        ]

    def _readable(self, source: Source, options: GenerateOptions) -> int:
        """How many of the source's first tokens the model reads whole."""
        read = self._cut(0, source, options).example.source
        return len(read) if read == source.tokens[: len(read)] else len(read) - 1

    def _cut(self, number: int, source: Source, options: GenerateOptions) -> Input:
        whole = Example(source.tokens, source.sentences, tags=source.tags)
        example = self._segmenter.cut(whole, options.max_source_len, 0)
        return Input(number, source.cut(len(example.source)), example, truncated=example.source != whole.source)

    def _batches(self, window: Sequence[Input], options: GenerateOptions) -> list[list[int]]:
        """The places of the inputs that are not blank, with those of like length together."""
        filled = [at for at, each in enumerate(window) if each.example.source]
        lengths = np.array([self._segmenter.source_length(window[at].example) for at in filled], np.int64)
        order = np.argsort(lengths, kind="stable")
        batches = cut_batches(order, lengths, np.zeros_like(lengths), *options.batch_limits())
        return [[filled[at] for at in batch] for batch in batches]

    def arrays(self, sources: Sequence[Source]) -> Arrays:
        return self.engine.batcher([Example(each.tokens, each.sentences, tags=each.tags) for each in sources])
