"""Starting a run: from scratch, from a trained model, or from where it stopped."""

import logging
import time
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.data.corpus import Corpus
from sumtk.models.checkpoint import read_checked_header
from sumtk.models.header import HEADER, model_folder
from sumtk.training.as_written import corpus_for
from sumtk.training.assembly import make_loop
from sumtk.training.clock import Clock
from sumtk.training.folder import RunFolder
from sumtk.training.settings.resolving import Settings, fine_tuning_settings, resolve, resumed_settings
from sumtk.training.world import join_world, only_the_first_logs

log = logging.getLogger("sumtk")


def _stored_state(folder: RunFolder, resume: bool, overwrite: bool) -> dict[str, Any] | None:
    if resume and overwrite:
        raise SumtkError("--resume and --overwrite contradict each other. Give one.")
    folder.refuse_links()
    resuming = resume and folder.can_resume()
    folder.refuse_others_files(resuming)
    if resuming:
        return folder.load_state()
    if folder.models() and not overwrite:
        if folder.can_resume():
            raise SumtkError(f"{folder.path} already holds a run. Use --resume, --overwrite or another --save-dir.")
        raise SumtkError(
            f"{folder.path} already holds a run, with no {folder.state.name} to resume from. "
            f"Use --overwrite without --resume, or another --save-dir; --init-from {folder.path} keeps its weights."
        )
    if resume:
        log.info("%s has nothing to resume, so the run starts afresh.", folder.path)
    return None


def _resumed(given: Mapping[str, Any], stored: Mapping[str, Any], folder: RunFolder) -> Settings:
    """A run that came from elsewhere must not choose where this one writes, so its curves go on only where some are."""
    curves = stored.get("tensorboard_logdir")
    if isinstance(curves, str) and "tensorboard_logdir" not in given:
        is_inside = Path(curves).resolve().is_relative_to(folder.path.resolve())
        if not is_inside and not any(Path(curves).glob("events.out.tfevents.*")):
            log.warning("The run's curves are not in %s. To go on drawing them, give --tensorboard-logdir.", curves)
            stored = {**stored, "tensorboard_logdir": None}
    return resumed_settings(given, stored)


@only_the_first_logs()
def train(
    data_dir: Path, save_dir: Path, given: Mapping[str, Any], resume: bool, overwrite: bool, init_from: Path | None
) -> None:
    launched = time.monotonic()
    folder = RunFolder(save_dir)
    binarized = Corpus(data_dir)
    if init_from and model_folder(init_from).resolve().parent == save_dir.resolve():
        raise SumtkError(f"The new run would replace {init_from}, which it starts from. Name another --save-dir.")
    stamp = folder.stamp()
    state = _stored_state(folder, resume, overwrite)
    if state:
        settings = _resumed(given, state["settings"], folder)
    elif init_from:
        settings = fine_tuning_settings(given, read_checked_header(init_from), model_folder(init_from) / HEADER)
    else:
        settings = resolve(given)

    start = folder.last if state else init_from
    with corpus_for(settings.arch, binarized, start) as corpus, join_world(settings.run) as world:
        if state and state["corpus_hash"] != corpus.hash:
            raise SumtkError(
                f"{corpus.name} is not the corpus that this run was trained on: its vocabulary or pairs differ. "
                "Name that corpus, or fine-tune on this one with sumtk preprocess --like and train --init-from."
            )
        loop = make_loop(settings, corpus, folder, start, world, Clock(settings.run.max_minutes, launched))
        world.gather(None)  # every process has read the folder before the first writes to it
        with folder.claim() if world.rank == 0 else nullcontext():
            if world.rank == 0:
                if folder.stamp() != stamp:
                    raise SumtkError(f"Another run has just saved in {save_dir}. Name another --save-dir.")
                folder.tidy()
                if not state:
                    folder.clear()
            if state:
                loop.restore(state)
                state.clear()  # its tensors have been copied
            loop.run(init_from)
