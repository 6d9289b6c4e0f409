"""The model's optimiser, as the options say."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from sumtk.training.options import TrainOptions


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
