"""Beam search over a batch. Greedy search is a beam of 1.

A step is a function from arrays to arrays of the same shapes, and reads no value in Python. B sources have K hypotheses
each, in N = B*K rows of at most L tokens. A place that holds no hypothesis has the log-probability -inf. A step does
only what the next one needs, since a GPU pays for each operation however small. Which hypotheses have finished, and
which sources are done, `Trail` works out from the steps' choices.
"""

from typing import NamedTuple

import numpy as np

from sumtk.data.vocabulary import BOS, EOS, PAD
from sumtk.engines.search.decoding import Decoding, States
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.engines.search.trail import Choice, Trail
from sumtk.models.runtime.namespace import Array, gather, masked, namespace, on_host, padded, top_k
from sumtk.models.search_options import SearchOptions


class Beam(NamedTuple):
    """The hypotheses that are still being written."""

    tokens: Array  # [N, L]: `length` ids, then PAD
    last: Array  # [N, 1]: the latest id, or BOS
    log_probs: Array  # [N, 1]
    length: Array  # a scalar: the steps taken
    states: States


def first_step(decoding: Decoding, width: int, max_len: int) -> tuple[Beam, Choice]:
    """All hypotheses of a source start alike, so the models take this step with one row for each source."""
    xp = namespace(decoding.sources)
    last = xp.full_like(decoding.sources[:, None], BOS)
    empty = Beam(
        tokens=xp.full((len(last), max_len), PAD, device=last.device),
        last=last,
        log_probs=xp.zeros_like(last, dtype=xp.float32),
        length=xp.zeros_like(last[0, 0]),
        states=decoding.first_states,
    )
    return beam_step(decoding, empty, width)


def beam_step(decoding: Decoding, beam: Beam, width: int) -> tuple[Beam, Choice]:
    """Extend `beam` by one token, to `width` hypotheses for each source."""
    log_probs, states = decoding.next_log_probs(beam.tokens, beam.length, beam.last, beam.states)
    count = len(log_probs)
    sources = len(decoding.sources)

    # The 2K best extensions of each source. At most K of them are EOS, so at least K can go on.
    totals, parents, columns = decoding.best_extensions(log_probs, beam.log_probs.reshape(sources, -1), width)
    if (missing := width - totals.shape[1]) > 0:  # the first step, with a beam that is wider than the vocabulary
        totals = padded(totals, 0, missing, -np.inf)
        parents = padded(parents, 0, missing)
        columns = padded(columns, 0, missing, PAD)
    ids = decoding.columns.ids_in(columns)

    # The K best that do not end go on.
    going, picked = top_k(masked(totals, ids == EOS, -np.inf), width, stable=True)
    choice = Choice(
        best_log_probs=totals[:, :width],
        best_ids=ids[:, :width],
        best_parents=parents[:, :width],
        log_probs=going,
        ids=gather(ids, picked),
        parents=gather(parents, picked),
    )

    first_rows = namespace(ids).arange(0, count, count // sources, device=ids.device)
    rows = (first_rows[:, None] + choice.parents).reshape(-1)
    last = choice.ids.reshape(-1, 1)
    tokens = beam.tokens[rows]
    tokens[:, beam.length[None]] = last
    return Beam(tokens, last, going.reshape(-1, 1), beam.length + 1, decoding.select(states, rows, count)), choice


def with_narrowing(decoding: Decoding, options: SearchOptions) -> list[list[Hypothesis]]:
    """The `nbest` best summaries of each source. A source leaves the batch once it is done, as suits a CPU."""
    trail = Trail(len(decoding.sources), options)
    beam, choice = first_step(decoding, options.beam, 1)
    for length in range(1, options.max_len + 1):
        sources = on_host(decoding.sources)
        trail.add(Choice(*map(on_host, choice)), sources)
        if length == options.max_len or trail.done.all():
            break
        if trail.done[sources].any():
            rows = decoding.go_on_with(~trail.done[sources], options.beam)
            states = decoding.select(beam.states, rows, len(beam.tokens))
            beam = Beam(beam.tokens[rows], beam.last[rows], beam.log_probs[rows], beam.length, states)
        beam, choice = beam_step(decoding, beam._replace(tokens=padded(beam.tokens, 0, 1, PAD)), options.beam)
    return trail.results()
