"""One hypothesis against its references: from counts to precision, recall and F."""

import re
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.scoring.rouge.counting import Counts, find_measure, ratio
from sumtk.scoring.rouge.protocols import PROTOCOLS, resolve
from sumtk.scoring.rouge.tokens import Text, tokenize
from sumtk.text.alphabet import is_foreign
from sumtk.text.sentences import sentences_of

FIGURES = ("precision", "recall", "f1")
Figures = tuple[float, ...]  # in the order of FIGURES, from 0 to 1


class Scorer:
    """Scores single pairs under a protocol, with no warnings and no bootstrap."""

    def __init__(self, protocol: str = "gigaword", **settings: Any) -> None:
        self.protocol = protocol
        self.settings = resolve(protocol, settings)

    def pair(self, hypothesis: str, references: str | Sequence[str], measure: str) -> float:
        """The protocol's reported figure for one measure, from 0 to 1."""
        if not references and not isinstance(references, str):
            raise SumtkError("A summary needs at least one reference.")
        wanted = list(map(self.sentences, [references] if isinstance(references, str) else references))
        return self.figures(self.sentences(hypothesis), wanted, [measure], {})[0][FIGURES.index(self.settings.report)]

    def sentences(self, text: str) -> list[str]:
        return sentences_of(text, self.settings.split_sentences, self.settings.language)

    def figures(
        self, hypothesis: Text, references: list[Text], measures: Sequence[str], counts: dict[str, list[Counts]]
    ) -> list[Figures]:
        """For each of the `measures`. `counts` holds those that a batch has counted already, and gains the others."""
        if missing := [measure for measure in measures if measure not in counts]:
            offered, *wanted = (tokenize(text, self.settings) for text in (hypothesis, *references))
            for measure in missing:
                counts[measure] = [find_measure(measure).compare(offered, reference) for reference in wanted]
        return [self._combine(counts[measure], measure) for measure in measures]

    def _combine(self, counts: list[Counts], measure: str) -> Figures:
        """From a hypothesis's counts against each of its references."""
        exponent = find_measure(measure).exponent
        if self.settings.multi_ref == "mean":
            return tuple(map(fmean, zip(*(self._divide([each], exponent) for each in counts), strict=True)))
        if self.settings.multi_ref == "best":
            counts = [max(counts, key=lambda each: each.rank)]
        return self._divide(counts, exponent)

    def _divide(self, counts: list[Counts], exponent: float) -> Figures:
        hits = reference = hypothesis = 0.0
        for each in counts:
            hits += each.hits
            reference += each.reference
            hypothesis += each.hypothesis
        # The script rounds precision and recall first, and computes F from the rounded values.
        precision = round(ratio(hits, hypothesis) ** exponent, 5)
        recall = round(ratio(hits, reference) ** exponent, 5)
        alpha = self.settings.alpha
        return precision, recall, round(ratio(precision * recall, (1 - alpha) * precision + alpha * recall), 5)


def protocol_for(references: Iterable[Sequence[str]], own: str = "gigaword", language: str = "en") -> str:
    """Where none is named: a model's `own` or the usual one, unless its tokens cannot read the references.

    The summaries have no say, so that all systems on one test set are scored alike.
    """
    if PROTOCOLS[own].tokens != "ascii":
        return own
    is_english = re.split("[-_]", language)[0].lower() == "en"
    return own if is_english and not is_foreign([text for row in references for text in row]) else "unicode"


def scorer_for(protocol: str, language: str) -> Scorer:
    """The scorer of a model's own summaries. The protocols of particular corpora have their language already."""
    return Scorer(protocol, language=language) if protocol == "unicode" else Scorer(protocol)
