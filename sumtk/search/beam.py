"""Beam search over a batch: the loop round `sumtk.search.step`. Greedy search is a beam of 1."""

import torch
from torch import Tensor

from sumtk.data.vocabulary import EOS, PAD
from sumtk.model.history import reserve
from sumtk.model.nest import select_rows
from sumtk.search.ensemble import Ensemble, States
from sumtk.search.hypothesis import Hypothesis
from sumtk.search.options import SearchOptions
from sumtk.search.step import Beam, beam_step, choose, close

_STEPS_BETWEEN_CHECKS = 4
_STEPS_RESERVED = 64  # at a time, so that a large --max-len costs no memory until it is reached


def beam_search(ensemble: Ensemble, options: SearchOptions, fixed_shapes: bool | None = None) -> list[list[Hypothesis]]:
    """The `nbest` best summaries of each source. `nbest` plays no part in the search, so never changes the first.

    A CPU is quickest if sources leave the batch once they are done. A GPU is quickest if it is seldom asked about that,
    so there the batch keeps its shape. `fixed_shapes` overrides that choice, and the results are the same either way.
    """
    sources = ensemble.sources
    # All hypotheses of a source start alike, so the models take the first step with one row for each source.
    no_tokens = sources.new_full((len(sources), options.max_len), PAD)
    log_probs, states = ensemble.next_log_probs(no_tokens, sources.new_zeros(()), ensemble.first_states)
    penalties = log_probs.new_tensor([options.penalty(length) for length in range(options.max_len + 1)])
    beam = Beam.empty(len(sources), options.beam, options.max_len, like=log_probs)
    beam, states = choose(ensemble, beam, log_probs, states, penalties, options.early_stopping)

    if fixed_shapes is None:
        fixed_shapes = not sources.is_cpu
    drive = _with_fixed_shapes if fixed_shapes else _with_narrowing
    return drive(ensemble, beam, states, penalties, options)


def _with_fixed_shapes(
    ensemble: Ensemble, beam: Beam, states: States, penalties: Tensor, options: SearchOptions
) -> list[list[Hypothesis]]:
    for length in range(1, options.max_len):
        if length % _STEPS_BETWEEN_CHECKS == 0 and beam.done.all():
            break
        if length % _STEPS_RESERVED == 1:
            states = reserve(states, min(_STEPS_RESERVED, options.max_len - length))
        beam, states = beam_step(ensemble, beam, states, penalties, options.early_stopping)
    return _results(close(beam, torch.ones_like(beam.done), penalties), options)


def _with_narrowing(
    ensemble: Ensemble, beam: Beam, states: States, penalties: Tensor, options: SearchOptions
) -> list[list[Hypothesis]]:
    found: dict[int, list[Hypothesis]] = {}
    for length in range(1, options.max_len + 1):
        if beam.done.any():
            beam = close(beam, beam.done, penalties)
        if length == options.max_len:
            beam = close(beam, ~beam.done, penalties)
        if beam.done.any():
            count = len(beam.done)
            leaving = beam.done[:, 0].nonzero()[:, 0]
            results = _results(select_rows(beam, leaving, count), options)
            found.update(zip(ensemble.sources[leaving].tolist(), results, strict=True))
            if len(leaving) == count:
                break

            kept = (~beam.done[:, 0]).nonzero()[:, 0]
            rows = kept[:, None] * options.beam + torch.arange(options.beam, device=kept.device)
            states = select_rows(states, rows.flatten(), count * options.beam)
            beam = select_rows(beam, kept, count)
            ensemble.narrow(kept)
        beam, states = beam_step(ensemble, beam, states, penalties, options.early_stopping)
    return [found[source] for source in range(len(found))]


def _results(beam: Beam, options: SearchOptions) -> list[list[Hypothesis]]:
    best = [part[:, : options.nbest].tolist() for part in beam.finished]
    results = []
    for own in zip(*best, strict=True):
        hypotheses = [
            Hypothesis([each for each in ids if each not in (PAD, EOS)], log_prob, score, cut=EOS not in ids)
            for ids, log_prob, score in zip(*own, strict=True)
            if score > -torch.inf
        ]
        results.append(hypotheses or [Hypothesis([], 0.0, 0.0, cut=True)])
    return results
