"""One step of beam search, as a function from tensors to tensors of the same shapes. It reads no value in Python.

B sources have K hypotheses each, in N = B*K rows of at most L tokens. A place that holds no hypothesis has the
log-probability -inf. A step does only what the next one needs, since a GPU pays for each operation however small.
Which hypotheses have finished, and which sources are done, `Trail` works out from the steps' choices.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.data.vocabulary import BOS, EOS, PAD
from sumtk.engines.pytorch.ensemble import Ensemble, States
from sumtk.engines.search.trail import Choice
from sumtk.models.history import reorder
from sumtk.models.nest import select_rows

_BLOCK = 64


class Beam(NamedTuple):
    """The hypotheses that are still being written."""

    tokens: Tensor  # [N, L]: `length` ids, then PAD
    last: Tensor  # [N, 1]: the latest id, or BOS
    log_probs: Tensor  # [N, 1]
    length: Tensor  # a scalar: the steps taken
    states: States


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


def first_step(ensemble: Ensemble, width: int, max_len: int) -> tuple[Beam, Choice[Tensor]]:
    """All hypotheses of a source start alike, so the models take this step with one row for each source."""
    sources = ensemble.sources
    empty = Beam(
        tokens=sources.new_full((len(sources), max_len), PAD),
        last=sources.new_full((len(sources), 1), BOS),
        log_probs=sources.new_zeros(len(sources), 1, dtype=torch.float32),
        length=sources.new_zeros(()),
        states=ensemble.first_states,
    )
    return beam_step(ensemble, empty, width)


def beam_step(ensemble: Ensemble, beam: Beam, width: int) -> tuple[Beam, Choice[Tensor]]:
    """Extend `beam` by one token, to `width` hypotheses for each source."""
    log_probs, states = ensemble.next_log_probs(beam.tokens, beam.length, beam.states, beam.last)
    count = len(log_probs)
    sources = len(ensemble.sources)

    # The 2K best extensions of each source. At most K of them are EOS, so at least K can go on.
    best_log_probs, best_columns = top_k(log_probs, width + 1)
    totals = (beam.log_probs + best_log_probs).view(sources, -1)
    columns = best_columns.view(sources, -1)
    if totals.size(1) < width:  # the first step, with a beam that is wider than the vocabulary
        columns = F.pad(columns, (0, width - totals.size(1)), value=PAD)
        totals = F.pad(totals, (0, width - totals.size(1)), value=-torch.inf)
    totals, picked = totals.topk(min(2 * width, totals.size(1)))
    ids = ensemble.columns.ids_in(columns.gather(1, picked))
    parents = picked // best_columns.size(1) if count > sources else torch.zeros_like(picked)

    # The K best that do not end go on.
    going, picked = totals.masked_fill(ids == EOS, -torch.inf).topk(width)
    choice = Choice(
        best_log_probs=totals[:, :width],
        best_ids=ids[:, :width],
        best_parents=parents[:, :width],
        log_probs=going,
        ids=ids.gather(1, picked),
        parents=parents.gather(1, picked),
    )

    first_rows = torch.arange(0, count, count // sources, device=picked.device)
    rows = (first_rows[:, None] + choice.parents).flatten()
    last = choice.ids.view(-1, 1)
    tokens = beam.tokens.index_select(0, rows).index_copy_(1, beam.length.view(1), last)
    states = reorder(states, rows) if len(rows) == count else select_rows(states, rows, count)
    return Beam(tokens, last, going.view(-1, 1), beam.length + 1, states), choice
