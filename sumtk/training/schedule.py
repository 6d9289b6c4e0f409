"""Where a run stands, and the learning rate that follows from it."""

import math
from dataclasses import dataclass

from sumtk.training.settings.options import TrainOptions


@dataclass
class TrainState:
    """With the weights and the optimisers, all that a resumed run needs: batches and noise follow from the seed."""

    update: int = 0
    epoch: int = 1
    position: int = 0  # batches of this epoch that are done
    batches: int = 0  # in this epoch; 0 until it starts
    seconds: float = 0.0
    cpu_seconds: float = 0.0  # of the first process
    seconds_used: float = 0.0  # of --max-minutes, if the schedules follow that and it has not run out
    has_full_sources: bool = False  # whether the share of the run for --short-source-len is over
    validation_due: bool = False
    validated: int = -1  # the update of the latest validation
    best: float = math.inf  # of every validation; lower is better
    best_scheduled: float = math.inf  # of those not made only because the run stopped
    stale: int = 0  # scheduled validations since that
    stale_since_cut: int = 0
    cuts: int = 0
    skipped: int = 0
    out_of_memory: int = 0

    def record(self, figure: float, options: TrainOptions) -> None:
        """Take in a scheduled validation."""
        if figure < self.best_scheduled:
            self.best_scheduled = figure
            self.stale = 0
            self.stale_since_cut = 0
            return
        self.stale += 1
        self.stale_since_cut += 1
        if options.lr_scheduler == "plateau" and self.stale_since_cut > options.lr_patience:
            self.cuts += 1
            self.stale_since_cut = 0


def rate_after_cuts(options: TrainOptions, state: TrainState) -> float:
    cuts = state.cuts
    if options.lr_scheduler == "fixed" and options.force_anneal:
        cuts = max(0, state.epoch - options.force_anneal + 1)
    return options.lr * options.lr_shrink**cuts


def learning_rate(options: TrainOptions, state: TrainState, elapsed: float, warmup: int | None = None) -> float:
    """The rate of the next update. `elapsed` is the share of the run that lies before it."""
    update = state.update + 1
    warmup = max(options.warmup_updates if warmup is None else warmup, 1)
    factor = min(1.0, update / warmup)
    if options.lr_scheduler == "inverse_sqrt":
        factor = min(factor, math.sqrt(warmup / update))
    elif options.lr_scheduler == "linear":
        factor = min(factor, max(0.0, 1 - elapsed) / (1 - options.decay_start))
    return factor * rate_after_cuts(options, state)
