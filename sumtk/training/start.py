"""Starting a run: from scratch, from a trained model, or from where it stopped."""

import logging
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from sumtk.data.corpus import Corpus
from sumtk.errors import SumtkError
from sumtk.model_header import model_folder, read_model_header
from sumtk.training.assembly import make_loop
from sumtk.training.folder import RunFolder
from sumtk.training.settings import fine_tuning_settings, resolve, resumed_settings
from sumtk.training.world import is_leader, join_world

log = logging.getLogger("sumtk")


def _stored_state(folder: RunFolder, corpus: Corpus, resume: bool, overwrite: bool) -> dict[str, Any] | None:
    if resume and overwrite:
        raise SumtkError("--resume and --overwrite contradict each other. Give one.")
    if resume and folder.state.exists():
        state = folder.load_state()
        if state["corpus_hash"] != corpus.hash:
            raise SumtkError(
                f"{corpus.folder} is not the corpus that this run was trained on: its vocabulary or pairs differ. "
                "Name that corpus, or fine-tune on this one with sumtk preprocess --like and train --init-from."
            )
        return state
    if folder.models() and not overwrite:
        cure = (
            f"It has no {folder.state.name} to resume from: use --init-from and"
            if resume
            else "Use --resume, --overwrite or"
        )
        raise SumtkError(f"{folder.path} already holds a run. {cure} another --save-dir.")
    if resume:
        log.info("%s has nothing to resume, so the run starts afresh.", folder.path)
    return None


def train(
    data_dir: Path, save_dir: Path, given: Mapping[str, Any], resume: bool, overwrite: bool, init_from: Path | None
) -> None:
    if not is_leader():
        log.setLevel(logging.ERROR)
    folder, corpus = RunFolder(save_dir), Corpus(data_dir)
    if init_from and model_folder(init_from).resolve().parent == save_dir.resolve():
        raise SumtkError(f"The new run would replace {init_from}, which it starts from. Name another --save-dir.")
    state = _stored_state(folder, corpus, resume, overwrite)
    if state:
        settings = resumed_settings(given, state["settings"])
    else:
        settings = fine_tuning_settings(given, read_model_header(init_from)) if init_from else resolve(given)

    with join_world(settings.run) as world:
        loop = make_loop(settings, corpus, folder, folder.last if state else init_from, world)
        world.gather(None)  # every process has read the folder before the first writes to it
        with folder.claim() if world.rank == 0 else nullcontext():
            if state:
                loop.restore(state)
                state.clear()
            elif world.rank == 0:
                folder.clear()
            loop.run()
