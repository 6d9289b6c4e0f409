"""A batch's `Rules`, as constraints on the search in torch."""

import torch

from sumtk.engines.engine import Rules
from sumtk.engines.search.budget import WithinBudget
from sumtk.engines.search.constraints import Barred, Constraint, FollowAutomaton


def constraints_for(rules: Rules, device: torch.device) -> list[Constraint]:
    constraints: list[Constraint] = []
    if rules.barred is not None:
        constraints.append(Barred(torch.from_numpy(rules.barred).to(device)))
    if rules.automaton is not None:
        constraints.append(FollowAutomaton(rules.automaton, device))
    if rules.budget is not None:
        constraints.append(WithinBudget(rules.budget, device))
    return constraints
