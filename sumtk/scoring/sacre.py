"""BLEU and chrF, by sacreBLEU.

Its public functions give one figure for a test set. Intervals and tests need each example's counts, so this calls the
two methods that its own significance tests are built on.
"""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
import sacrebleu

from sumtk.core.progress import progress
from sumtk.scoring.measured import Pooled
from sumtk.scoring.other_measures import MeasureOptions, Texts
from sumtk.scoring.rouge.tokens import UNSPACED_LETTER
from sumtk.text.sentences import unicode_pattern, unmarked

_EXAMPLES_AT_ONCE = 500  # chrF's n-grams of a whole test set would take gigabytes


class Bleu:
    def __init__(self, options: MeasureOptions, texts: Texts) -> None:
        self._references = texts.references
        tokenizer = options.bleu_tokenizer or _tokenizer_for([row[0] for row in texts.references])
        self._corpus = sacrebleu.BLEU(tokenize=tokenizer, force=True)  # `force` leaves the warning to us
        self._sentence = sacrebleu.BLEU(tokenize=tokenizer, effective_order=True)  # as in its sentence_bleu

    def measure(self, summaries: Sequence[str]) -> Pooled:
        measured = _measure("BLEU", self._corpus, self._sentence, summaries, self._references)
        for tokenizer in (self._corpus.tokenizer, getattr(self._corpus.tokenizer, "_post_tokenizer", None)):
            if clear := getattr(type(tokenizer).__call__, "cache_clear", None):  # it keeps 65,536 texts of any length
                clear()
        return measured

    def pitfalls(self, summaries: Sequence[str]) -> list[str]:
        if sum(unmarked(text).endswith(" .") for text in summaries) > len(summaries) / 2:
            return ["The hypotheses seem to be tokenized. sacreBLEU's figures are meant for untokenized text."]
        return []


def _tokenizer_for(references: list[str]) -> str:
    """13a parts words at spaces, and zh also between Han characters."""

    def most_hold(pattern: str) -> bool:
        found = (not text.isascii() and unicode_pattern(pattern).search(text) for text in references)
        return sum(map(bool, found)) > len(references) / 2

    if not most_hold(UNSPACED_LETTER + "{4}"):
        return "13a"
    return "char" if most_hold(rf"[{UNSPACED_LETTER}--\p{{Han}}]") else "zh"


class Chrf:
    def __init__(self, options: MeasureOptions, texts: Texts) -> None:
        self._references = texts.references
        self._metric = sacrebleu.CHRF()

    def measure(self, summaries: Sequence[str]) -> Pooled:
        return _measure("chrF", self._metric, self._metric, summaries, self._references)

    def pitfalls(self, summaries: Sequence[str]) -> list[str]:
        return []


def _measure(title: str, corpus: Any, sentence: Any, summaries: Sequence[str], references: list[list[str]]) -> Pooled:
    """`corpus` scores the test set, and `sentence` a single example."""
    counts = []
    with progress(title, len(summaries), "summaries") as advance:
        for start in range(0, len(summaries), _EXAMPLES_AT_ONCE):
            offered = list(map(unmarked, summaries[start : start + _EXAMPLES_AT_ONCE]))
            rows = [list(map(unmarked, row)) for row in references[start : start + _EXAMPLES_AT_ONCE]]
            counts += corpus._extract_corpus_statistics(offered, list(zip_longest(*rows)))  # None is no reference
            advance(len(offered))
    sizes = set(map(len, references))
    signature = corpus.get_signature()
    signature.update("nrefs", sizes.pop() if len(sizes) == 1 else "var")  # it has seen only the last examples'
    examples = np.array([[_score(sentence, each)] for each in counts])
    return Pooled(str(signature), examples, np.array(counts), partial(_score, corpus))


def _score(metric: Any, counts: list[int]) -> float:
    return min(float(metric._compute_score_from_stats(counts).score), 100.0)  # a perfect BLEU is 100.00000000000004
