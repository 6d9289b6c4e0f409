"""Putting a run together: its model, new or trained, its batches and its optimiser."""

import dataclasses
import logging
from pathlib import Path

import torch

from sumtk.core.errors import SumtkError
from sumtk.core.options import flag
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.corpus import Corpus
from sumtk.data.segmenter import Segmenter
from sumtk.models.base import Model
from sumtk.models.checkpoint import Checkpoint, set_weights
from sumtk.training.batches import SplitBatches
from sumtk.training.clock import Clock
from sumtk.training.folder import RunFolder
from sumtk.training.journal import Journal
from sumtk.training.loop import Loop
from sumtk.training.objective import Objective
from sumtk.training.schedule import TrainState
from sumtk.training.search_defaults import choose_search
from sumtk.training.settings.options import TrainOptions
from sumtk.training.settings.resolving import Settings
from sumtk.training.updater import Updater
from sumtk.training.world import World

log = logging.getLogger("sumtk")
_MANY_UNKNOWN = 0.2


def _from_scratch(settings: Settings, corpus: Corpus) -> Checkpoint:
    architecture = ARCHITECTURES[settings.arch]
    vocabulary = architecture.segmenter(settings.model, None).vocabulary_for(corpus, settings.train.vocab_size)
    model = architecture(settings.model, vocabulary)
    with torch.no_grad():
        model.prepare(corpus)
    return Checkpoint(settings.arch, model, corpus.pipeline, 0, {}, {}, corpus.vocabulary.hash)


def _from_model(settings: Settings, corpus: Corpus, path: Path) -> Checkpoint:
    checkpoint, weights = Checkpoint.load_parts(path, dataclasses.asdict(settings.model))
    vocabulary = checkpoint.model.vocabulary
    related = (
        corpus.vocabulary.hash == checkpoint.corpus_vocabulary_hash
        or corpus.like == vocabulary.hash
        or vocabulary.segmenter.own_vocabulary is not None  # which spells any corpus
    )
    if not related or corpus.pipeline != checkpoint.pipeline:
        raise SumtkError(
            f"{corpus.name} was made with another vocabulary or text pipeline than the model {path}. "
            f"Prepare it with sumtk preprocess --like {path}, then binarize."
        )
    new, unused = set_weights(checkpoint.model, weights)
    if new:
        log.info("New parameters, not in %s: %s", path, ", ".join(new))
    if unused:
        log.warning("These parameters of %s are not used: %s", path, ", ".join(unused))
    return checkpoint


def _open_split(corpus: Corpus, name: str, model: Model, options: TrainOptions, world: World) -> SplitBatches:
    batcher = model.batcher(options.train_shortlist if name == "train" else 0)
    data = SplitBatches(corpus.splits[name], name, batcher, options, world) if name in corpus.splits else None
    if data is not None and not len(data.usable) and not data.split.sources.lengths.any():
        raise SumtkError(f"{corpus.name} has texts and no pairs. Only --arch lm can learn from it.")
    if data is None or not len(data.usable):
        raise SumtkError(
            f"{corpus.name} has no {name} pair with both a source and a target. Run sumtk preprocess again."
        )
    log.info(
        "%s: kept %d pairs, dropped %d with an empty side; cut %d sources at %d tokens and %d targets at %d",
        *(name, len(data.usable), len(data.split) - len(data.usable)),
        *(data.cut_sources, options.max_source_len, data.cut_targets, options.max_target_len),
    )
    return data


def _check_fit(model: Model, settings: Settings, corpus: Corpus) -> None:
    """Refuse or warn of options and corpora that do not suit this model."""
    for name in ("train_shortlist", "label_smoothing"):
        if settings.values().get(name) and not model.head.generates:
            raise SumtkError(f"{flag(name)} has no effect on {settings.arch}, which has no output vocabulary.")
    if model.vocabulary.segmenter.own_vocabulary and settings.train.vocab_size != TrainOptions.vocab_size:
        raise SumtkError(f"--vocab-size has no effect on {settings.arch}, which has its own vocabulary.")
    if model.overflows_in_fp16 and settings.run.precision == "fp16":
        raise SumtkError(f"{settings.arch} overflows in fp16. Use --precision float32, or bf16 on a GPU that has it.")
    if model.head.copies and corpus.thresholded:
        log.warning(
            "An earlier sumtk replaced this corpus's rare words by UNK, so copying them cannot be learnt. "
            "Run sumtk preprocess and binarize again."
        )
    if corpus.min_count > 1 and not model.head.copies and type(model.vocabulary.segmenter) is Segmenter:
        counts = list(zip(corpus.vocabulary.counts, corpus.vocabulary.target_counts, strict=True))
        share = sum(own for count, own in counts if count < corpus.min_count) / max(1, sum(own for _, own in counts))
        if share > _MANY_UNKNOWN:
            log.warning(
                f"{share:.0%} of the summaries' words occur under {corpus.min_count} times, and this model does not "
                "copy, so it learns to write UNK for them. Preprocess with --bpe-merges or a lower --min-count."
            )


def _within_the_models_limits(options: TrainOptions, segmenter: Segmenter) -> TrainOptions:
    return dataclasses.replace(
        options,
        max_source_len=segmenter.source_limit(options.max_source_len),
        max_target_len=min(options.max_target_len, segmenter.longest_target or options.max_target_len),
    )


def make_loop(
    settings: Settings, corpus: Corpus, folder: RunFolder, start: Path | None, world: World, clock: Clock
) -> Loop:
    torch.default_generator.manual_seed(settings.train.seed)  # a model is built on the CPU
    checkpoint = _from_model(settings, corpus, start) if start else _from_scratch(settings, corpus)
    model = checkpoint.model
    _check_fit(model, settings, corpus)
    options = _within_the_models_limits(settings.train, model.vocabulary.segmenter)
    data = _open_split(corpus, "train", model, options, world)
    valid = _open_split(corpus, "valid", model, options, world)
    valid.raw_pairs = corpus.raw_validation()
    checkpoint.max_source_len = options.max_source_len
    checkpoint.training = settings.values()
    if start != folder.last:  # a resumed run keeps the search that it has stored
        checkpoint.search = choose_search(model, data, corpus.thresholded)
    updater = Updater(Objective(model, settings, corpus.pipeline).to(world.device), settings, world, data.make)
    journal = Journal(folder.log if world.rank == 0 else None, settings.run.tensorboard_logdir)
    return Loop(settings, checkpoint, updater, data, valid, folder, journal, TrainState(), corpus.hash, clock)
