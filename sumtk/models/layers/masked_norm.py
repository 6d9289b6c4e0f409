"""Batch normalisation over real positions only."""

import torch
from torch import Tensor, nn

from sumtk.models.attention.base import at_least_float32


class MaskedBatchNorm(nn.Module):
    running: Tensor  # [2, H]: the mean and the variance

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(dim))
        self.bias = nn.Parameter(torch.zeros(dim))
        self.register_buffer("running", torch.stack([torch.zeros(dim), torch.ones(dim)]))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        states = at_least_float32(states)
        mean, variance = self.running
        if self.training:
            real = mask[..., None]
            count = mask.sum()
            mean = (states * real).sum((0, 1)) / count
            variance = ((states - mean) * real).square().sum((0, 1)) / count
            seen = torch.stack([mean, variance * count / (count - 1)]).detach()
            # A single token has no variance, and a batch that overflowed is skipped: neither may leave a trace.
            self.running.lerp_(seen.where(seen.isfinite().all(), self.running), 0.1)
        return (states - mean) * (self.weight * (variance + 1e-5).rsqrt()) + self.bias
