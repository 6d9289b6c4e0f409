"""What each ROUGE measure counts in one hypothesis and one reference (Lin 2004, as ROUGE-1.5.5 computes it)."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from sumtk.core.errors import SumtkError
from sumtk.scoring.rouge.tokens import Tokens

DEFAULT_MEASURES = ("rouge1", "rouge2", "rougeL")
WEIGHT = 1.2  # of ROUGE-W: a run of k matches is worth k ** WEIGHT
# For one summary and one reference. These measures take time, and most take memory, that grows with the product.
MOST_TOKEN_PAIRS = {"rougeL": 1_000_000_000, "rougeW": 10_000_000}
MOST_SENTENCE_PASSES = 20_000_000  # the sentences of one text times the tokens of the other
MOST_SKIP_BIGRAMS = 2_000_000  # in one text
_CURE = "Choose another --measure, or cut the texts with --word-limit."
Units = list[tuple[str, ...]]


class Counts(NamedTuple):
    hits: float
    reference: float
    hypothesis: float
    rank: float  # what the best of several references is chosen by


class Measure(NamedTuple):
    compare: Callable[[Tokens, Tokens], Counts]
    exponent: float = 1.0  # of precision and recall


@cache
def find_measure(name: str) -> Measure:
    if re.fullmatch(r"rouge[1-9]", name):
        return Measure(partial(_overlap, partial(ngrams, n=int(name[-1]))))
    if skip := re.fullmatch(r"rougeS(U?)(\*|0|[1-9][0-9]?)", name):
        gap = None if skip[2] == "*" else int(skip[2])
        return Measure(partial(_overlap, partial(_skip_bigrams, gap=gap, unigrams=bool(skip[1]))))
    if name == "rougeL":
        return Measure(_longest_subsequence)
    if name == "rougeW":
        return Measure(_weighted_subsequence, 1 / WEIGHT)
    raise SumtkError(
        f"There is no measure {name!r}. Choose rouge1 to rouge9, rougeL, rougeW, "
        "rougeS or rougeSU with the longest gap (rougeSU4; rougeSU* for any gap), "
        "or for a whole test set bleu, chrf, bertscore or faithfulness."
    )


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def ngrams(tokens: list[str], n: int) -> Units:
    return list(zip(*[tokens[start:] for start in range(n)], strict=False))


def _skip_bigrams(tokens: list[str], gap: int | None, unigrams: bool) -> Units:
    distances = range(1, len(tokens) if gap is None else min(gap + 2, len(tokens)))
    if sum(len(tokens) - distance for distance in distances) > MOST_SKIP_BIGRAMS:
        raise SumtkError(
            f"A text of {len(tokens):,} tokens is over the limit of {MOST_SKIP_BIGRAMS:,} skip-bigrams for rougeS and "
            "rougeSU. Choose a smaller gap, as in rougeSU4, or cut the texts with --word-limit."
        )
    units = ngrams(tokens[:-1], 1) if unigrams else []  # the script leaves the last token out
    for distance in distances:
        units += zip(tokens, tokens[distance:], strict=False)
    return units


def _overlap(units_of: Callable[[list[str]], Units], hypothesis: Tokens, reference: Tokens) -> Counts:
    offered = units_of(hypothesis.flat)
    wanted = units_of(reference.flat)
    distinct = set(offered)
    if len(distinct) == len(offered):  # as in most headlines; sets are much faster than counters
        hits = len(distinct.intersection(wanted))
    else:
        hits = (Counter(offered) & Counter(wanted)).total()
    return Counts(hits, len(wanted), len(offered), round(ratio(hits, len(wanted)), 5))


def _check_size(measure: str, hypothesis: Tokens, reference: Tokens) -> None:
    offered = sum(map(len, hypothesis.sentences))
    wanted = sum(map(len, reference.sentences))
    if offered * wanted > MOST_TOKEN_PAIRS[measure]:
        raise SumtkError(
            f"Texts of {offered:,} and {wanted:,} tokens are over the limit of {measure}: "
            f"the two lengths multiplied may be {MOST_TOKEN_PAIRS[measure]:,}. {_CURE}"
        )
    sentences = len(hypothesis.sentences) * len(reference.sentences)
    if max(sentences, len(hypothesis.sentences) * wanted, len(reference.sentences) * offered) > MOST_SENTENCE_PASSES:
        raise SumtkError(
            f"Texts of {len(hypothesis.sentences):,} and {len(reference.sentences):,} sentences are over the limit of "
            f"{measure}: the sentences of one times the tokens of the other may be {MOST_SENTENCE_PASSES:,}. {_CURE}"
        )


def _longest_subsequence(hypothesis: Tokens, reference: Tokens) -> Counts:
    _check_size("rougeL", hypothesis, reference)
    offered = set().union(*hypothesis.sentences)
    matched = []
    for sentence in reference.sentences:
        masks: dict[str, int] = {}
        for position, token in enumerate(sentence):
            if token in offered:  # a mask for every token would fill the square of a long sentence
                masks[token] = masks.get(token, 0) | 1 << position
        union = {position for other in hypothesis.sentences for position in _common_positions(sentence, masks, other)}
        matched += [sentence[position] for position in union]
    hits = len(matched)
    size = sum(map(len, reference.sentences))
    if max(len(hypothesis.sentences), len(reference.sentences)) > 1:  # only then can a token match too often
        hits = (Counter(matched) & Counter(hypothesis.flat) & Counter(reference.flat)).total()
    return Counts(hits, size, len(hypothesis.flat), ratio(hits, size))


def _common_positions(reference: list[str], masks: dict[str, int], hypothesis: list[str]) -> Iterator[int]:
    """The reference positions of the one longest common subsequence that the script picks.

    Each column of the usual table is one integer, whose bit i is set where row i + 1 is no larger than row i.
    """
    everything = column = (1 << len(reference)) - 1
    columns = []
    for token in hypothesis:
        matches = column & masks.get(token, 0)
        column = ((column + matches) | (column - matches)) & everything
        columns.append(column)
    i = len(reference) - 1
    j = len(hypothesis) - 1
    while i >= 0 and j >= 0:
        if reference[i] == hypothesis[j]:
            yield i
            i = i - 1
            j = j - 1
        elif columns[j] >> i & 1:
            i -= 1
        else:
            j -= 1


def _weighted_subsequence(hypothesis: Tokens, reference: Tokens) -> Counts:
    _check_size("rougeW", hypothesis, reference)
    unused = Counter(hypothesis.flat) & Counter(reference.flat)
    hits = size = 0.0
    for sentence in reference.sentences:
        union = {position for other in hypothesis.sentences for position in _weighted_positions(sentence, other)}
        run = 0
        for position in sorted(union):
            if unused[sentence[position]]:  # a used-up token neither extends a run nor ends it
                unused[sentence[position]] -= 1
                run += 1
                if position + 1 not in union:
                    hits += run**WEIGHT
                    run = 0
        size += len(sentence) ** WEIGHT
    # The script weights the reference's size twice, so that identical texts score below 1.
    return Counts(hits, size**WEIGHT, len(hypothesis.flat) ** WEIGHT, ratio(hits, size) ** (1 / WEIGHT))


def _weighted_positions(reference: list[str], hypothesis: list[str]) -> Iterator[int]:
    table = [[0.0] * (len(hypothesis) + 1)]
    runs = [0] * (len(hypothesis) + 1)
    for token in reference:
        above = table[-1]
        row = [0.0]
        next_runs = [0]
        for j, other in enumerate(hypothesis):
            if token == other:
                row.append(above[j] + (runs[j] + 1) ** WEIGHT - runs[j] ** WEIGHT)
                next_runs.append(runs[j] + 1)
            else:
                row.append(max(above[j + 1], row[j]))
                next_runs.append(0)
        table.append(row)
        runs = next_runs
    i = len(reference)
    j = len(hypothesis)
    while i and j:
        if reference[i - 1] == hypothesis[j - 1]:
            yield i - 1
            i = i - 1
            j = j - 1
        elif table[i - 1][j] >= table[i][j - 1]:
            i -= 1
        else:
            j -= 1
