"""A limit on the length of a batch's summaries, as arrays that any engine can apply.

Length has M measures: words, characters or both. A closer is a token that brings a summary nearer to its end: a full
stop, then a closing sentence mark, then EOS. `search/budget.py` says how search uses them.
"""

from typing import NamedTuple

import numpy as np


class Budget(NamedTuple):
    limits: np.ndarray  # [B, M]
    costs: np.ndarray  # [B, V + S, M]: what each extended id adds to the length
    charges: np.ndarray  # [M, R]: by the room that is left, from 0. More room than R - 1 counts as that
    closers: np.ndarray  # [C] ids
    ranks: np.ndarray  # [C]: from 1, the higher the nearer to the end. Every other token has rank 0
