"""The output layer and its softmax as one operation, which keeps a single [R, V] buffer for both directions."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.models.attention.base import at_least_float32


class _TargetLogProbs(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        logits = F.linear(hidden, weight, bias)
        ctx.product_dtype = logits.dtype
        logits = at_least_float32(logits)
        log_probs = torch.log_softmax(logits, -1, out=logits)
        ctx.save_for_backward(hidden, weight, targets, log_probs)
        ctx.set_materialize_grads(False)
        return log_probs.gather(1, targets[:, None])[:, 0], log_probs.mean(1)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor, Tensor | None, Tensor | None, None]:
        of_target, of_mean = gradients
        hidden, weight, targets, log_probs = ctx.saved_tensors
        total = sum(gradient for gradient in gradients if gradient is not None)
        of_logits = log_probs.exp_().mul_(-total[:, None])  # type: ignore[index]
        if of_target is not None:
            of_logits.scatter_add_(1, targets[:, None], of_target[:, None])
        if of_mean is not None:
            of_logits += of_mean[:, None] / of_logits.size(1)
        narrow = of_logits.to(ctx.product_dtype)
        of_weight = narrow.T @ hidden.to(narrow.dtype) if ctx.needs_input_grad[1] else None
        of_bias = of_logits.sum(0) if ctx.needs_input_grad[2] else None
        return narrow @ weight.to(narrow.dtype), of_weight, of_bias, None


def target_log_probs(hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """For rows [R, width]: the log-probability of each target, and the mean log-probability of all words."""
    return _TargetLogProbs.apply(hidden, weight, bias, targets)
