"""The model's optimiser, as the options say."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from sumtk.training.settings.options import TrainOptions

# What each optimiser keeps for a parameter, if it keeps anything.
_STATES: dict[type, tuple[str, ...]] = {
    torch.optim.AdamW: ("step", "exp_avg", "exp_avg_sq"),
    torch.optim.SGD: ("momentum_buffer",),
    torch.optim.Adagrad: ("step", "sum"),
    torch.optim.Adadelta: ("step", "square_avg", "acc_delta"),
}


def make_optimizer(groups: Sequence[Sequence[nn.Parameter]], options: TrainOptions) -> torch.optim.Optimizer:
    common: dict[str, Any] = {
        "params": [{"params": group} for group in groups],
        "lr": options.lr,
        "weight_decay": options.weight_decay,
    }
    match options.optimizer:
        case "adam":
            return torch.optim.AdamW(**common, betas=(0.9, options.adam_beta2), eps=options.adam_eps, fused=True)
        case "sgd":
            return torch.optim.SGD(**common, fused=True)
        case "nag":
            optimizer = torch.optim.SGD(**common, momentum=options.momentum, nesterov=True, fused=True)
            for parameter in itertools.chain(*groups):  # a skipped first step would leave these uninitialised
                optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
            return optimizer
        case "adagrad":
            return torch.optim.Adagrad(**common, initial_accumulator_value=0.1)
        case "adadelta":
            return torch.optim.Adadelta(**common, rho=0.95, eps=1e-6)


def state_without_frozen(optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    """Adagrad and Nesterov momentum keep a tensor for every parameter, even for one that never moves."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    stored = optimizer.state_dict()
    stored["state"] = {index: state for index, state in stored["state"].items() if parameters[index].requires_grad}
    return stored


def load_state(optimizer: torch.optim.Optimizer, stored: dict[str, Any]) -> None:
    """For an optimiser from `make_optimizer`, whose settings stay as the run's options made them.

    Fused kernels trust the sizes of their tensors, so a state that does not fit raises ValueError.
    """
    optimizer.load_state_dict({"state": stored["state"], "param_groups": optimizer.state_dict()["param_groups"]})
    for parameter, state in optimizer.state.items():
        shapes = {name: value.shape for name, value in state.items()}
        needed = {name: () if name == "step" else parameter.shape for name in _STATES[type(optimizer)]}
        if shapes and shapes != needed:
            raise ValueError("its optimiser is not this model's")
