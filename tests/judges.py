"""A checker that needs no model."""

from sumtk.scoring.checking.checker import Checker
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
