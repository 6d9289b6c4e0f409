"""Setting a run up: from scratch, from a trained model, or from where it stopped."""

import dataclasses
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sumtk.checkpoint import Checkpoint, read_model_header, set_weights
from sumtk.data.corpus import Corpus
from sumtk.data.vocabulary import EOS, PAD
from sumtk.errors import SumtkError
from sumtk.options import fields, flag
from sumtk.registry import ARCHITECTURES
from sumtk.training.batches import Batches
from sumtk.training.folder import RunFolder
from sumtk.training.journal import Journal
from sumtk.training.loop import Loop
from sumtk.training.objective import Objective
from sumtk.training.options import RunOptions
from sumtk.training.schedule import Standing
from sumtk.training.settings import Settings, resolve
from sumtk.training.updater import Updater
from sumtk.training.world import World, is_leader, join_world

log = logging.getLogger("sumtk")
_INHERITED = ("vocab_size", "max_source_len", "max_target_len")


def _resumed_settings(given: Mapping[str, Any], state: dict[str, Any]) -> Settings:
    before = resolve({}, state["settings"]).values()
    settings = resolve(given, state["settings"])
    for name, value in settings.values().items():
        if value == before.get(name):
            continue
        if name != "lr" and name not in fields(RunOptions):
            raise SumtkError(
                f"{flag(name)} was {before.get(name)} in this run and cannot become {value} on --resume. "
                "Leave it out, or start another run with --init-from."
            )
        log.info("%s was %s, and is %s from here on.", flag(name), before[name], value)
    return settings


def _fine_tuning_settings(given: Mapping[str, Any], path: Path) -> Settings:
    header = read_model_header(path)
    inherited = {name: header["training"][name] for name in _INHERITED}
    if given.get("vocab_size", inherited["vocab_size"]) != inherited["vocab_size"]:
        raise SumtkError("--vocab-size has no effect with --init-from: the model keeps its vocabulary.")
    return resolve(given, {"arch": header["arch"], **header["options"], **inherited})


def _from_scratch(settings: Settings, corpus: Corpus) -> Checkpoint:
    architecture = ARCHITECTURES[settings.arch]
    vocabulary = corpus.vocabulary.for_model(settings.train.vocab_size, architecture.segmenter(settings.model, None))
    model = architecture(settings.model, vocabulary)
    with torch.no_grad():
        model.prepare(corpus)
    return Checkpoint(settings.arch, model, corpus.pipeline, 0, {}, {}, corpus.vocabulary.hash)


def _from_model(settings: Settings, corpus: Corpus, path: Path) -> Checkpoint:
    checkpoint, weights = Checkpoint.load_parts(path, dataclasses.asdict(settings.model))
    related = (
        corpus.vocabulary.hash == checkpoint.corpus_vocabulary_hash or corpus.like == checkpoint.model.vocabulary.hash
    )
    if not related or corpus.pipeline != checkpoint.pipeline:
        raise SumtkError(
            f"{corpus.folder} was made with another vocabulary or text pipeline than the model {path}. "
            f"Prepare it with sumtk preprocess --like {path}, then binarize."
        )
    new, unused = set_weights(checkpoint.model, weights)
    if new:
        log.info("New parameters, not in %s: %s", path, ", ".join(new))
    if unused:
        log.warning("These parameters of %s are not used: %s", path, ", ".join(unused))
    return checkpoint


def _output_limits(data: Batches) -> dict[str, int]:
    """From the 1st percentile to the longest of a spread of training targets, in the model's own units."""
    sample = data.spread(5000)
    lengths = []
    for part in np.array_split(sample, len(sample) // 256 + 1):
        targets = data.batcher(data.examples(part)).targets
        lengths += ((targets != PAD) & (targets != EOS)).sum(1).tolist()
    return {"min_len": max(1, int(np.percentile(lengths, 1))), "max_len": max(1, *lengths)}


def _open_split(corpus: Corpus, name: str, checkpoint: Checkpoint, settings: Settings, world: World) -> Batches:
    options = settings.train
    batcher = checkpoint.model.batcher(options.train_shortlist if name == "train" else 0)
    data = Batches(corpus.splits[name], batcher, options, world) if name in corpus.splits else None
    if data is None or not len(data.usable):
        raise SumtkError(
            f"{corpus.folder} has no {name} pair with both a source and a target. Run sumtk preprocess again."
        )
    log.info(
        "%s: kept %d pairs, dropped %d with an empty side; cut %d sources at %d tokens and %d targets at %d",
        *(name, len(data.usable), len(data.split) - len(data.usable)),
        *(data.cut_sources, options.max_source_len, data.cut_targets, options.max_target_len),
    )
    return data


def train(
    data_dir: Path,
    save_dir: Path,
    given: Mapping[str, Any],
    resume: bool = False,
    overwrite: bool = False,
    init_from: Path | None = None,
) -> None:
    if not is_leader():
        log.setLevel(logging.ERROR)
    folder, corpus = RunFolder(save_dir), Corpus(data_dir)
    if resume and overwrite:
        raise SumtkError("--resume and --overwrite contradict each other. Give one.")
    state = folder.load_state() if resume and folder.state.exists() else None
    # A run killed in its very first save has a model but no state yet, and may simply start again.
    if state is None and not overwrite and folder.models() not in ([], [folder.last] * resume):
        cure = (
            f"It has no {folder.state.name} to resume from: use --init-from" if resume else "Use --resume, --overwrite"
        )
        raise SumtkError(f"{save_dir} already holds a run. {cure} or another --save-dir.")
    if state and state["corpus_hash"] != corpus.hash:
        raise SumtkError(
            f"{data_dir} is not the corpus that this run was trained on: its vocabulary or pairs differ. Name that "
            "corpus, or fine-tune on this one with sumtk preprocess --like and train --init-from."
        )
    if resume and not state:
        log.info("%s has nothing to resume, so the run starts afresh.", save_dir)
    if state:
        settings, init_from = _resumed_settings(given, state), folder.last
    else:
        settings = _fine_tuning_settings(given, init_from) if init_from else resolve(given)

    with join_world(settings.run) as world:
        torch.manual_seed(settings.train.seed)
        checkpoint = _from_model(settings, corpus, init_from) if init_from else _from_scratch(settings, corpus)
        model = checkpoint.model
        if settings.train.train_shortlist and not model.head.generates:
            raise SumtkError(f"--train-shortlist has no effect on {settings.arch}, which has no output vocabulary.")
        if model.head.copies and corpus.thresholded:
            log.warning(
                "Rare words of this corpus are UNK, so copying them cannot be learnt. Preprocess with --min-count 1."
            )
        data, valid = (_open_split(corpus, name, checkpoint, settings, world) for name in ("train", "valid"))
        checkpoint.max_source_len, checkpoint.training = settings.train.max_source_len, settings.values()
        checkpoint.search = {**model.search_defaults, **_output_limits(data)}
        updater = Updater(Objective(model, settings, corpus.pipeline).to(world.device), settings, world, data.make)
        standing = Standing(**state["standing"]) if state else Standing()
        if state:
            updater.restore(state)
        log_size, state = state["log_size"] if state else 0, None

        world.gather(None)  # every process has read the folder before the first writes to it
        if world.rank == 0 and not standing.update:
            folder.clear()
        journal = Journal(folder.log if world.rank == 0 else None, log_size, settings.run.tensorboard_logdir)
        loop = Loop(settings, checkpoint, updater, data, valid, folder, journal, standing, corpus.hash)
        if standing.update and standing.validated == standing.update and (reason := loop.stop_reason()):
            log.info(
                "Nothing to do: the run ended at update %d because %s. Raise that to go on.", standing.update, reason
            )
            return
        parameters = sum(parameter.numel() for parameter in model.parameters())
        journal.write("start", {"update": standing.update, "parameters": parameters, "options": settings.values()})
        log.info(
            "%s: %s parameters, %s words, loss %s; %d process(es) on %s, from update %d",
            *(settings.arch, f"{parameters:,}", f"{len(model.vocabulary):,}"),
            " + ".join(f"{weight:g} {name}" for name, weight in settings.weights.items()),
            *(world.size, world.device.type, standing.update),
        )
        loop.run()
