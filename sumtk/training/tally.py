"""Sums of the criteria's statistics, which stay on the device until they are read."""

from typing import NamedTuple

from torch import Tensor

from sumtk.training.criteria.base import Statistics
from sumtk.training.world import World


class _Sum(NamedTuple):
    total: Tensor
    items: Tensor | float


class Tally:
    def __init__(self) -> None:
        self._sums: dict[str, _Sum] = {}

    def add(self, statistics: Statistics, only_if: Tensor | None = None) -> None:
        for name, (total, items) in statistics.items():
            total = total.detach().float()
            if only_if is not None:
                total = total.to(only_if.device).where(only_if, 0)
                items = only_if.long() * items
            if before := self._sums.get(name):
                total = before.total + total
                items = before.items + items
            self._sums[name] = _Sum(total, items)

    def take(self, world: World) -> dict[str, float]:
        """The means over all processes since the last call."""
        own = {name: (float(each.total), float(each.items)) for name, each in self._sums.items()}
        self._sums = {}
        totals: dict[str, float] = {}
        counts: dict[str, float] = {}
        for sums in world.gather(own):
            for name, (total, items) in sums.items():
                totals[name] = totals.get(name, 0.0) + total
                counts[name] = counts.get(name, 0.0) + items
        return {name: total / counts[name] for name, total in totals.items() if counts[name]}
