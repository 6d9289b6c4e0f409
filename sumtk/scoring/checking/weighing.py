"""The default checker's models, and how their answers and the words that the source lacks add up to one figure.

`recipes/checking/fit.py` gives the weights. They hold for these commits alone.
"""

import math
from typing import NamedTuple

from sumtk.scoring.checking.judges import Published

CLASSIFIER = Published("MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb")
ANSWERER = Published("google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2", is_asked=True)


class Signs(NamedTuple):
    """Of one sentence."""

    classifier: float  # log-odds
    answerer: float
    new_words: float  # the share of its words that its evidence lacks
    new_name: float  # 1 if it has one that the source lacks
    new_number: float


WEIGHTS = Signs(classifier=0.2, answerer=0.4, new_words=-2.0, new_name=-0.5, new_number=-1.5)
BIAS = 0.0
THRESHOLD = 0.5


def support_of(signs: Signs) -> float:
    return probability(BIAS + sum(weight * sign for weight, sign in zip(WEIGHTS, signs, strict=True)))


def probability(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2
