"""The best extensions of a beam, found as is quickest in torch."""

import torch
from torch import Tensor

_BLOCK = 64


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(k)` for wide rows. The best k lie in the k blocks with the highest maxima, cheap to find."""
    rows, width = scores.shape
    blocks = width // _BLOCK
    if blocks < 4 * k or not scores.is_cpu:
        return scores.topk(min(k, width))
    best = scores[:, : blocks * _BLOCK].unflatten(1, (blocks, _BLOCK)).amax(-1).topk(k, sorted=False).indices
    inside = (best[..., None] * _BLOCK + torch.arange(_BLOCK)).flatten(1)
    columns = torch.cat([inside, torch.arange(blocks * _BLOCK, width).expand(rows, -1)], dim=1)
    values, picked = scores.gather(1, columns).topk(k)
    return values, columns.gather(1, picked)


def best_extensions(log_probs: Tensor, totals: Tensor, width: int) -> tuple[Tensor, Tensor, Tensor]:
    best, columns = top_k(log_probs, width + 1)  # one hypothesis can have no more in the beam, with its EOS
    extended = (totals.reshape(-1, 1) + best).view(len(totals), -1)
    extended, picked = extended.topk(min(2 * width, extended.size(1)))
    return extended, picked // best.size(1), columns.view(len(totals), -1).gather(1, picked)
