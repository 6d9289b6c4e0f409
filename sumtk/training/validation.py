"""Perplexity over the whole vocabulary, and ROUGE of decoded summaries. The processes share the work."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from sumtk.data.example import Example
from sumtk.engines.pytorch.engine import TorchEngine
from sumtk.engines.pytorch.searching import search
from sumtk.models.checkpoint import Checkpoint
from sumtk.scoring.lead import lead_baseline
from sumtk.scoring.rouge.scorer import Scorer, protocol_for, scorer_for
from sumtk.summarizing import Summarizer
from sumtk.summarizing.backend import Request
from sumtk.summarizing.neural.backend import NeuralBackend
from sumtk.summarizing.neural.loading import search_defaults
from sumtk.text.pipeline import Pipeline
from sumtk.text.sentences import SENTENCE_END, SENTENCE_START
from sumtk.training.batches import SplitBatches
from sumtk.training.tally import Tally
from sumtk.training.updater import Updater, seed_noise

_SAMPLES = 3
MEASURES = ("rouge1", "rouge2", "rougeL")


class Sample(NamedTuple):
    source: str
    reference: str
    summary: str


class Validation(NamedTuple):
    figures: dict[str, float]
    samples: list[Sample]
    scores: dict[int, float]  # the ROUGE-1 of each pair that was summarized

    def figure(self, metric: str) -> float:
        """Lower is better."""
        return self.figures[metric] if metric == "perplexity" else -self.figures[metric]


class Lead(NamedTuple):
    """The lead baseline: the start of each source, as `score --source` takes it."""

    name: str  # such as lead-8-words
    figures: dict[str, float]
    scores: dict[int, float]


class _Texts:
    """The sources and references of validation: as they were given or, in a corpus of format 1, as tokens."""

    def __init__(self, pipeline: Pipeline, data: SplitBatches) -> None:
        self._pipeline = pipeline
        self._split = data.split
        self._raw = data.raw_pairs

    def source(self, at: int, marks: bool = False) -> str:
        """With `marks`, a source that came as a list of sentences has each inside `<t> ... </t>`."""
        if self._raw is None:
            return self._pipeline.plain(self._split[at].source)
        source = self._raw[at]["source"]
        if isinstance(source, str):
            return source
        return " ".join(f"{SENTENCE_START} {each} {SENTENCE_END}" if marks else each for each in source)

    def references(self, at: int) -> list[str]:
        if self._raw is None:
            return [self._pipeline.plain(words) for words in self._split.references(at)]
        return [text for text in self._raw[at]["references"] if text.strip()]


class _Summaries:
    """Writes validation's summaries.

    A corpus keeps its validation pairs as they were given. Those go through the very steps of `generate`, so the score
    is what `generate` and `score` would give. A corpus of format 1 has only tokens, and its summaries stay tokens.
    """

    def __init__(self, checkpoint: Checkpoint, data: SplitBatches) -> None:
        self._data = data
        self._raw = data.raw_pairs
        self._model = checkpoint.model
        self._pipeline = checkpoint.pipeline
        engine = TorchEngine([checkpoint.model], data.world.device, still_training=True)
        self._summarizer = Summarizer(NeuralBackend(engine, checkpoint.pipeline, search_defaults(checkpoint)))
        limits = {"batch_size": data.options.batch_size, "max_tokens": data.options.max_tokens}
        self._options = self._summarizer.options({"beam": data.options.valid_beam, **limits})

    def write(self, indices: np.ndarray) -> list[str]:
        if self._raw is not None:
            sources = (Request(self._raw[at]["source"], tags=self._raw[at]["tags"]) for at in indices)
            return [result.summaries[0].text for result in self._summarizer.results(sources, self._options)]
        batch = self._data.make(self._data.examples(indices))
        found = search([self._model], [self._model.encode(batch)], self._options)
        return [self._pipeline.plain(batch.words(row, own[0].ids)[0]) for row, own in enumerate(found)]


def _examples_for_loss(checkpoint: Checkpoint, data: SplitBatches, indices: np.ndarray) -> list[Example]:
    """Like train's, the targets lack any bracketed text that their source lacks. ROUGE's references keep it."""
    segmenter = checkpoint.model.vocabulary.segmenter
    examples = []
    for at in indices.tolist():
        pair = data.split[at]
        if data.raw_pairs and (words := data.raw_pairs[at].get("unbracketed")):
            pair = replace(pair, target=[piece for word in words for piece in checkpoint.pipeline.pieces(word)])
        pair = segmenter.for_training(pair)
        examples.append(segmenter.cut(pair, data.options.max_source_len, data.options.max_target_len))
    return examples


def _scorer(pipeline: Pipeline, references: Iterable[Sequence[str]]) -> Scorer:
    return scorer_for(protocol_for(references, pipeline.protocol), pipeline.language)


def _rouge(scorer: Scorer, summaries: Mapping[int, str], texts: _Texts) -> tuple[dict[str, float], dict[int, float]]:
    """The mean of each measure, and the ROUGE-1 of each pair."""
    scores = {
        measure: {at: 100 * scorer.pair(summary, texts.references(at), measure) for at, summary in summaries.items()}
        for measure in MEASURES
    }
    return {measure: fmean(own.values()) for measure, own in scores.items()}, scores["rouge1"]


def measure_lead(pipeline: Pipeline, data: SplitBatches) -> Lead | None:
    """On the pairs that `validate` summarizes. None if it summarizes none."""
    chosen = data.spread(data.options.valid_summaries).tolist()
    if not chosen:
        return None
    texts = _Texts(pipeline, data)
    references = [texts.references(at) for at in chosen]
    scorer = _scorer(pipeline, references)
    name, summaries = lead_baseline([texts.source(at, marks=True) for at in chosen], references, scorer)
    return Lead(name, *_rouge(scorer, dict(zip(chosen, summaries, strict=True)), texts))


@torch.no_grad()
def validate(
    checkpoint: Checkpoint, updater: Updater, data: SplitBatches, update: int, interrupted: Callable[[], object]
) -> Validation | None:
    """None if any process was interrupted."""
    world = data.world
    updater.objective.eval()
    world.share_buffers(checkpoint.model)
    writer = _Summaries(checkpoint, data)
    tally = Tally()
    summaries: dict[int, str] = {}
    with updater.autocast():
        for indices in data.own_share(data.usable):
            if interrupted():
                break
            seed_noise(world.device, data.options.seed, 0, int(indices[0]))
            tally.add(updater.objective(data.make(_examples_for_loss(checkpoint, data, indices)), update)[1])
    for indices in data.own_share(data.spread(data.options.valid_summaries)):  # in float32, as generate runs
        if interrupted():
            break
        summaries.update(zip(indices.tolist(), writer.write(indices), strict=True))
    if any(world.gather(bool(interrupted()))):
        return None

    figures = tally.take(world)
    figures["perplexity"] = math.exp(min(figures["nll"], 100))
    summaries = dict(sorted(pair for share in world.gather(summaries) for pair in share.items()))
    if not summaries:
        return Validation(figures, [], {})
    texts = _Texts(checkpoint.pipeline, data)
    scorer = _scorer(checkpoint.pipeline, map(texts.references, summaries))
    rouge, scores = _rouge(scorer, summaries, texts)
    figures |= rouge
    figures["distinct"] = len(set(summaries.values())) / len(summaries)
    shown = list(summaries)[:: math.ceil(len(summaries) / _SAMPLES)]
    return Validation(
        figures, [Sample(texts.source(at), texts.references(at)[0], summaries[at]) for at in shown], scores
    )


@torch.no_grad()
def estimate_seconds(checkpoint: Checkpoint, updater: Updater, data: SplitBatches) -> float:
    """What `validate` will take, from one middling batch of each of its two parts."""
    updater.objective.eval()

    def loss(indices: np.ndarray) -> None:
        with updater.autocast():
            float(updater.objective(data.make(_examples_for_loss(checkpoint, data, indices)), 0)[0])

    seconds = 0.0
    summarized = data.spread(data.options.valid_summaries)
    for work, indices in ((loss, data.usable), (_Summaries(checkpoint, data).write, summarized)):
        if batches := data.own_share(indices):
            work(batches[0][:1])  # a first call loads libraries
            started = time.monotonic()
            work(batches[(len(batches) - 1) // 2])
            seconds += len(batches) * (time.monotonic() - started)
    return seconds
