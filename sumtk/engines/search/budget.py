"""The constraint that makes a summary end within a limit, at a place where the model finds an end likely.

Length has M measures: words, characters or both. A closer is a token that brings a summary nearer to its end: a full
stop, then a closing sentence mark, then EOS.

A hypothesis that goes on carries a charge, which rises as its room runs out: the expected cost of having to end soon.
A closer gets the charge back, and so enters the beam wherever the model gives it a fair chance. Finished hypotheses
carry no charge, so they compete by the model's own log-probabilities. One that passes its limit is dropped.

However little room is left, a sentence may not be closed where the model would hardly ever close it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sumtk.engines.search.decoding import Constraint, Step
from sumtk.models.runtime.namespace import Array, gather, masked, namespace

_LEAST_CHANCE = -4.0  # of a closer, in nats below the likeliest token. Chosen by reading, on Reuters' validation data


class Budget(NamedTuple):
    limits: Array  # [B, M]
    costs: Array  # [B, V + S, M]: what each extended id adds to the length
    charges: Array  # [M, R]: by the room that is left, from 0. More room than R - 1 counts as that
    closers: Array  # [C] ids
    ranks: Array  # [C]: from 1, the higher the nearer to the end. Every other token has rank 0


class Account(NamedTuple):
    """Of each hypothesis, before its latest token."""

    room: Array  # [N, M]
    charge: Array  # [N, 1]
    rank: Array  # [N, 1]: of the token before the latest


@dataclass
class WithinBudget(Constraint):
    budget: Budget

    def apply(self, step: Step, state: Account | None) -> Account:
        xp = namespace(step.last)
        limits, costs, charges, closers, ranks = self.budget
        rank = xp.amax(ranks * (step.last == closers), 1)[:, None]
        if state is None:
            room = limits[step.sources]
            carried = 0
        else:
            room = state.room - costs[step.sources, step.last[:, 0]]
            carried = masked(state.charge, rank > state.rank, 0)
        charge = xp.amax(gather(charges, room.clip(0, charges.shape[1] - 1).T), 0)[:, None]

        log_probs = step.log_probs
        every_closer = xp.tile(closers, (len(room), 1))
        chances = gather(log_probs, step.columns.of(every_closer)) - xp.amax(log_probs, 1)[:, None]
        log_probs += masked(carried - charge, (room < 0).any(1)[:, None], -np.inf)
        # A closer that brings the end no nearer, such as a second full stop, is a token like any other.
        step.add(every_closer, masked(charge * (ranks > rank), (chances < _LEAST_CHANCE) & (rank == 0), -np.inf))
        return Account(room, charge, rank)
