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


WEIGHTS = Signs(classifier=0.14, answerer=0.42, new_words=-0.75, new_name=-0.18)
BIAS = 0.03
THRESHOLD = 0.5
# What is left of the support of a sentence with a number that the source lacks, so that it never passes. In the rows
# that were fitted on, 44 of 47 such sentences were in a summary that people had judged wrong.
WITH_NEW_NUMBER = 0.25
RIVAL_LEAD = 0.25  # in log-odds. A sentence fails if it would be this much likelier with another speaker


def odds_of(signs: Signs) -> float:
    return BIAS + sum(weight * sign for weight, sign in zip(WEIGHTS, signs, strict=True))


def probability(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2
