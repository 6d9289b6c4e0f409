"""What summaries take from their sources, in statistics that ROUGE does not show."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sumtk.normalizing import normalize
from sumtk.numerals import DASHES, NUMERAL, SPACED_NUMERAL, link
from sumtk.scoring.measures import ngrams, ratio
from sumtk.scoring.scorer import Scorer
from sumtk.scoring.tokens import UNKNOWN_WORD, characters, unicode_words, word_ends
from sumtk.sentences import unmarked

NOVEL_ORDERS = (1, 2, 3)
_MASKED_DIGITS = re.compile(r"(?:(?<![A-Za-z#])|(?<=#[A-Za-z]))#+(?![#\d])")  # not those of C# and #1
_THOUSANDS = re.compile(r"[,\s'’٬](?=[\d#]{3}(?![\d#]))")
_SPACED_THOUSANDS = re.compile(r"\s[\d#]{3}(?![\d#])")
_TOKENIZED_JOINT = re.compile(r"(?<=[\d#]) ([:/\-–]) (?=[\d#])")
_TOKENIZED_TIME = re.compile(r"(?<![\d#])[\d#]{1,2}(?: : [\d#]{2})+(?![\d#])|(?<=[\d#]) / (?=[\d#])")
_ONE_DASH = str.maketrans(DASHES, "-" * len(DASHES))


def describe(summaries: Sequence[str], sources: Sequence[str], scorer: Scorer) -> dict[str, float]:
    """The mean length, and shares in percent. N-grams are of unstemmed words or of characters, pooled over the set."""

    def tokens_of(text: str) -> list[str]:
        return (
            characters(text)
            if scorer.settings.tokens == "characters"
            else unicode_words(text, scorer.settings.language)
        )

    totals: Counter[str] = Counter()
    for summary, source in zip(map(unmarked, summaries), map(unmarked, sources), strict=True):
        tokens = tokens_of(summary)
        source_tokens = tokens_of(source)
        for n in NOVEL_ORDERS:
            own = ngrams(tokens, n)
            known = set(ngrams(source_tokens, n))
            totals[f"{n}grams"] += len(own)
            totals[f"novel_{n}grams"] += sum(ngram not in known for ngram in own)
        trigrams = ngrams(tokens, 3)
        totals["repeated"] += len(trigrams) - len(set(trigrams))
        totals["length"] += len(word_ends(summary, scorer.settings))
        totals["unknown"] += len(UNKNOWN_WORD.findall(summary))
        if _has_unsupported_number(summary, source):
            totals["unsupported"] += 1
    return {
        "length": totals["length"] / len(summaries),
        **{f"novel_{n}grams": 100 * ratio(totals[f"novel_{n}grams"], totals[f"{n}grams"]) for n in NOVEL_ORDERS},
        "repeated_trigrams": 100 * ratio(totals["repeated"], totals["3grams"]),
        "unk_rate": 100 * ratio(totals["unknown"], totals["length"]),
        "unsupported_numbers": 100 * totals["unsupported"] / len(summaries),
    }


class _Pair(NamedTuple):
    """Two numerals that may be one date, time or number, and what links them."""

    left: str
    link: str
    right: str


def _spans(text: str, pattern: re.Pattern[str]) -> list[slice]:
    unmasked = _MASKED_DIGITS.sub(lambda found: "1" * len(found[0]), text)
    return [slice(*found.span()) for found in pattern.finditer(unmasked)]


def _value(numeral: str) -> str:
    """One spelling for `1,200`, `1 200` and `१२००`."""
    numeral = _THOUSANDS.sub("", normalize("NFKC", numeral)).translate(_ONE_DASH).lower()
    return "".join(str(unicodedata.decimal(character, character)) for character in numeral if not character.isspace())


def _masked(value: str) -> str:
    return re.sub(r"\d", "#", value)


def _values(text: str, pattern: re.Pattern[str]) -> set[str]:
    return {_value(text[span]) for span in _spans(text, pattern)}


def _pairs(text: str) -> Iterator[_Pair]:
    for left, right in pairwise(_spans(text, SPACED_NUMERAL)):
        between = link(text[left], text[left.stop : right.start], text[right])
        if between is not None:
            yield _Pair(_value(text[left]), between, _value(text[right]))


def _has_unsupported_number(summary: str, source: str) -> bool:
    known = _values(source, NUMERAL) | _values(source, SPACED_NUMERAL)
    known |= _values(_TOKENIZED_JOINT.sub(r"\1", source), NUMERAL)
    known |= set(map(_masked, known))  # all that a masked number can be checked against
    groups_with_spaces = any(_SPACED_THOUSANDS.search(source[span]) for span in _spans(source, SPACED_NUMERAL))
    summary = _TOKENIZED_TIME.sub(lambda found: found[0].replace(" ", ""), summary)
    for span in _spans(summary, SPACED_NUMERAL):
        if _value(summary[span]) in known:
            continue
        # `6 100` may be two numbers, unless the source shows that a space groups thousands.
        if groups_with_spaces or not _values(summary[span], NUMERAL) <= known:
            return True
    return _has_unsupported_pair(summary, source)


def _has_unsupported_pair(summary: str, source: str) -> bool:
    """Whether the summary links two numerals as the source links others, like `26月11` from `11月26`."""
    known = set(_pairs(source))
    known |= {_Pair(_masked(pair.left), pair.link, _masked(pair.right)) for pair in known}
    links = {pair.link for pair in known}
    return any(pair.link in links and pair not in known for pair in _pairs(summary))
