"""A checker that needs no model, and the real one."""

import pytest

from sumtk import SumtkError
from sumtk.core.hub import CONFIG, locate
from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.judges import Judge
from sumtk.scoring.checking.weighing import ANSWERER, CLASSIFIER
from sumtk.scoring.checking.words import content_keys


class WordJudge:
    """It believes a claim if the premise has all of its words, and remembers what it was asked."""

    is_int8 = True

    def __init__(self):
        self.asked = []

    def odds(self, premise, claim):
        self.asked.append((premise, claim))
        return 8.0 - 12 * len(set(content_keys(claim)) - set(content_keys(premise)))

    def is_name(self, word):
        return False

    def load(self):
        pass


def word_checker(threshold=0.5):
    """It is weighed, and reads English alone, as sumtk's own does."""
    return Checker([WordJudge(), WordJudge()], threshold)


def real_checker():
    """In float32, which needs no conversion."""
    for model in (CLASSIFIER, ANSWERER):
        try:
            locate(model.name, model.revision, [CONFIG]).weight_files()
        except SumtkError:
            pytest.skip(f"{model.name} cannot be had")
    return Checker([Judge(model, "cpu", is_int8=False) for model in (CLASSIFIER, ANSWERER)])
