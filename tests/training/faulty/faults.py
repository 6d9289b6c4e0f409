"""A plug-in criterion that causes the faults of a long run."""

import os
import signal
from dataclasses import dataclass

import torch

from sumtk.core.options import option
from sumtk.core.registry import CRITERIA
from sumtk.training.criteria.base import Criterion, Term


@dataclass(frozen=True)
class FaultOptions:
    fault: str = option("", "nan, memory, kill, stop or validation.")
    fault_updates: tuple[int, ...] = option((), "The updates in which it strikes the last process.")
    fault_above: int = option(0, "It spares batches of this many pairs or fewer.")


@CRITERIA.register("fault")
class Fault(Criterion):
    """Strikes as its options say."""

    Options = FaultOptions

    def forward(self, step):
        loss, fault = step.scores.target.sum() * 0, self.options.fault
        last = int(os.environ.get("RANK", 0)) == int(os.environ.get("WORLD_SIZE", 1)) - 1
        large = len(step.batch) > self.options.fault_above and len(step.batch.examples[0].source) > 2
        if not (
            last and large and step.update in self.options.fault_updates and self.training != (fault == "validation")
        ):
            return Term(loss, {})
        if fault in ("memory", "validation"):
            torch.empty(1 << 60, dtype=torch.uint8)
        if fault in ("kill", "stop"):
            os.kill(os.getpid(), signal.SIGKILL if fault == "kill" else signal.SIGTERM)
        return Term(loss * torch.nan if fault == "nan" else loss, {})
