"""The mean of several models' weights, which often scores a little above the best of them."""

from collections.abc import Sequence
from pathlib import Path

from sumtk.core.errors import SumtkError
from sumtk.models.base import Model
from sumtk.models.checkpoint import Checkpoint, set_weights, weights_of


def _are_alike(first: Model, second: Model) -> bool:
    return (
        type(first) is type(second)
        and first.options == second.options
        and first.vocabulary.hash == second.vocabulary.hash
    )


def average(paths: Sequence[Path]) -> Checkpoint:
    """The first model, with each weight replaced by the mean over all."""
    first = Checkpoint.load(paths[0])
    sums = {name: weight.double() for name, weight in weights_of(first.model).items()}
    for path in paths[1:]:
        other = Checkpoint.load(path).model
        if not _are_alike(first.model, other):
            raise SumtkError(
                f"{path} differs from {paths[0]} in its architecture, options or vocabulary. Name models of one run."
            )
        for name, weight in weights_of(other).items():
            sums[name] += weight
    set_weights(first.model, {name: total / len(paths) for name, total in sums.items()})
    return first
