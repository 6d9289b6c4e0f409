"""Initialisers that papers apply to a whole model."""

from collections.abc import Callable

from torch import Tensor, nn


def initialise_matrices(module: nn.Module, fill: Callable[[Tensor], object]) -> None:
    """Fill every weight that has two axes or more, and zero the biases."""
    for name, parameter in module.named_parameters():
        if parameter.dim() > 1:
            fill(parameter)
        elif "bias" in name.rpartition(".")[2]:
            nn.init.zeros_(parameter)


def initialise_uniform(module: nn.Module, bound: float) -> None:
    initialise_matrices(module, lambda weight: nn.init.uniform_(weight, -bound, bound))
