"""Beam search over a batch. Greedy search is a beam of 1."""

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.data.vocabulary import EOS, PAD
from sumtk.search.decoder import Decoder, Hypothesis
from sumtk.search.options import SearchOptions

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


class _Retired:
    """The best finished hypotheses of every source, best first."""

    def __init__(self, like: Tensor, options: SearchOptions) -> None:
        shape = (len(like), options.beam)
        self.options = options
        self.scores, self.log_probs = like.new_full(shape, -torch.inf), like.new_zeros(shape)
        self.tokens = like.new_full((*shape, options.max_len), PAD, dtype=torch.long)
        self.cut = like.new_zeros(shape, dtype=torch.bool)

    def add(self, sources: Tensor, tokens: Tensor, log_probs: Tensor, cut: bool) -> None:
        """Offer `tokens` [B, M, t], without EOS. A log-probability [B, M] of -inf offers nothing."""
        length = tokens.size(2)
        scores = log_probs / self.options.penalty(length + (not cut))
        self.scores[sources], best = torch.cat([self.scores[sources], scores], dim=1).topk(self.options.beam)
        padded = F.pad(tokens, (0, self.options.max_len - length), value=PAD)
        rows = torch.arange(len(sources), device=best.device)[:, None]
        flags = torch.full_like(log_probs, cut, dtype=torch.bool)
        for kept, offered in ((self.log_probs, log_probs), (self.tokens, padded), (self.cut, flags)):
            kept[sources] = torch.cat([kept[sources], offered], dim=1)[rows, best]

    def results(self) -> list[list[Hypothesis]]:
        parts = (
            part[:, : self.options.nbest].tolist() for part in (self.tokens, self.log_probs, self.scores, self.cut)
        )
        return [
            [
                Hypothesis([each for each in ids if each != PAD], log_prob, score, cut)
                for ids, log_prob, score, cut in zip(*source, strict=True)
                if score > -torch.inf
            ]
            or [Hypothesis([], 0.0, 0.0, True)]
            for source in zip(*parts, strict=True)
        ]


def beam_search(decoder: Decoder, options: SearchOptions) -> list[list[Hypothesis]]:
    """The `nbest` best summaries of each source.

    A source is done once `beam` hypotheses have retired and no live one leads the best of them. `nbest` plays no
    part in that, so it never changes the first result. If nothing at all may follow, the live ones end as they are.
    """
    beam = options.beam
    log_probs = decoder.next_log_probs()
    live = log_probs.new_zeros(len(log_probs), 1)  # [B, K]; K grows from 1
    retired = _Retired(live, options)
    for length in range(1, options.max_len + 1):
        sources, (count, width) = decoder.sources, live.shape
        rows = torch.arange(count, device=live.device)[:, None]
        before = decoder.tokens.view(count, width, length - 1)

        values, columns = top_k(log_probs, beam + 1)  # of each row, enough to fill the beam beside one EOS
        totals = (live.view(-1, 1) + values).view(count, -1)
        totals, picked = totals.topk(min(2 * beam, totals.size(1)))
        parents = picked // values.size(1)
        ids = decoder.columns.ids_in(columns.view(count, -1).gather(1, picked))

        ends = ids == EOS
        retired.add(
            sources, before[rows, parents[:, :beam]], totals.masked_fill(~ends, -torch.inf)[:, :beam], cut=False
        )
        stuck = totals[:, :1].isneginf() & retired.scores[sources, :1].isneginf()
        previous = live
        live, picked = totals.masked_fill(ends, -torch.inf).topk(min(beam, totals.size(1)))
        parents, ids = parents.gather(1, picked), ids.gather(1, picked)

        scores = retired.scores[sources]
        beaten = scores[:, -1].isfinite() & (live[:, 0] / options.penalty(length) <= scores[:, 0])
        going = ~beaten & live[:, 0].isfinite()
        remaining = going.nonzero()[:, 0]  # the step's one wait for the device
        if len(remaining) < count:
            retired.add(sources, before, previous.masked_fill(~stuck, -torch.inf), cut=True)
        if length == options.max_len:
            tokens = torch.cat([before[rows, parents], ids[..., None]], dim=2)
            retired.add(sources, tokens, live.masked_fill(~going[:, None], -torch.inf), cut=True)
        if length == options.max_len or not len(remaining):
            break
        live = live[remaining]
        decoder.select((parents + rows * width)[remaining].flatten(), remaining if len(remaining) < count else None)
        decoder.extend(ids[remaining])
        log_probs = decoder.next_log_probs()
    return retired.results()
