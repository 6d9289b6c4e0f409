"""Drawing summaries token by token."""

import torch
from torch import Tensor

from sumtk.data.vocabulary import EOS, PAD
from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.models.nest import select_rows
from sumtk.models.search_options import SearchOptions


def _draw(log_probs: Tensor, uniform: Tensor, options: SearchOptions) -> Tensor:
    """Columns [N, 1], by inverting each row's cumulative distribution at `uniform` [N, 1]."""
    order = None
    if options.sampling_topk or options.sampling_topp < 1:
        log_probs, order = log_probs.topk(min(options.sampling_topk or log_probs.size(1), log_probs.size(1)))
    weights = (log_probs if options.temperature == 1 else log_probs / options.temperature).softmax(-1)
    if options.sampling_topp < 1:
        weights = weights.masked_fill(weights.cumsum(-1) - weights >= options.sampling_topp, 0)
    totals = weights.cumsum_(-1)
    picked = torch.searchsorted(totals, (1 - uniform.to(totals.dtype)).clamp_min(1e-9) * totals[:, -1:])
    picked = picked.clamp(max=totals.size(1) - 1)
    return picked if order is None else order.gather(1, picked)


def sample(
    ensemble: Ensemble, uniforms: Tensor, options: SearchOptions, prefixes: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Draw K summaries of at most L tokens for each source, using `uniforms` [B, K, L] as the only randomness.

    Where `prefixes` [B, K, L] is not PAD, that token is taken instead of a draw.
    Gives ids [B, K, L], with EOS and then PAD, and their log-probabilities [B, K] before temperature and truncation.
    """
    count, width, limit = uniforms.shape
    ids = torch.full(uniforms.shape, PAD, device=uniforms.device)
    totals = uniforms.new_zeros(count, width, dtype=torch.float64)
    ended = torch.zeros_like(totals, dtype=torch.bool)
    states = select_rows(ensemble.first_states, ensemble.sources.repeat_interleave(width), count)
    for at in range(limit):
        sources = ensemble.sources
        log_probs, states = ensemble.next_log_probs(ids[sources].flatten(0, 1), ids.new_full((), at), states)
        columns = _draw(log_probs, uniforms[sources, :, at].reshape(-1, 1), options)
        if prefixes is not None:
            forced = prefixes[sources, :, at].reshape(-1, 1)
            columns = torch.where(forced == PAD, columns, ensemble.columns.of(forced))
        gained = log_probs.gather(1, columns).view(-1, width)
        ended = ended | gained.isneginf()  # nothing may follow
        drawn = ensemble.columns.ids_in(columns).view(-1, width).masked_fill(ended, PAD)
        ids[sources, :, at] = drawn
        totals[sources] += gained.masked_fill(ended, 0)
        ended = ended | (drawn == EOS)

        kept = (~ended.all(1)).nonzero()[:, 0]
        if not len(kept):
            break
        if len(kept) < len(sources):
            rows = kept[:, None] * width + torch.arange(width, device=ids.device)
            states = select_rows(states, rows.flatten(), len(sources) * width)
            ended = ended[kept]
            ensemble.narrow(kept)
    return ids, totals
