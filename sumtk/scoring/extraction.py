"""What summaries take from their sources, in statistics that ROUGE does not show."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from sumtk.scoring.rouge.counting import ngrams, ratio
from sumtk.scoring.rouge.scorer import Scorer
from sumtk.scoring.rouge.tokens import UNKNOWN_WORD, characters, unicode_words, word_ends
from sumtk.text.cleaning import normalize
from sumtk.text.numerals import DASHES, NUMERAL, SPACED_NUMERAL, link
from sumtk.text.sentences import unmarked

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
        if unsupported_numbers(summary, source):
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


def numeral_value(numeral: str) -> str:
    """One spelling for `1,200`, `1 200` and `१२००`."""
    numeral = _THOUSANDS.sub("", normalize("NFKC", numeral)).translate(_ONE_DASH).lower()
    return "".join(str(unicodedata.decimal(character, character)) for character in numeral if not character.isspace())


def _masked(value: str) -> str:
    return re.sub(r"\d", "#", value)


def _values(text: str, pattern: re.Pattern[str]) -> set[str]:
    return {numeral_value(text[span]) for span in _spans(text, pattern)}


def _pairs(text: str) -> Iterator[tuple[_Pair, slice]]:
    for left, right in pairwise(_spans(text, SPACED_NUMERAL)):
        between = link(text[left], text[left.stop : right.start], text[right])
        if between is not None:
            yield _Pair(numeral_value(text[left]), between, numeral_value(text[right])), slice(left.start, right.stop)


class _Known(NamedTuple):
    """What a source says in digits, and the masked forms of it, which are all that a masked number can match."""

    values: set[str]
    pairs: set[_Pair]
    groups_with_spaces: bool


@lru_cache(maxsize=1)  # a report asks about each system's summary of one source in a row
def _known(source: str) -> _Known:
    values = _values(source, NUMERAL) | _values(source, SPACED_NUMERAL)
    values |= _values(_TOKENIZED_JOINT.sub(r"\1", source), NUMERAL)
    pairs = {pair for pair, _ in _pairs(source)}
    return _Known(
        values | set(map(_masked, values)),
        pairs | {_Pair(_masked(pair.left), pair.link, _masked(pair.right)) for pair in pairs},
        any(_SPACED_THOUSANDS.search(source[span]) for span in _spans(source, SPACED_NUMERAL)),
    )


def unsupported_numbers(summary: str, source: str) -> list[slice]:
    """Where the summary has a number that the source lacks.

    That includes two numerals that it links as the source links others, like `26月11` from `11月26`.
    """
    if not _spans(summary, SPACED_NUMERAL):
        return []
    known = _known(source)
    gaps = {at for time in _TOKENIZED_TIME.finditer(summary) for at in range(*time.span()) if summary[at] == " "}
    places = [at for at in range(len(summary)) if at not in gaps]  # of each character of `joined`, in the summary
    joined = "".join(summary[at] for at in places)
    found = []
    for span in _spans(joined, SPACED_NUMERAL):
        if numeral_value(joined[span]) in known.values:
            continue
        # `6 100` may be two numbers, unless the source shows that a space groups thousands.
        if known.groups_with_spaces or not _values(joined[span], NUMERAL) <= known.values:
            found.append(span)
    links = {pair.link for pair in known.pairs}
    found += [span for pair, span in _pairs(joined) if pair.link in links and pair not in known.pairs]
    return [slice(places[span.start], places[span.stop - 1] + 1) for span in found]
