"""One step of beam search, as a function from tensors to tensors of the same shapes. It reads no value in Python.

B sources have K hypotheses each, of at most L tokens. A place that holds no hypothesis has the log-probability -inf.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from sumtk.data.vocabulary import EOS, PAD
from sumtk.model.nest import select_rows
from sumtk.search.ensemble import Ensemble, States

_BLOCK = 64


class Finished(NamedTuple):
    """The K best hypotheses of each source that will get no more tokens, best first."""

    tokens: Tensor  # [B, K, L], with their EOS if they wrote one
    log_probs: Tensor  # [B, K]
    scores: Tensor  # [B, K]: after the length penalty


class Beam(NamedTuple):
    tokens: Tensor  # [B, K, L]: the hypotheses that are still being written
    log_probs: Tensor  # [B, K]
    finished: Finished
    done: Tensor  # [B, 1]: further steps change nothing for these sources
    length: Tensor  # a scalar: the steps taken

    @classmethod
    def empty(cls, sources: int, width: int, max_len: int, like: Tensor) -> "Beam":
        """One hypothesis for each source, with no token yet. `like` gives the device and the type of scores."""
        tokens = like.new_full((sources, width, max_len), PAD, dtype=torch.long)
        nothing = like.new_full((sources, width), -torch.inf)
        log_probs = nothing.clone()
        log_probs[:, 0] = 0
        done = like.new_zeros(sources, 1, dtype=torch.bool)
        return cls(tokens, log_probs, Finished(tokens, nothing, nothing), done, like.new_zeros((), dtype=torch.long))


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


def _take(tokens: Tensor, places: Tensor) -> Tensor:
    """The hypotheses [B, M, L] at `places` [B, M] of `tokens`."""
    return tokens.gather(1, places[..., None].expand(-1, -1, tokens.size(2)))


def _keep_best(old: Finished, new: Finished) -> Finished:
    scores, places = torch.cat([old.scores, new.scores], dim=1).topk(old.scores.size(1))
    tokens = _take(torch.cat([old.tokens, new.tokens], dim=1), places)
    return Finished(tokens, torch.cat([old.log_probs, new.log_probs], dim=1).gather(1, places), scores)


def choose(
    ensemble: Ensemble, beam: Beam, log_probs: Tensor, states: States, penalties: Tensor, early_stopping: bool
) -> tuple[Beam, States]:
    """Extend the beam by one token, given the next token's `log_probs` and the `states` that came with them.

    Those have a row for each hypothesis or, at the first step, for each source. `penalties` [L + 1] goes by length.
    """
    sources, width = beam.log_probs.shape
    rows_per_source = len(log_probs) // sources
    length = beam.length + 1
    penalty = penalties.index_select(0, length.view(1))

    # The 2K best extensions of each source. At most K of them are EOS, so at least K can go on.
    best_log_probs, best_columns = top_k(log_probs, width + 1)
    choices = best_log_probs.size(1)
    so_far = beam.log_probs.masked_fill(beam.done, -torch.inf)[:, :rows_per_source]
    totals = (so_far.reshape(-1, 1) + best_log_probs).view(sources, -1)
    columns = best_columns.view(sources, -1)
    if totals.size(1) < width:  # the first step, with a beam that is wider than the vocabulary
        columns = F.pad(columns, (0, width - totals.size(1)), value=PAD)
        totals = F.pad(totals, (0, width - totals.size(1)), value=-torch.inf)
    totals, picked = totals.topk(min(2 * width, totals.size(1)))
    parents = picked // choices
    ids = ensemble.columns.ids_in(columns.gather(1, picked))
    extended = _take(beam.tokens, parents).index_copy_(2, beam.length.view(1), ids[..., None])
    ends = ids == EOS

    # An extension by EOS finishes its hypothesis, if it is among the K best.
    ended = totals.masked_fill(~ends, -torch.inf)[:, :width]
    finished = _keep_best(beam.finished, Finished(extended[:, :width], ended, ended / penalty))

    # The K best of the others go on.
    going, picked = totals.masked_fill(ends, -torch.inf).topk(width)
    parents = parents.gather(1, picked)
    tokens = _take(extended, picked)

    # A source is settled once K hypotheses have finished, and no unfinished one scores above the best of them.
    settled = finished.scores[:, -1:].isfinite()
    if not early_stopping:
        settled &= going[:, :1] / penalty <= finished.scores[:, :1]
    going = going.masked_fill(settled, -torch.inf)
    done = ~going[:, :1].isfinite()

    # If no token at all may follow and none has finished, the hypotheses stay as they were, to be the result.
    stuck = done & finished.scores[:, :1].isneginf()
    tokens = torch.where(stuck[..., None], beam.tokens, tokens)
    going = torch.where(stuck, beam.log_probs, going)

    first_rows = torch.arange(0, len(log_probs), rows_per_source, device=parents.device)[:, None]
    rows = first_rows + parents if rows_per_source > 1 else first_rows.expand_as(parents)
    return Beam(tokens, going, finished, done, length), select_rows(states, rows.flatten(), len(log_probs))


def close(beam: Beam, closing: Tensor, penalties: Tensor) -> Beam:
    """Let the unfinished hypotheses of the sources in `closing` [B, 1] compete with the finished ones."""
    offered = beam.log_probs.masked_fill(~closing, -torch.inf)
    scores = offered / penalties[(beam.tokens != PAD).sum(-1)]
    return beam._replace(
        log_probs=beam.log_probs.masked_fill(closing, -torch.inf),
        finished=_keep_best(beam.finished, Finished(beam.tokens, offered, scores)),
        done=beam.done | closing,
    )


def beam_step(
    ensemble: Ensemble, beam: Beam, states: States, penalties: Tensor, early_stopping: bool
) -> tuple[Beam, States]:
    """Any step but the first."""
    log_probs, states = ensemble.next_log_probs(beam.tokens.flatten(0, 1), beam.length, states)
    return choose(ensemble, beam, log_probs, states, penalties, early_stopping)
