"""Faithfulness: the checker's support for each summary, which is that of its weakest sentence."""

import logging
from collections.abc import Sequence

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.core.progress import progress
from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.language import language_of
from sumtk.scoring.checking.source import as_document
from sumtk.scoring.checking.verdicts import weakest
from sumtk.scoring.measured import Measured
from sumtk.scoring.other_measures import MeasureOptions, Texts
from sumtk.scoring.signature import hash_references, signature_line

_SAMPLE = 50  # the sources whose language is looked at before any work is done


class Faithfulness:
    def __init__(self, options: MeasureOptions, texts: Texts) -> None:
        self._sources = texts.sources
        self._checker = Checker.open(options.checker, options.device)
        sample = texts.sources[:: max(1, len(texts.sources) // _SAMPLE)]
        if 2 * sum(not self._checker.reads(language_of(source)) for source in sample) > len(sample):
            raise SumtkError(
                "The sources are not in English, which is all that sumtk's checker reads. "
                "Give --checker an entailment classifier for their language."
            )
        self._checker.load()
        sources = hash_references([[source] for source in texts.sources])
        self._signature = signature_line({**self._checker.describe(), "sources": sources})

    def measure(self, summaries: Sequence[str]) -> Measured:
        supports = []
        unchecked = 0
        with progress("Faithfulness", len(summaries), "summaries") as advance:
            for summary, source in zip(summaries, self._sources, strict=True):
                (verdicts,) = self._checker.check(as_document(source), [summary])
                support = weakest(verdicts)
                unchecked += bool(verdicts) and support is None
                supports.append(support or 0.0)
                advance(1)
        if unchecked:
            message = "%s of the summaries, or their sources, are not in English. Their faithfulness counts as 0."
            logging.getLogger("sumtk").warning(message, f"{unchecked:,}")
        return Measured(self._signature, 100 * np.array(supports)[:, None])

    def pitfalls(self, summaries: Sequence[str]) -> list[str]:
        return []
