"""What a search gives back."""

from typing import NamedTuple


class Hypothesis(NamedTuple):
    ids: list[int]  # extended ids, without EOS
    log_prob: float  # with any bonuses
    score: float  # log_prob over the length penalty
    cut: bool  # it ended without EOS
