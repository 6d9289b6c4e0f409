"""One update: gradients summed over batches and processes, clipped, and applied if they are finite."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from sumtk.checkpoint import set_weights, weights_of
from sumtk.criteria.base import Statistics
from sumtk.data.batch import Batch
from sumtk.data.example import Example
from sumtk.errors import is_out_of_memory
from sumtk.runtime.devices import training_dtype
from sumtk.training.objective import TINY_EXAMPLE, Objective
from sumtk.training.optimizers import make_optimizer, state_without_frozen
from sumtk.training.settings import Settings
from sumtk.training.tally import Tally
from sumtk.training.world import World

log = logging.getLogger("sumtk")


def seed_noise(device: torch.device, *numbers: int) -> None:
    seed = int(np.random.SeedSequence(numbers).generate_state(1)[0])
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


class Updater:
    def __init__(
        self, objective: Objective, settings: Settings, world: World, make_batch: Callable[[Sequence[Example]], Batch]
    ) -> None:
        self.objective, self.options, self.world, self.make_batch = objective, settings.train, world, make_batch
        self.groups = objective.model.parameter_groups()
        own = (criterion.make_optimizer() for criterion in objective.criteria.values())  # type: ignore[operator]
        self.optimizers = [
            make_optimizer([group.parameters for group in self.groups], self.options),
            *filter(None, own),
        ]
        self.dtype = training_dtype(settings.run.precision, world.device)
        self.scaler = torch.amp.GradScaler(world.device.type, init_scale=1024, enabled=self.dtype == torch.float16)
        self.parallel = DistributedDataParallel(objective, broadcast_buffers=False) if world.size > 1 else None
        self.tally = Tally()
        # On the device, so that counting them never waits for it.
        self.skipped, self.skipped_in_a_row = torch.zeros(2, dtype=torch.long, device=world.device).unbind()
        self.out_of_memory = 0

    def autocast(self) -> torch.autocast:
        # No cache: a weight cast during a pass without gradients would get none in the next pass.
        return torch.autocast(self.world.device.type, self.dtype, self.dtype != torch.float32, cache_enabled=False)

    def update(self, batches: dict[int, Batch], count: float, number: int, rates: Sequence[float]) -> None:
        """`batches` go by their place in the update, and `count` is the divisor over all processes."""
        for group, rate in zip(self.optimizers[0].param_groups, rates, strict=True):
            group["lr"] = rate
        self.objective.train()
        pieces = 1
        while (statistics := self._try_gradients(batches, self.world.size / count, number, pieces)) is None:
            self.out_of_memory += 1
            pieces *= 2
            log.warning("Out of memory in update %d. Splitting its batches; a lower --max-tokens avoids this.", number)
        finite = self._apply()
        self.skipped += ~finite
        self.skipped_in_a_row = (self.skipped_in_a_row + 1) * ~finite
        for each in statistics:
            self.tally.add(each, only_if=finite)

    def _try_gradients(
        self, batches: dict[int, Batch], scale: float, number: int, pieces: int
    ) -> list[Statistics] | None:
        """Backpropagate each batch in `pieces` parts. None means that memory ran out."""
        self.objective.zero_grad()
        hopeless = pieces >= 2 * max(map(len, batches.values()), default=1)
        work = [
            (place, part) for place, batch in batches.items() if not hopeless for part in self._split(batch, pieces)
        ]
        if idle := not work:
            # A process always takes part in the exchange. Its NaN makes all skip an update that it could not do.
            work, scale = [(0, self.make_batch([TINY_EXAMPLE]))], torch.nan if hopeless else 0.0
        statistics, exchanging = [], False
        try:
            for index, (place, batch) in enumerate(work):
                if not index or place != work[index - 1][0]:
                    seed_noise(self.world.device, self.options.seed, number, place)
                last = index == len(work) - 1
                with self.parallel.no_sync() if self.parallel and not last else nullcontext():
                    with self.autocast():
                        loss, each = (self.parallel or self.objective)(batch, number)
                    exchanging = last and self.parallel is not None
                    self.scaler.scale(loss * scale).backward()
                statistics.append(each)
        except (RuntimeError, MemoryError) as error:
            if exchanging or idle or not is_out_of_memory(error):  # an exchange under way cannot be taken back
                raise
            return None
        return [] if idle else statistics

    def _split(self, batch: Batch, pieces: int) -> list[Batch]:
        if pieces == 1:
            return [batch]
        return [self.make_batch(batch.examples[start::pieces]) for start in range(min(pieces, len(batch)))]

    def _apply(self) -> Tensor:
        """Step the optimisers if every gradient is finite, and say whether that was so."""
        owned = [[each for group in one.param_groups for each in group["params"]] for one in self.optimizers]
        norms = []
        for optimizer, parameters in zip(self.optimizers, owned, strict=True):
            self.scaler.unscale_(optimizer)
            norms.append(nn.utils.get_total_norm([each.grad for each in parameters if each.grad is not None]))
        finite = torch.stack(norms).isfinite().all()
        self.tally.add({"grad_norm": (norms[0], 1)}, only_if=finite)
        limit = self.options.clip_norm
        if limit and not (finite.is_cpu and norms[0] <= limit):
            nn.utils.clip_grads_with_norm_(owned[0], limit, norms[0])
        if self.options.clip_value:
            nn.utils.clip_grad_value_(owned[0], self.options.clip_value)
        for optimizer, parameters in zip(self.optimizers, owned, strict=True):
            if optimizer.defaults.get("fused"):  # its kernel skips by itself, as it does for a GradScaler
                optimizer.found_inf = (~finite).float()  # type: ignore[union-attr]
            else:  # Adagrad and Adadelta have no momentum, so a zero gradient moves no weight
                for gradient in (each.grad for each in parameters if each.grad is not None):
                    gradient.masked_fill_(~finite, 0)
            optimizer.step()
        self.scaler.update()
        return finite

    def state(self) -> dict[str, Any]:
        """The model's frozen parameters are left out: a resumed run has them from the last model."""
        frozen = {name for name, each in self.objective.model.named_parameters("model") if not each.requires_grad}
        return {
            "weights": {name: weight for name, weight in weights_of(self.objective).items() if name not in frozen},
            "optimizers": [state_without_frozen(optimizer) for optimizer in self.optimizers],
            "scaler": self.scaler.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        set_weights(self.objective, state["weights"])
        for optimizer, stored in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(stored)
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
