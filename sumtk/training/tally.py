"""Sums of the criteria's statistics, which stay on the device until they are read."""

from torch import Tensor

from sumtk.criteria.base import Statistics
from sumtk.training.world import World


class Tally:
    def __init__(self) -> None:
        self.sums: Statistics = {}

    def add(self, statistics: Statistics, only_if: Tensor | None = None) -> None:
        for name, (total, count) in statistics.items():
            total = total.detach().float()
            if only_if is not None:
                total, count = total.to(only_if.device).where(only_if, 0), only_if * count
            before = self.sums.get(name)
            self.sums[name] = (before[0] + total, before[1] + count) if before else (total, count)

    def take(self, world: World) -> dict[str, float]:
        """The means over all processes since the last call."""
        own = {name: (float(total), float(count)) for name, (total, count) in self.sums.items()}
        self.sums = {}
        totals: dict[str, tuple[float, float]] = {}
        for sums in world.gather(own):
            for name, (total, count) in sums.items():
                before = totals.get(name, (0.0, 0.0))
                totals[name] = before[0] + total, before[1] + count
        return {name: total / count for name, (total, count) in totals.items() if count}
