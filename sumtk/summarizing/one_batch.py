"""From one batch of inputs to finished summaries: the rules for its search, the search, and the way back to text."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from sumtk.data.arrays import Arrays, bucketed, pad_rows
from sumtk.data.budget import Budget
from sumtk.data.example import Example
from sumtk.engines.engine import Engine, Rules
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.summarizing.budgeting import Budgeting
from sumtk.summarizing.limits import within_limit
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summary, Trace
from sumtk.summarizing.tracing import trace
from sumtk.text.finishing.writer import Writer
from sumtk.text.pipeline import Pipeline
from sumtk.text.source import Source


class Input(NamedTuple):
    """A source, cut to what the model reads."""

    number: int  # decides its draws in sampling
    source: Source
    example: Example
    truncated: bool

    def identity(self) -> list[Any]:
        return [self.number, self.source.text, self.source.sentences, self.source.tags]


class BatchSummarizer:
    def __init__(self, engine: Engine, pipeline: Pipeline) -> None:
        self._engine = engine
        self._pipeline = pipeline
        self._vocabulary = engine.batcher.vocabulary
        self._segmenter = self._vocabulary.segmenter
        self._writer = Writer(pipeline, self._vocabulary.ids)
        self._budgeting: dict[bool, Budgeting] = {}  # by the option `bare`

    @cached_property
    def _masked_numbers(self) -> dict[str, int]:
        """The vocabulary's masked numbers, with their ids."""
        join = self._segmenter.join
        words = ((word, at) for unit, at in self._vocabulary.ids.items() if "#" in unit for word in join([unit], [])[0])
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

    def summarize(self, batch: Sequence[Input], options: GenerateOptions, keep_traces: bool) -> list[list[Summary]]:
        """Each input's summaries, best first. One that is over --max-words or --max-chars may be searched for again."""
        unlimited = self._search(batch, options, keep_traces)
        if not (options.max_words or options.max_chars):
            return unlimited

        def search_again(rows: Sequence[int], pressed: GenerateOptions, rooms: np.ndarray) -> list[list[Summary]]:
            if options.bare not in self._budgeting:
                self._budgeting[options.bare] = Budgeting(self._vocabulary, self._pipeline, options.bare)
            openings = [unlimited[row][0].ids for row in rows]
            budget = partial(self._budgeting[options.bare].budget, rooms=rooms, openings=openings)
            return self._search([batch[row] for row in rows], pressed, keep_traces, budget)

        return within_limit(unlimited, options, self._pipeline.language, search_again)

    def _search(
        self,
        batch: Sequence[Input],
        options: GenerateOptions,
        keep_traces: bool,
        budget: Callable[[Arrays], Budget] | None = None,
    ) -> list[list[Summary]]:
        arrays = self._engine.batcher([each.example for each in batch])
        if options.cuda_graphs:  # the budget must cover the padding too
            arrays = bucketed(arrays)
        rules = self._rules(batch, options)
        if budget:
            rules = rules._replace(budget=budget(arrays))
        found = self._engine.search(arrays, options, rules, [each.number for each in batch])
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
