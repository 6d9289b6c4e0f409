"""Dropout that is quick on a CPU, where drawing torch's own takes up to a seventh of an update."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_LEVELS = 1 << 16


def drop(inputs: Tensor, probability: float) -> Tensor:
    """On a CPU, each 64-bit draw serves four elements, so `probability` is rounded to a multiple of 1/65,536."""
    if not probability or not inputs.is_cpu:
        return F.dropout(inputs, probability)
    dropped = round(probability * _LEVELS)
    draws = torch.empty((inputs.numel() + 3) // 4, dtype=torch.int64).random_(-(1 << 63), None)
    levels = draws.view(torch.int16)[: inputs.numel()].view(inputs.shape).float()  # from -32,768 to 32,767
    mask = levels.ge_(dropped - _LEVELS // 2).mul_(_LEVELS / (_LEVELS - dropped))
    return inputs * mask.to(inputs.dtype)


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return drop(input, self.p) if self.training else input
