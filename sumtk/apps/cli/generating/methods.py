"""What `generate` summarizes with: a model or a baseline."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, fields
from functools import partial
from typing import Any

from sumtk.apps.cli.common.model_choice import ModelChoice
from sumtk.apps.cli.common.sources import encode_sources
from sumtk.apps.cli.generating.inputs import Inputs
from sumtk.core.errors import SumtkError
from sumtk.core.options import build, flag
from sumtk.documents.readers import Value
from sumtk.summarizing.baselines import BaselineOptions, extract
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.progress_file import ProgressFile, Summaries
from sumtk.summarizing.results import Summarized
from sumtk.text.source import Source

Advance = Callable[[int], None]
# A baseline always reads the whole text and answers at once, so `long` and `batch_size` ask for what it does anyway.
_FOR_BASELINES = {"max_words", "max_chars", "long", "batch_size"}
_NO_TOKENS = Source([], [], [], [], [], "")


class WithModel:
    def __init__(self, choice: ModelChoice, search: Mapping[str, Any], traces: bool) -> None:
        self.describe = choice.describe
        self._summarizer = choice.load()
        self._traces = traces
        self.options = self._summarizer.options(search)
        self.writes_pieces = self._summarizer.writes_pieces

    def results(
        self, texts: Iterable[Value], inputs: Inputs, advance: Advance, kept: ProgressFile | None
    ) -> Iterator[Summarized]:
        sources = encode_sources(texts, inputs.path, inputs.reading, self._summarizer)
        return self._summarizer.results(sources, self.options, self._traces, advance, kept=kept)


class WithBaseline:
    writes_pieces = False

    def __init__(self, baseline: BaselineOptions, choice: ModelChoice, search: Mapping[str, Any], traces: bool) -> None:
        if choice.models:
            raise SumtkError(f"Give a model's folder ({choice.models[0]}) or --baseline, not both.")
        unused = [each.name for each in fields(choice) if each.name != "device" and getattr(choice, each.name)]
        unused += [name for name in search if name not in _FOR_BASELINES]
        if traces:
            unused.append("report")
        if unused:
            raise SumtkError(f"{flag(unused[0])} has no effect with --baseline, which uses no model. Leave it out.")
        self._baseline = baseline
        self.options = build(GenerateOptions, search)

    def describe(self) -> dict[str, Any]:
        return {flag(name): value for name, value in asdict(self._baseline).items()}

    def results(
        self, texts: Iterable[Value], inputs: Inputs, advance: Advance, kept: ProgressFile | None
    ) -> Iterator[Summarized]:
        for number, text in enumerate(texts, 1):
            summarize = partial(self._summarize, text, number)
            (summaries,) = kept.summaries(text, summarize) if kept else summarize()
            advance(1)
            yield Summarized(_NO_TOKENS, False, summaries)

    def _summarize(self, text: Value, number: int) -> Summaries:
        try:
            return [[extract(text, self._baseline, self.options)]]
        except SumtkError as error:
            raise SumtkError(f"Input {number}: {error}") from error
