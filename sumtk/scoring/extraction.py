"""What summaries take from their sources, in statistics that ROUGE does not show."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from sumtk.scoring.measures import ngrams, ratio
from sumtk.scoring.scorer import Scorer
from sumtk.scoring.tokens import UNKNOWN_WORD, characters, unicode_words, word_ends
from sumtk.sentences import unmarked

NOVEL_ORDERS = (1, 2, 3)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*|(?<![A-Za-z#])#+(?:[.,]#+)*(?![#\d])")
_THOUSANDS = re.compile(r",(?=[\d#]{3}(?![\d#]))")


def describe(summaries: Sequence[str], sources: Sequence[str], scorer: Scorer) -> dict[str, float]:
    """The mean length, and shares in percent. N-grams are of unstemmed words or of characters, pooled over the set."""
    tokens_of = characters if scorer.settings.tokens == "characters" else unicode_words
    totals: Counter[str] = Counter()
    for summary, source in zip(map(unmarked, summaries), map(unmarked, sources), strict=True):
        tokens, source_tokens = tokens_of(summary), tokens_of(source)
        for n in NOVEL_ORDERS:
            own, known = ngrams(tokens, n), set(ngrams(source_tokens, n))
            totals[f"{n}grams"] += len(own)
            totals[f"novel_{n}grams"] += sum(ngram not in known for ngram in own)
        trigrams = ngrams(tokens, 3)
        totals["repeated"] += len(trigrams) - len(set(trigrams))
        totals["length"] += len(word_ends(summary, scorer.settings))
        totals["unknown"] += len(UNKNOWN_WORD.findall(summary))
        totals["unsupported"] += _has_unsupported_number(summary, source)
    return {
        "length": totals["length"] / len(summaries),
        **{f"novel_{n}grams": 100 * ratio(totals[f"novel_{n}grams"], totals[f"{n}grams"]) for n in NOVEL_ORDERS},
        "repeated_trigrams": 100 * ratio(totals["repeated"], totals["3grams"]),
        "unk_rate": 100 * ratio(totals["unknown"], totals["length"]),
        "unsupported_numbers": 100 * totals["unsupported"] / len(summaries),
    }


def _numbers(text: str) -> set[str]:
    return {_THOUSANDS.sub("", number) for number in _NUMBER.findall(unicodedata.normalize("NFKC", text))}


def _has_unsupported_number(summary: str, source: str) -> bool:
    known = _numbers(source)
    shapes = {re.sub(r"\d", "#", number) for number in known}  # all that a masked number can be checked against
    return bool(_numbers(summary) - known - shapes)
