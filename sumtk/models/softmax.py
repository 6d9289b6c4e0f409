"""The output layer and its softmax as one operation, which keeps a single [R, V] buffer for both directions.

On a CPU the buffer is in blocks of words, each with a softmax of its own, so that the passes over one find it in the
cache.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.models.attention.base import at_least_float32
from sumtk.models.products import onednn_is_faster, recurring_products

_BLOCK = 1024  # words, for each thread
_ROW_STEP = 64  # rows are padded to a multiple of this, so that shapes recur


class _TargetLogProbs(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        ctx.recurs = _pads(hidden)
        size = _BLOCK * torch.get_num_threads() if hidden.is_cpu else len(weight)
        blocks = []
        figures = []
        for own_weight, own_bias in zip(weight.split(size), bias.split(size), strict=True):
            with recurring_products(ctx.recurs):
                logits = F.linear(hidden, own_weight)
            ctx.product_dtype = logits.dtype
            logits = at_least_float32(logits).add_(own_bias)
            at_target = logits.gather(1, _columns(targets, size, logits))[:, 0]
            total = logits.sum(1)
            highest = logits.amax(1)
            blocks.append(torch.softmax(logits, -1, out=logits))
            figures.append(torch.stack([at_target, total, highest - blocks[-1].amax(1).log()]))
        at_targets, totals, log_sums = torch.stack(figures, dim=1)  # [blocks, R] each
        log_sum = log_sums.logsumexp(0)
        ctx.save_for_backward(hidden, weight, targets, (log_sums - log_sum).exp(), *blocks)
        ctx.set_materialize_grads(False)
        return at_targets.gather(0, targets[None] // size)[0] - log_sum, totals.sum(0) / len(weight) - log_sum

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor, Tensor | None, Tensor | None, None]:
        of_target, of_mean = gradients
        hidden, weight, targets, shares, *blocks = ctx.saved_tensors
        size = blocks[0].size(1)
        scales = -shares * sum(gradient for gradient in gradients if gradient is not None)
        of_hidden = torch.zeros_like(hidden, dtype=shares.dtype)
        of_weight = torch.empty_like(weight) if ctx.needs_input_grad[1] else None
        of_bias = shares.new_empty(len(weight)) if ctx.needs_input_grad[2] else None
        hidden = hidden.to(ctx.product_dtype)
        for number, block in enumerate(blocks):
            words = slice(number * size, (number + 1) * size)
            of_logits = block.mul_(scales[number, :, None])
            if of_target is not None:
                own = of_target * (targets // size == number)
                of_logits.scatter_add_(1, _columns(targets, size, block), own[:, None])
            if of_mean is not None:
                of_logits += of_mean[:, None] / len(weight)
            narrow = of_logits.to(hidden.dtype)
            with recurring_products(ctx.recurs):
                of_hidden += narrow @ weight[words].to(hidden.dtype)
                if of_weight is not None:
                    of_weight[words] = narrow.T @ hidden
            if of_bias is not None:
                of_bias[words] = of_logits.sum(0)
        return of_hidden, of_weight, of_bias, None


def _pads(hidden: Tensor) -> bool:
    return hidden.is_cpu and len(hidden) >= 2 * _ROW_STEP and onednn_is_faster()


def _columns(targets: Tensor, size: int, block: Tensor) -> Tensor:
    """[R, 1]: each target's column in `block`, or any column if it is in another block."""
    return (targets[:, None] % size).clamp_(max=block.size(1) - 1)


def target_log_probs(hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """For rows [R, width]: the log-probability of each target, and the mean log-probability of all words."""
    if not _pads(hidden):
        return _TargetLogProbs.apply(hidden, weight, bias, targets)
    rows = len(hidden)
    extra = -rows % _ROW_STEP
    target, mean = _TargetLogProbs.apply(F.pad(hidden, (0, 0, 0, extra)), weight, bias, F.pad(targets, (0, extra)))
    return target[:rows], mean[:rows]
