"""What a run tells its user when it starts, and when it cannot go on."""

import logging

import torch

from sumtk.core.errors import SumtkError
from sumtk.models.checkpoint import Checkpoint
from sumtk.training.journal import Journal
from sumtk.training.search_defaults import as_flags
from sumtk.training.settings.resolving import Settings
from sumtk.training.updater import Updater
from sumtk.training.world import World

log = logging.getLogger("sumtk")


def announce(
    settings: Settings,
    checkpoint: Checkpoint,
    journal: Journal,
    world: World,
    update: int,
    origin: dict[str, str | None],
) -> None:
    model = checkpoint.model
    parameters = sum(parameter.numel() for parameter in model.parameters())
    started = {"update": update, "parameters": parameters, "options": settings.values(), "search": checkpoint.search}
    journal.write("start", started | origin)
    loss = " + ".join(name if weight == 1 else f"{weight:g} {name}" for name, weight in settings.weights.items())
    log.info(
        f"{settings.arch}: {parameters:,} parameters, {len(model.vocabulary):,} words, loss = {loss}; "
        f"{world.size} process(es) on {world.device.type}, from update {update}"
    )
    if model.reads_source:
        log.info("The model stores these defaults for generate: %s", as_flags(checkpoint.search))


def divergence_error(updater: Updater, update: int, saved_update: int | None) -> SumtkError:
    """For a run whose latest updates all failed. The cure depends on whether its last save came before them."""
    failures = int(updater.skipped_in_a_row)
    start_again = "Start again with --overwrite, not --resume, and"
    if updater.did_not_fit:
        return SumtkError(
            f"The last {failures} updates were skipped: even one pair does not fit in memory. "
            f"{start_again} a lower --max-source-len or --max-target-len, or a smaller model."
        )
    changes = "a lower --lr or --clip-norm"
    if updater.dtype != torch.float32:
        changes += ", or --precision float32"
    if saved_update is None:
        cure = f"Nothing was saved. {start_again} {changes}."
    elif saved_update >= update - failures:
        cure = f"The saved weights are the ones that fail. {start_again} {changes}."
    else:
        cure = f"The checkpoint of update {saved_update} stands. Go on with --resume and {changes}."
    return SumtkError(f"The last {failures} updates had no finite gradient. {cure}")
