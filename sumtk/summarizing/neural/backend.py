"""A network under an engine, as a backend: a text's tokens, the rules for its search, and the way back to text."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.core.options import Field, fields
from sumtk.data.arrays import Arrays, bucketed, pad_rows
from sumtk.data.example import Example
from sumtk.engines.engine import Engine, Rules
from sumtk.engines.search.budget import Budget
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.engines.search.repeats import without_repeats
from sumtk.summarizing.backend import Passage, Request
from sumtk.summarizing.limits import FEWEST_WORDS, Limit, count_words, within_limit
from sumtk.summarizing.neural.batch_defaults import batch_defaults
from sumtk.summarizing.neural.budgeting import Budgeting
from sumtk.summarizing.neural.splitting import split
from sumtk.summarizing.neural.tracing import trace
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import BLANK, Summary, Trace
from sumtk.text.finishing.writer import Writer
from sumtk.text.pipeline import Pipeline
from sumtk.text.source import Source


@dataclass(frozen=True, kw_only=True)
class Input(Passage):
    source: Source  # cut to what the model reads
    example: Example  # the same
    whole: Source


class NeuralBackend:
    name = "a model"
    instructable = False

    def __init__(self, engine: Engine, pipeline: Pipeline, defaults: Mapping[str, Any]) -> None:
        self.engine = engine
        self.pipeline = pipeline
        self.defaults: Mapping[str, Any] = batch_defaults(engine.numbers_per_token, defaults) | dict(defaults)
        self.vocabulary = engine.batcher.vocabulary
        self._segmenter = self.vocabulary.segmenter
        self.language = pipeline.language
        self.tokenized = not pipeline.raw
        self.writes_pieces = self._segmenter.spells_numbers
        # A model that was trained from nothing has its capitals from the input, so they tell of no new name.
        unused = {"sentences"} if self._segmenter.spells_numbers else {"sentences", "allow_new_names"}
        self.accepted: Mapping[str, Field] = {
            name: field for name, field in fields(GenerateOptions).items() if name not in unused
        }
        self.reads_tags = engine.reads_tags and pipeline.tags == "files"
        self._writer = Writer(pipeline, self.vocabulary.ids)
        self._budgeting: dict[bool, Budgeting] = {}  # by the option `bare`

    def settle(self, options: GenerateOptions) -> GenerateOptions:
        if options.lm_weight and "lm_weight" not in self.defaults:
            raise SumtkError("--lm-weight has no effect without --lm. Name a model that sumtk train --arch lm wrote.")
        if options.shortlist and not self.engine.generates:
            raise SumtkError("--shortlist has no effect on a model that only points, and has no output vocabulary.")
        if options.allow_new_numbers and not self._segmenter.spells_numbers:
            raise SumtkError("--allow-new-numbers has no effect on this model. It is for t5 and bart.")
        if (longest := self._segmenter.longest_target) and options.max_len > longest:
            raise SumtkError(f"The model can write at most {longest} tokens. Give a --max-len of that or less.")
        return replace(options, max_source_len=self._segmenter.source_limit(options.max_source_len))

    def read(self, request: Request, options: GenerateOptions) -> Input:
        try:
            source = self.pipeline.encode(request.text, request.tags)
        except SumtkError as error:
            if request.tags and request.name:
                raise SumtkError(f"{request.name}: {error}") from error
            raise
        return self._input(request.number, source, options)

    def _input(self, number: int, whole: Source, options: GenerateOptions) -> Input:
        example = self._cut(whole, options)
        return Input(
            number=number,
            text=whole.text,
            length=self._segmenter.source_length(example),
            truncated=example.source != whole.tokens,
            unspellable=self._segmenter.unspellable(example),
            source=whole.cut(len(example.source)),
            answer=self._answer(whole.text, example, options) if example.source else BLANK,
            example=example,
            whole=whole,
        )

    def _answer(self, text: str, example: Example, options: GenerateOptions) -> Summary | None:
        """Given next to nothing, or nothing that it can read, a model makes up the rest."""
        if refusal := self._segmenter.refusal(example):
            return Summary("", error=refusal)
        is_short = count_words(text) < FEWEST_WORDS
        fits = Limit.of(options).fits(text) and len(example.source) <= options.max_len
        return Summary(text) if is_short and fits and self._shortens(text, options) else None

    def _has_own_minimum(self, options: GenerateOptions) -> bool:
        """A lower --max-len takes the model's minimum down with it."""
        return options.min_len == min(self.defaults.get("min_len", 1), options.max_len)

    def _shortens(self, text: str, options: GenerateOptions) -> bool:
        """A --min-len of the user's own wins where the text leaves no room for both. --bare is the model's own."""
        has_room = self._has_own_minimum(options) or options.min_len <= max(1, count_words(text) // 2)
        return options.shorten and has_room and not options.bare

    def _limit(self, passage: Input, options: GenerateOptions) -> Limit:
        limit = Limit.of(options)
        return limit.below(passage.text) if self._shortens(passage.text, options) else limit

    def _minimum(self, passage: Input, options: GenerateOptions) -> int:
        """The model's minimum gives way to a short input in steps, so that inputs can still share a search."""
        if options.shorten and self._has_own_minimum(options) and passage.length < 2 * options.min_len:
            return 1 << max(0, (passage.length // 4).bit_length() - 1)
        return options.min_len

    def _cut(self, source: Source, options: GenerateOptions) -> Example:
        whole = Example(source.tokens, source.sentences, tags=source.tags)
        return self._segmenter.cut(whole, options.max_source_len, 0)

    def split(self, passage: Input, options: GenerateOptions) -> list[Input]:
        def readable(source: Source) -> int:
            read = self._cut(source, options).source
            return len(read) if read == source.tokens[: len(read)] else len(read) - 1

        pieces = split(passage.whole, self.pipeline, options.max_source_len, readable)
        return [self._input(passage.number, piece, options) for piece in pieces]

    def arrays(self, sources: Sequence[Source]) -> Arrays:
        return self.engine.batcher([Example(each.tokens, each.sentences, tags=each.tags) for each in sources])

    @cached_property
    def _masked_numbers(self) -> dict[str, int]:
        """The vocabulary's masked numbers, with their ids."""
        join = self._segmenter.join
        words = ((word, at) for unit, at in self.vocabulary.ids.items() if "#" in unit for word in join([unit], [])[0])
        return {word: at for word, at in words if self._writer.is_number(word)}

    def _barred_numbers(self, source: Source) -> list[int]:
        """A masked number may be written only if the source has digits to put in it."""
        return [self._masked_numbers[word] for word in self._writer.barred_numbers(self._masked_numbers, source)]

    def _rules(self, batch: Sequence[Input], options: GenerateOptions) -> Rules:
        barred = [self._segmenter.barred(each.example) for each in batch]
        automaton = None
        if self._segmenter.spells_numbers:
            if not options.allow_new_numbers:
                automaton = self._segmenter.number_automaton([each.example for each in batch])
        elif not options.bare:
            barred = [ids + self._barred_numbers(each.source) for ids, each in zip(barred, batch, strict=True)]
        return Rules(pad_rows(barred) if any(barred) else None, automaton)

    def write(self, batch: Sequence[Input], options: GenerateOptions, keep_traces: bool) -> list[list[Summary]]:
        """Each input's summaries, best first."""
        minimums = [self._minimum(each, options) for each in batch]
        found: dict[int, list[Summary]] = {}
        for minimum in sorted(set(minimums)):
            rows = [row for row, own in enumerate(minimums) if own == minimum]
            limits = [self._limit(batch[row], options) for row in rows]
            summaries = self._within(
                [batch[row] for row in rows], limits, replace(options, min_len=minimum), keep_traces
            )
            found.update(zip(rows, summaries, strict=True))
        return [found[row] for row in range(len(batch))]

    def _within(
        self, batch: Sequence[Input], limits: Sequence[Limit], options: GenerateOptions, keep_traces: bool
    ) -> list[list[Summary]]:
        """A summary that is over its limit may be searched for again."""
        unlimited = self._search(batch, options, keep_traces)

        def search_again(rows: Sequence[int], pressed: GenerateOptions, rooms: np.ndarray) -> list[list[Summary]]:
            if options.bare not in self._budgeting:
                self._budgeting[options.bare] = Budgeting(self.vocabulary, self.pipeline, options.bare)
            openings = [unlimited[row][0].ids for row in rows]
            budget = partial(self._budgeting[options.bare].budget, rooms=rooms, openings=openings)
            return self._search([batch[row] for row in rows], pressed, keep_traces, budget)

        return within_limit(unlimited, limits, options, self.pipeline.language, search_again)

    def _search(
        self,
        batch: Sequence[Input],
        options: GenerateOptions,
        keep_traces: bool,
        budget: Callable[[Arrays], Budget] | None = None,
    ) -> list[list[Summary]]:
        arrays = self.engine.batcher([each.example for each in batch])
        if options.cuda_graphs:  # the budget must cover the padding too
            arrays = bucketed(arrays)
        rules = self._rules(batch, options)
        if budget:
            rules = rules._replace(budget=budget(arrays))
        found = self.engine.search(arrays, options, rules, [each.number for each in batch])
        if options.block_repeats:
            for source, own in zip(arrays.source.tolist(), found.hypotheses, strict=True):
                own[:] = [each._replace(ids=without_repeats(each.ids, source, self.vocabulary)) for each in own]
        if rules.automaton:  # a summary that ran into the length limit must not end in half a number
            for row, own in enumerate(found.hypotheses):
                own[:] = [each._replace(ids=rules.automaton.finishable(row, each.ids)) for each in own]

        words = [[arrays.words(row, each.ids)[0] for each in own] for row, own in enumerate(found.hypotheses)]

        def needs_trace(row: int) -> bool:
            source = batch[row].source
            needs_attention = self._writer.needs_attention
            return any(needs_attention(each, source, replace_unk=options.replace_unk) for each in words[row])

        traces = trace(found, arrays, [row for row in range(len(batch)) if keep_traces or needs_trace(row)])
        summaries = []
        for row, each in enumerate(batch):
            parts = itertools.zip_longest(found.hypotheses[row], words[row], traces.get(row, ()))
            summaries.append(
                [self._write(each.source, hypothesis, own, how, options, keep_traces) for hypothesis, own, how in parts]
            )
        return summaries

    def _write(
        self,
        source: Source,
        hypothesis: Hypothesis,
        words: list[str],
        how: Trace | None,
        options: GenerateOptions,
        keep_trace: bool,
    ) -> Summary:
        attention = how.attention[-1] if how and how.attention is not None else None
        style = {"bare": options.bare, "replace_unk": options.replace_unk}
        text = self._writer.line(words, source, attention, **style)
        kept = None
        if how and keep_trace:
            kept = replace(how, tokens=self._writer.labels(words, source, attention, **style))
        return Summary(text, hypothesis.score, hypothesis.log_prob, hypothesis.cut, hypothesis.ids, kept)
