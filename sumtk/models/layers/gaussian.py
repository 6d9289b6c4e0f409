"""A diagonal Gaussian latent variable with a standard normal prior."""

import torch
from torch import Tensor, nn

from sumtk.models.attention.base import at_least_float32


class Gaussian(nn.Module):
    """Gives a draw in training and the mean in evaluation, with the facts "mean" and "log_variance"."""

    def __init__(self, input_dim: int, dim: int, initial_log_variance: float = 0.0) -> None:
        super().__init__()
        self.mean = nn.Linear(input_dim, dim)
        self.log_variance = nn.Linear(input_dim, dim)
        nn.init.constant_(self.log_variance.bias, initial_log_variance)

    def forward(self, inputs: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        mean = at_least_float32(self.mean(inputs))
        log_variance = at_least_float32(self.log_variance(inputs)).clamp(-10, 10)
        draw = mean + torch.randn_like(mean) * (log_variance / 2).exp() if self.training else mean
        return draw, {"mean": mean, "log_variance": log_variance}


def kl_from_prior(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(N(mean, variance) || N(0, I)), summed over the last axis."""
    return 0.5 * (mean.square() + log_variance.exp() - log_variance - 1).sum(-1)
