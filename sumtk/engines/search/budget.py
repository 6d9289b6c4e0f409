"""The constraint that makes a summary end within a `Budget`, at a place where the model finds an end likely.

A hypothesis that goes on carries a charge, which rises as its room runs out: the expected cost of having to end soon.
A closer gets the charge back, and so enters the beam wherever the model gives it a fair chance. Finished hypotheses
carry no charge, so they compete by the model's own log-probabilities. One that passes its limit is dropped.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from sumtk.data.budget import Budget
from sumtk.engines.search.constraints import Constraint, Prefix, add_to
from sumtk.models.columns import Columns


class Account(NamedTuple):
    """Of each hypothesis, before its latest token."""

    room: Tensor  # [N, M]
    charge: Tensor  # [N, 1]
    rank: Tensor  # [N, 1]: of the token before the latest


class WithinBudget(Constraint):
    def __init__(self, budget: Budget, device: torch.device) -> None:
        self.limits = torch.from_numpy(budget.limits).to(device)
        self.costs = torch.from_numpy(budget.costs).to(device)
        self.charges = torch.from_numpy(budget.charges).to(device)
        self.closers = torch.from_numpy(budget.closers).to(device)
        self.ranks = torch.from_numpy(budget.ranks).to(device)

    def apply(self, log_probs: Tensor, columns: Columns, prefix: Prefix, state: Account | None) -> Account:
        rank = (self.ranks * (prefix.last == self.closers)).amax(1, keepdim=True)
        if state is None:
            room = self.limits[prefix.sources]
            carried = self.charges.new_zeros(len(room), 1)
        else:
            room = state.room - self.costs[prefix.sources, prefix.last[:, 0]]
            carried = state.charge.masked_fill(rank > state.rank, 0)
        charge = self.charges.gather(1, room.clamp(0, self.charges.size(1) - 1).T).amax(0)[:, None]

        change = (carried - charge).masked_fill((room < 0).any(1, keepdim=True), -torch.inf)
        log_probs += change.to(log_probs.dtype)
        # A closer that brings the end no nearer, such as a second full stop, is a token like any other.
        add_to(log_probs, columns, self.closers.repeat(len(room), 1), charge * (self.ranks > rank))
        return Account(room, charge, rank)
