"""When a run ends, and how far it has come."""

import math

from sumtk.training.schedule import TrainState, rate_after_cuts
from sumtk.training.settings import Settings


def stop_reason(settings: Settings, standing: TrainState, out_of_time: bool) -> str | None:
    """The end of the sentence "The run ended because", or None while it goes on."""
    run, train = settings.run, settings.train
    total = train.total_num_update if train.lr_scheduler == "linear" else None
    reasons = {
        f"it reached --max-update {run.max_update}": run.max_update is not None and standing.update >= run.max_update,
        f"it reached --max-epoch {run.max_epoch}": standing.epoch > (run.max_epoch or math.inf),
        f"it reached --max-minutes {run.max_minutes}": out_of_time,
        f"its rate fell to 0 at --total-num-update {total}": standing.update >= (total or math.inf),
        f"it made no gain in --patience {run.patience} validations": 0 < run.patience <= standing.stale,
        "its rate fell below --stop-min-lr": rate_after_cuts(train, standing) < run.stop_min_lr,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def share_done(settings: Settings, standing: TrainState, batches_in_epoch: int, minutes: float) -> float:
    """From 0 to 1, for linear decay. The `minutes` since launch count only if nothing else ends the run."""
    run = settings.run
    if total := settings.train.total_num_update:
        return standing.update / total
    if not (run.max_update or run.max_epoch):
        return minutes / (run.max_minutes or math.inf)
    epochs = standing.epoch - 1 + standing.position / batches_in_epoch
    return max(standing.update / (run.max_update or math.inf), epochs / (run.max_epoch or math.inf))
