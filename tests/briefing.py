"""Made-up documents, and a writer that needs no model, for the tests of briefs."""

import random
from dataclasses import dataclass

from judges import word_checker

from sumtk import Summarizer
from sumtk.core.options import fields
from sumtk.summarizing.backend import Passage
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summary
from sumtk.text.sentences import split_finely

TOPICS = {
    "harbour": "harbour cranes berths ships cargo dredging",
    "school": "school teachers pupils classrooms lessons exams",
    "clinic": "clinic nurses patients vaccines wards surgery",
    "railway": "railway tracks signals trains platforms tickets",
    "library": "library shelves readers archives loans catalogues",
    "orchard": "orchard apples growers harvest frost cider",
}
_VERBS = ["improved", "delayed", "doubled", "changed", "needed", "replaced", "followed", "supported"]


def sentences_on(topic, count, seed=0):
    """Each has a made-up word of its own, so that no two say the same."""
    draw = random.Random(f"{topic}{seed}")
    words = TOPICS[topic].split()

    def made_up():
        return "".join(draw.choice("bdfgklmnprtvz") + draw.choice("aiou") for _ in range(3))

    return [
        f"New {draw.choice(words)} {draw.choice(_VERBS)} the {made_up()} {draw.choice(words)} "
        f"and the {made_up()} {made_up()} that the council had."
        for _ in range(count)
    ]


def report(sentences_each=30):
    """A paragraph for every five sentences, and a section for each topic."""
    parts = ["Review of the town", "This report examines how the council ran six services of the town last year."]
    for topic in TOPICS:
        own = sentences_on(topic, sentences_each)
        parts += [topic.title(), *(" ".join(own[at : at + 5]) for at in range(0, len(own), 5))]
    return "\n\n".join(parts)


def first_two(text):
    return [" ".join(split_finely(text)[:2])]


@dataclass
class Scripted:
    """`answer` gives a text's candidates. A token is a word."""

    answer: object = first_two
    window: int = 600
    name = "a script"
    accepted = fields(GenerateOptions)
    language = "en"
    tokenized = writes_pieces = reads_tags = instructable = False

    def __post_init__(self):
        self.defaults = {"max_source_len": self.window, "long": "whole", "allow_new_names": False}
        self.texts = []

    def settle(self, options):
        return options

    def read(self, request, options):
        length = len(request.text.split())
        return Passage(number=request.number, text=request.text, length=length, truncated=length > self.window)

    def split(self, passage, options):
        words = passage.text.split()
        pieces = [words[at : at + self.window] for at in range(0, len(words), self.window)]
        return [Passage(number=passage.number, text=" ".join(each), length=len(each)) for each in pieces]

    def write(self, passages, options, traces):
        read = [" ".join(each.text.split(" ")[: self.window]) for each in passages]
        self.texts += read
        return [[Summary(text, -1.0, -1.0) for text in self.answer(each)[: options.nbest]] for each in read]


def scripted(answer=first_two, window=600):
    summarizer = Summarizer(Scripted(answer, window))
    summarizer.checker = word_checker()
    return summarizer
