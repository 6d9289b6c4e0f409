"""One update: gradients summed over batches and processes, clipped, and applied if they are finite."""

import inspect
import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from sumtk.core.errors import is_out_of_memory
from sumtk.data.batch import Batch
from sumtk.data.example import Example
from sumtk.models.checkpoint import set_weights, weights_of
from sumtk.models.runtime.devices import training_dtype
from sumtk.training.criteria.base import Statistics
from sumtk.training.graphed import TrainingGraphs
from sumtk.training.objective import TINY_EXAMPLE, Objective
from sumtk.training.optimizers import load_state, make_optimizer, state_without_frozen
from sumtk.training.settings.resolving import Settings
from sumtk.training.tally import Tally
from sumtk.training.world import World

log = logging.getLogger("sumtk")


def seed_noise(device: torch.device, *numbers: int) -> None:
    seed = int(np.random.SeedSequence(numbers).generate_state(1)[0])
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


def _in_parallel(objective: Objective) -> DistributedDataParallel:
    """Buffers are shared before each validation, and not in every forward pass."""
    if "forward_sync_buffers" in inspect.signature(DistributedDataParallel).parameters:
        return DistributedDataParallel(objective, forward_sync_buffers=False)
    return DistributedDataParallel(objective, broadcast_buffers=False)  # its name in older versions of torch


def _parameters(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _gradients(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    return [parameter.grad for parameter in _parameters(optimizer) if parameter.grad is not None]


class _Piece(NamedTuple):
    place: int  # of its batch in the update, which seeds its noise
    batch: Batch


class Updater:
    def __init__(
        self, objective: Objective, settings: Settings, world: World, make_batch: Callable[[Sequence[Example]], Batch]
    ) -> None:
        self.objective = objective
        self.options = settings.train
        self.world = world
        self.make_batch = make_batch
        self.groups = objective.model.parameter_groups()
        self.optimizer = make_optimizer([group.parameters for group in self.groups], self.options)
        own = (criterion.make_optimizer() for criterion in objective.criteria.values())  # type: ignore[operator]
        self.optimizers = [self.optimizer, *filter(None, own)]
        self.dtype = training_dtype(settings.run.precision, world.device, objective.model.overflows_in_fp16)
        self.scaler = torch.amp.GradScaler(world.device.type, init_scale=1024, enabled=self.dtype == torch.float16)
        self.parallel = _in_parallel(objective) if world.size > 1 else None
        self.graphs = TrainingGraphs(objective, settings, world, self.autocast) if settings.run.cuda_graphs else None
        self.tally = Tally()
        # On the device, so that counting them never waits for it.
        self.skipped = torch.zeros((), dtype=torch.long, device=world.device)
        self.skipped_in_a_row = torch.zeros_like(self.skipped)
        self.out_of_memory = 0
        self.did_not_fit = False  # whether the latest update ran out of memory even on one pair at a time
        self._exchanging = False  # whether the processes have begun to exchange this update's gradients

    def autocast(self) -> torch.autocast:
        # No cache: a weight cast during a pass without gradients would get none in the next pass.
        return torch.autocast(self.world.device.type, self.dtype, self.dtype != torch.float32, cache_enabled=False)

    def update(self, batches: dict[int, Batch], count: float, number: int, rates: Sequence[float]) -> None:
        """`batches` go by their place in the update, and `count` is the divisor over all processes."""
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = rate
        self.objective.train()
        statistics = self._find_gradients(batches, self.world.size / count, number)
        finite = self._apply()
        self.skipped += torch.where(finite, 0, 1)
        self.skipped_in_a_row = torch.where(finite, 0, self.skipped_in_a_row + 1)
        for each in statistics:
            self.tally.add(each, only_if=finite)

    def _find_gradients(self, batches: dict[int, Batch], scale: float, number: int) -> list[Statistics]:
        """When memory runs out, try again with each batch in twice as many pieces, down to single pairs."""
        self.did_not_fit = False
        if not batches:  # the epoch's last update may have fewer batches than there are processes
            self._stand_in(0.0, number)
            return []
        most_pairs = max(map(len, batches.values()))
        pieces = 1
        while pieces < 2 * most_pairs:
            try:
                return self._backpropagate(self._split(batches, pieces), scale, number)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error) or self._exchanging:  # an exchange cannot be taken back
                    raise
            self.out_of_memory += 1
            pieces *= 2
            log.warning("Out of memory in update %d. Splitting its batches; a lower --max-tokens avoids this.", number)
        self.did_not_fit = True
        self._stand_in(torch.nan, number)  # a gradient that is not finite makes every process skip the update
        return []

    def _stand_in(self, scale: float, number: int) -> None:
        """Take part in the exchange of gradients, which the others wait for, with no batch of one's own."""
        self._backpropagate([_Piece(0, self.make_batch([TINY_EXAMPLE]))], scale, number)

    def _split(self, batches: dict[int, Batch], pieces: int) -> list[_Piece]:
        if pieces == 1:
            return [_Piece(place, batch) for place, batch in batches.items()]
        self._clear_gradients()  # the failed attempt's gradients hold memory
        return [
            _Piece(place, self.make_batch(batch.examples[start::pieces]))
            for place, batch in batches.items()
            for start in range(min(pieces, len(batch)))
        ]

    def _backpropagate(self, pieces: Sequence[_Piece], scale: float, number: int) -> list[Statistics]:
        """Sum the pieces' gradients. The processes exchange theirs during the last backward pass."""
        self._clear_gradients()
        statistics = []
        seeded_place = None
        for piece in pieces:
            if piece.place != seeded_place:
                seed_noise(self.world.device, self.options.seed, number, piece.place)
                seeded_place = piece.place
            statistics.append(self._add_gradients(piece.batch, scale, number, is_last=piece is pieces[-1]))
        return statistics

    def _add_gradients(self, batch: Batch, scale: float, number: int, is_last: bool) -> Statistics:
        if self.graphs and self.graphs.usable:
            factor = self.scaler.scale(torch.full((), scale, device=self.world.device))
            if statistics := self.graphs.backpropagate(batch, factor, number):
                return statistics
        with self.parallel.no_sync() if self.parallel and not is_last else nullcontext():
            with self.autocast():
                loss, statistics = (self.parallel or self.objective)(batch, number)
            self._exchanging = is_last and self.parallel is not None
            self.scaler.scale(loss * scale).backward()
            self._exchanging = False
        return statistics

    def _clear_gradients(self) -> None:
        if self.graphs and self.graphs.usable:
            self.optimizer.zero_grad(set_to_none=False)
        else:
            self.objective.zero_grad()

    def _apply(self) -> Tensor:
        """Step the optimisers if every gradient is finite, and say whether that was so."""
        norms = {}
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
            norms[optimizer] = nn.utils.get_total_norm(_gradients(optimizer))
        finite = torch.stack(list(norms.values())).isfinite().all()
        self.tally.add({"grad_norm": (norms[self.optimizer], 1)}, only_if=finite)
        self._clip(norms[self.optimizer])
        for optimizer in self.optimizers:
            if optimizer.defaults.get("fused"):  # its kernel skips by itself, as it does for a GradScaler
                optimizer.found_inf = (~finite).float()  # type: ignore[union-attr]
            else:  # Adagrad and Adadelta have no momentum, so a zero gradient moves no weight
                for gradient in _gradients(optimizer):
                    gradient.masked_fill_(~finite, 0)
            optimizer.step()
        self.scaler.update()
        return finite

    def _clip(self, norm: Tensor) -> None:
        limit = self.options.clip_norm
        if limit and not (norm.is_cpu and norm <= limit):  # on a GPU, looking at the norm would cost more than scaling
            nn.utils.clip_grads_with_norm_(_parameters(self.optimizer), limit, norm)
        if self.options.clip_value:
            nn.utils.clip_grad_value_(_parameters(self.optimizer), self.options.clip_value)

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
        load_state(self.optimizer, state["optimizers"][0])
        for optimizer, stored in zip(self.optimizers[1:], state["optimizers"][1:], strict=True):
            optimizer.load_state_dict(stored)
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
