"""When a run ends, and how far it has come."""

import math
from typing import NamedTuple

from sumtk.training.schedule import TrainState, rate_after_cuts
from sumtk.training.settings.resolving import Settings


class Limit(NamedTuple):
    reason: str  # the end of the sentence "The run ended because"
    cure: str  # what lets a resumed run go on


def limits_reached(settings: Settings, state: TrainState, out_of_time: bool) -> list[Limit]:
    """Empty while the run goes on."""
    run = settings.run
    total = settings.train.total_num_update if settings.train.lr_scheduler == "linear" else None
    reached = []
    if run.max_update is not None and state.update >= run.max_update:
        reached.append(Limit(f"it reached --max-update {run.max_update}", "raise --max-update"))
    if run.max_epoch is not None and state.epoch > run.max_epoch:
        reached.append(Limit(f"it reached --max-epoch {run.max_epoch}", "raise --max-epoch"))
    if out_of_time:
        reached.append(Limit(f"it reached --max-minutes {run.max_minutes}", "raise --max-minutes"))
    if total is not None and state.update >= total:
        reached.append(Limit(f"its rate fell to 0 at --total-num-update {total}", "raise --total-num-update"))
    if 0 < run.patience <= state.stale:
        reached.append(Limit(f"it made no gain in --patience {run.patience} validations", "raise --patience"))
    if rate_after_cuts(settings.train, state) < run.stop_min_lr:
        reached.append(Limit("its rate fell below --stop-min-lr", "lower --stop-min-lr"))
    return reached


def follows_time(settings: Settings) -> bool:
    """Whether the run has a schedule, and nothing but --max-minutes to end it."""
    train = settings.train
    run = settings.run
    has_schedule = train.lr_scheduler == "linear" or bool(train.short_source_len)
    return has_schedule and not (train.total_num_update or run.max_update or run.max_epoch)


def share_done(settings: Settings, state: TrainState, share_of_time: float) -> float:
    """From 0 to 1, for the schedules. The `share_of_time` counts only if nothing else ends the run."""
    run = settings.run
    if total := settings.train.total_num_update:
        return state.update / total
    if not (run.max_update or run.max_epoch):
        return share_of_time
    epochs = state.epoch - 1 + state.position / state.batches
    return max(state.update / (run.max_update or math.inf), epochs / (run.max_epoch or math.inf))
