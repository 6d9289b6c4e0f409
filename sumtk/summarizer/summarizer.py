"""A model or an ensemble with its text pipeline."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, overload

import numpy as np
import torch

from sumtk.checkpoint import Checkpoint
from sumtk.data.batch import Batch, pad
from sumtk.data.example import Example
from sumtk.data.plan import cut_batches
from sumtk.errors import SumtkError
from sumtk.finishing.writer import Writer
from sumtk.options import build, fields
from sumtk.reading.lines import MAX_TEXT
from sumtk.registry import import_user_dir
from sumtk.runtime.devices import choose_device
from sumtk.runtime.packing import freeze
from sumtk.search.constraints import Barred
from sumtk.search.decoder import Hypothesis, StepScorer
from sumtk.search.run import search
from sumtk.summarizer.options import GenerateOptions
from sumtk.summarizer.results import Summarized, Summary, Trace
from sumtk.summarizer.tracing import trace
from sumtk.text.source import Source

log = logging.getLogger("sumtk")
_BATCHES_PER_WINDOW = 16  # inputs are sorted by length within a window, so memory does not grow with their number


class Summarizer:
    """`Summarizer.load(path).summarize(texts)`. Nothing else here is public."""

    def __init__(self, checkpoints: Sequence[Checkpoint], device: torch.device) -> None:
        first = checkpoints[0]
        self.checkpoints, self.device, self.vocabulary = checkpoints, device, first.model.vocabulary
        self.pipeline = next((each.pipeline for each in checkpoints if each.pipeline.tags), first.pipeline)
        self._writer = Writer(self.pipeline, self.vocabulary.ids)
        self.models = [each.model.to(device) for each in checkpoints]
        self.reads_tags = any(model.reads_tags for model in self.models)
        self._batcher = max(self.models, key=lambda model: len(model.vocabulary.tags)).batcher()
        for model in self.models:
            freeze(model)

    @classmethod
    def load(
        cls, path: str | Path, *more: str | Path, device: str = "auto", user_dir: str | Path | None = None
    ) -> "Summarizer":
        """Load a model's folder, or the best model of a run's folder. Several make an ensemble."""
        if user_dir:
            import_user_dir(user_dir)
        chosen, checkpoints = choose_device(device), [Checkpoint.load(Path(each)) for each in (path, *more)]
        first = checkpoints[0]
        for name, other in zip(more, checkpoints[1:], strict=True):
            if other.model.vocabulary.hash != first.model.vocabulary.hash or other.pipeline != first.pipeline:
                raise SumtkError(
                    f"{name} has another vocabulary or text pipeline than {path}. "
                    "Train an ensemble's members on one corpus, with one --vocab-size."
                )
        return cls(checkpoints, chosen)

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
        results = list(self.results(map(self._encode, texts), self.options(options)))
        if truncated := sum(result.truncated for result in results):
            log.warning("%d of %d texts are longer than the model reads, and were cut.", truncated, len(results))
        return [result.summaries[0].text for result in results]

    def _encode(self, text: str) -> Source:
        if not isinstance(text, str):
            raise TypeError(f"summarize() takes strings, not {type(text).__name__}")
        if len(text) > MAX_TEXT:
            raise SumtkError(f"A text is over the limit of {MAX_TEXT:,} characters. Shorten it.")
        return self.pipeline.encode(text)

    def options(self, given: Mapping[str, Any]) -> GenerateOptions:
        """`given` over the first model's own defaults, which give way where they would contradict it."""
        first = self.checkpoints[0]
        values = {**first.search, "max_source_len": first.max_source_len}
        checked = {name: fields(GenerateOptions)[name].check(value) for name, value in given.items()}
        values["min_len"] = min(values["min_len"], checked.get("max_len", values["min_len"]))
        values["max_len"] = max(values["max_len"], checked.get("min_len", 0))
        if (
            checked.get("nbest", 1) > values.get("beam", GenerateOptions.beam)
            and not {"beam", "sampling"} & given.keys()
        ):
            values["beam"] = checked["nbest"]
            log.warning("The beam is widened to %d for --nbest, which may change the first result.", values["beam"])
        if checked.get("shortlist") and not any(model.head.generates for model in self.models):
            raise SumtkError(f"--shortlist has no effect on {first.arch}, which has no output vocabulary.")
        return build(GenerateOptions, values | checked, given)

    def results(
        self, sources: Iterable[Source], options: GenerateOptions, traces: bool = False
    ) -> Iterator[Summarized]:
        """One result for each source, in order, reading only a window ahead."""
        size = 1 if options.batch_size == 1 else options.batch_size * _BATCHES_PER_WINDOW
        cut = ((each.cut(options.max_source_len), len(each.tokens) > options.max_source_len) for each in sources)
        for start in itertools.count(0, size):
            window = list(itertools.islice(cut, size))
            if not window:
                return
            lengths = np.array([len(source.tokens) for source, _ in window])
            order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
            found: dict[int, list[Summary]] = {}
            for indices in cut_batches(order, lengths, 0 * lengths, options.batch_size, options.max_tokens):
                summaries = self._summarize(
                    [window[at][0] for at in indices], (start + indices).tolist(), options, traces
                )
                found.update(zip(indices.tolist(), summaries, strict=True))
            for at, (source, truncated) in enumerate(window):
                yield Summarized(source, truncated, found.get(at, [Summary("", None, None, False, [])]))

    @cached_property
    def _number_ids(self) -> dict[str, int]:
        join = self.vocabulary.segmenter.join
        words = ((word, at) for unit, at in self.vocabulary.ids.items() if "#" in unit for word in join([unit], [])[0])
        return {word: at for word, at in words if self._writer.is_number(word)}

    def _bar_numbers(self, sources: Sequence[Source]) -> list[StepScorer]:
        """A masked number may be written only if the source has digits to put in it."""
        barred = [
            [] if allowed is None else [at for word, at in self._number_ids.items() if word not in allowed]
            for allowed in map(self._writer.allowed_numbers, sources)
        ]
        return [Barred(pad(barred).to(self.device))] if any(barred) else []

    def batch(self, sources: Sequence[Source]) -> Batch:
        return self._batcher([Example(each.tokens, each.sentences, tags=each.tags) for each in sources]).to(self.device)

    @torch.inference_mode()
    def _summarize(
        self, sources: Sequence[Source], numbers: Sequence[int], options: GenerateOptions, traces: bool
    ) -> list[list[Summary]]:
        batch = self.batch(sources)
        memories = [model.encode(batch) for model in self.models]
        found = search(self.models, memories, options, [] if options.bare else self._bar_numbers(sources), numbers)
        tokens = [[batch.words(row, each.ids)[0] for each in own] for row, own in enumerate(found)]
        needs_attention = partial(self._writer.needs_attention, replace_unk=options.replace_unk)
        wanted = {
            row: found[row]
            for row, source in enumerate(sources)
            if traces or any(needs_attention(each, source) for each in tokens[row])
        }
        traced = trace(self.models, memories, batch, wanted)
        return [
            [
                self._write(source, hypothesis, words, how, options, traces)
                for hypothesis, words, how in itertools.zip_longest(found[row], tokens[row], traced.get(row, ()))
            ]
            for row, source in enumerate(sources)
        ]

    def _write(
        self,
        source: Source,
        hypothesis: Hypothesis,
        tokens: list[str],
        how: Trace | None,
        options: GenerateOptions,
        keep_trace: bool,
    ) -> Summary:
        attention = how.attention[-1] if how and how.attention is not None else None
        style = {"bare": options.bare, "replace_unk": options.replace_unk}
        text = self._writer.line(tokens, source, attention, **style)
        kept = None
        if how and keep_trace:
            kept = replace(how, tokens=self._writer.labels(tokens, source, attention, **style))
        return Summary(text, hypothesis.score, hypothesis.log_prob, hypothesis.cut, hypothesis.ids, kept)
