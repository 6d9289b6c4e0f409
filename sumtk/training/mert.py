"""Minimum error rate training (Och 2003) of the extractive features' weights, which makes ABS into ABS+.

A language model's weight is one number, so that is chosen by decoding with a few values.
"""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sumtk.core.progress import progress
from sumtk.data.arrays import pad_rows
from sumtk.engines.search.extractive import Extractive
from sumtk.scoring import Scorer
from sumtk.summarizing.backend import Request
from sumtk.summarizing.neural.backend import NeuralBackend
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summarized
from sumtk.summarizing.summarizer import Summarizer

log = logging.getLogger("sumtk")
BOUNDS = np.array([[-10.0, 10.0]] * 3 + [[-10.0, 0.0]])  # reordering can only be a penalty
_RESTARTS = 8
_FIRST_LM_WEIGHTS = (0.0, 0.1, 0.2, 0.4, 0.8)
_MOST_LM_WEIGHT = 10
_CLOSEST_LM_WEIGHTS = 0.025  # nearer ones differ by chance alone


class Pool(NamedTuple):
    """One source's candidates. Under weights w, the winner has the highest base + features @ w."""

    base: np.ndarray  # [C]
    features: np.ndarray  # [C, 4]
    quality: np.ndarray  # [C]


def quality(pools: Sequence[Pool], weights: np.ndarray) -> float:
    return float(np.mean([pool.quality[np.argmax(pool.base + pool.features @ weights)] for pool in pools]))


def _envelope(intercepts: np.ndarray, slopes: np.ndarray, low: float, high: float) -> tuple[list[float], list[int]]:
    """Where, between `low` and `high`, each line of the upper envelope starts to lead, and which line that is."""
    starts = [low]
    lines = [int(np.argmax(intercepts + slopes * low))]
    while len(steeper := np.flatnonzero(slopes > slopes[lines[-1]])):
        crossings = (intercepts[lines[-1]] - intercepts[steeper]) / (slopes[steeper] - slopes[lines[-1]])
        if crossings.min() >= high:
            break
        starts.append(max(float(crossings.min()), starts[-1]))
        lines.append(int(steeper[crossings.argmin()]))
    return starts, lines


def _line_search(pools: Sequence[Pool], weights: np.ndarray, axis: int) -> np.ndarray:
    """`weights`, with one of them moved to the middle of its best interval."""
    others = np.where(np.arange(len(weights)) == axis, 0, weights)
    (low, high) = BOUNDS[axis]
    points = [low]
    changes = [0.0]
    for pool in pools:
        starts, lines = _envelope(pool.base + pool.features @ others, pool.features[:, axis], low, high)
        points += starts[1:]
        changes += np.diff(pool.quality[lines]).tolist()
    order = np.argsort(points, kind="stable")
    edges = np.append(np.array(points)[order], high)
    gains = np.array(changes)[order].cumsum()
    best = np.argmax(np.where(np.diff(edges) > 1e-6, gains, -np.inf))
    others[axis] = edges[best : best + 2].mean()
    return others


def optimise(pools: Sequence[Pool], weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Coordinate ascent from `weights` and from random points near them. Never worse than `weights` on `pools`."""
    found = []
    for start in [weights, *(weights + random.normal(size=(_RESTARTS, len(weights)))).clip(*BOUNDS.T)]:
        best = (quality(pools, start), start)
        improved = True
        while improved:
            improved = False
            for axis in range(len(weights)):
                moved = _line_search(pools, best[1], axis)
                if (value := quality(pools, moved)) > best[0] + 1e-9:
                    best = (value, moved)
                    improved = True
        found.append(best)
    return max(found, key=lambda each: each[0])[1]


def _lines(summarizer: Summarizer, result: Summarized, options: GenerateOptions) -> np.ndarray:
    """[C, 5]: each summary's log-probability without bonuses, and its features, all over its length penalty."""
    assert isinstance(summarizer.backend, NeuralBackend) and result.source
    extractive = Extractive(summarizer.backend.arrays([result.source]).source, options.extractive_weights)
    ids = pad_rows([each.ids for each in result.summaries])
    features = extractive.totals(ids, np.zeros(len(ids), np.int64))
    base = np.array([each.log_prob for each in result.summaries]) - features @ options.extractive_weights
    penalties = [[options.penalty(len(each.ids) if each.cut else len(each.ids) + 1)] for each in result.summaries]
    return np.column_stack([base, features]) / penalties


def tune(
    summarizer: Summarizer,
    sources: Sequence[Request],
    references: Sequence[Sequence[str]],
    given: Mapping[str, Any],
    scorer: Scorer,
    measure: str,
    rounds: int,
) -> list[float]:
    """Decode, add to the pools, optimise, and repeat. Gives the weights whose own decoding scored best."""
    options = summarizer.options(given)
    seen: list[dict[tuple[int, ...], list[float]]] = [{} for _ in sources]
    weights = np.zeros(4)
    tried = []
    random = np.random.default_rng(1)
    for number in range(rounds + 1):
        options = dataclasses.replace(options, nbest=options.beam, extractive_weights=tuple(weights.tolist()))
        before = sum(map(len, seen))
        total = 0.0
        with progress(f"round {number}", len(sources), "inputs") as advance:
            for result, own, candidates in zip(summarizer.results(sources, options), references, seen, strict=True):
                for summary, line in zip(result.summaries, _lines(summarizer, result, options), strict=True):
                    if tuple(summary.ids) not in candidates:
                        candidates[tuple(summary.ids)] = [*line, scorer.pair(summary.text, own, measure)]
                total += candidates[tuple(result.summaries[0].ids)][-1]
                advance(1)
        tried.append((total, weights.tolist()))
        log.info("round %d | %s %.2f | weights %s", number, measure, 100 * total / len(sources), weights.round(2))
        if number == rounds or sum(map(len, seen)) == before:
            break
        tables = (np.array(list(candidates.values())) for candidates in seen)
        weights = optimise([Pool(table[:, 0], table[:, 1:5], table[:, 5]) for table in tables], weights, random)
    return max(tried, key=lambda each: each[0])[1]


def tune_lm_weight(
    summarizer: Summarizer,
    sources: Sequence[Request],
    references: Sequence[Sequence[str]],
    given: Mapping[str, Any],
    scorer: Scorer,
    measure: str,
    rounds: int,
) -> float:
    """The first round tries a wide range, and each further one either side of the best. A tie goes to the lower."""
    scores: dict[float, float] = {}
    weights: Sequence[float] = _FIRST_LM_WEIGHTS
    for number in range(1, rounds + 1):
        for weight in weights:
            options = summarizer.options({**given, "lm_weight": weight})
            with progress(f"weight {weight:g}", len(sources), "inputs") as advance:
                results = zip(summarizer.results(sources, options, advance=advance), references, strict=True)
                total = sum(scorer.pair(result.summaries[0].text, own, measure) for result, own in results)
            scores[weight] = 100 * total / len(sources)
            log.info("round %d | %s %.2f | lm weight %g", number, measure, scores[weight], weight)
        best = max(sorted(scores), key=scores.__getitem__)
        weights = _beside(best, sorted(scores))
    return best


def _beside(best: float, tried: Sequence[float]) -> list[float]:
    """Half way from `best` to each neighbour in `tried`, which is sorted. Above the highest, half as much again."""
    at = tried.index(best)
    neighbours = [tried[max(at - 1, 0)], tried[at + 1] if at + 1 < len(tried) else 2 * best]
    halves = [round((best + other) / 2, 4) for other in neighbours]
    return [half for half in halves if round(abs(half - best), 4) >= _CLOSEST_LM_WEIGHTS and half <= _MOST_LM_WEIGHT]
