"""The checker against people's judgements, on the half of the sources that fit.py never sees.

Intervals are of 95%, from resampling each set's sources. The second table has the rows that release.py scored.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from judged import RELEASE, SETS, Row, Store, area, balanced_accuracy, first_of_each, half
from stored import stored_checker

from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.source import as_document
from sumtk.scoring.checking.verdicts import weakest
from sumtk.scoring.checking.weighing import THRESHOLD

RESAMPLES = 1000


class Scored(NamedTuple):
    """An entry for each summary."""

    source: np.ndarray  # its number
    faithful: np.ndarray
    support: np.ndarray
    release: np.ndarray  # from 0 to 1, or NaN

    def take(self, rows: np.ndarray) -> "Scored":
        return Scored(*(column[rows] for column in self))


Figure = Callable[[Scored], float]
OWN: dict[str, Figure] = {
    "Area": lambda own: area(own.faithful, own.support),
    "Balanced accuracy": lambda own: balanced_accuracy(own.faithful, own.support >= THRESHOLD),
    "Wrong, yet passed": lambda own: 100 * np.mean(own.support[~own.faithful] >= THRESHOLD),
    "Right, yet marked": lambda own: 100 * np.mean(own.support[own.faithful] < THRESHOLD),
}
BESIDE: dict[str, Figure] = {
    "Area": OWN["Area"],
    f"Area, {RELEASE}": lambda own: area(own.faithful, own.release),
    "Difference": lambda own: area(own.faithful, own.support) - area(own.faithful, own.release),
    "Balanced accuracy": OWN["Balanced accuracy"],
    f"The same, {RELEASE} at 50": lambda own: balanced_accuracy(own.faithful, own.release >= 0.5),
}


def scored(checker: Checker, store: Store, rows: list[Row]) -> Scored:
    supports = [weakest(checker.check(as_document(row.source), [row.summary])[0]) or 0 for row in rows]
    release = np.array([store.get(RELEASE, row.source, row.summary) for row in rows], float) / 100
    sources = np.unique([row.source for row in rows], return_inverse=True)[1]
    return Scored(sources, np.array([row.faithful for row in rows]), np.array(supports), release)


def resampled(own: Scored, figures: list[Figure], random: np.random.Generator) -> np.ndarray:
    """[1 + RESAMPLES, figures]. The first row is of the set itself."""
    by_source = [np.flatnonzero(own.source == source) for source in np.unique(own.source)]
    samples = [own]
    while len(samples) <= RESAMPLES:
        sample = own.take(
            np.concatenate([by_source[at] for at in random.integers(len(by_source), size=len(by_source))])
        )
        if 0 < sample.faithful.mean() < 1:
            samples.append(sample)
    return np.array([[figure(sample) for figure in figures] for sample in samples])


def print_table(sets: dict[str, Scored], figures: dict[str, Figure]) -> None:
    random = np.random.default_rng(0)
    draws = {f"`{name}`": resampled(own, list(figures.values()), random) for name, own in sets.items()}
    draws["Mean"] = np.mean(list(draws.values()), axis=0)
    counts = [len(own.source) for own in sets.values()]
    print(f"| Set | Summaries | {' | '.join(figures)} |\n|---|---:|{'---:|' * len(figures)}")
    for (name, values), count in zip(draws.items(), [*counts, sum(counts)], strict=True):
        lows, highs = np.percentile(values[1:], [2.5, 97.5], axis=0)
        cells = [
            f"{value:.1f} ({low:.0f} to {high:.0f})" for value, low, high in zip(values[0], lows, highs, strict=True)
        ]
        print(f"| {name} | {count} | {' | '.join(cells)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the judged sets")
    parser.add_argument("--store", type=Path, default=Path("checking.db"))
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--count", type=int, help="the most summaries of each label to take from a set")
    parser.add_argument("--tuning", action="store_true", help="use the other half, to try a change")
    given = parser.parse_args()
    store = Store(given.store)
    checker = stored_checker(store)
    sets = {
        name: scored(checker, store, first_of_each(half(given.folder, name, given.tuning), given.count))
        for name in given.sets
    }
    print_table(sets, OWN)
    shared = {name: own.take(~np.isnan(own.release)) for name, own in sets.items()}
    if all(0 < own.faithful.sum() < len(own.faithful) for own in shared.values()):
        print_table(shared, BESIDE)


if __name__ == "__main__":
    main()
