"""Fit the checker's weights on the tuning half of the sources, and print them for sumtk/scoring/checking/weighing.py.

It is a logistic regression in which a summary counts as its weakest sentence, since most labels are of whole summaries.
Each set, and each label within it, weighs the same. So a support of 0.5 is the threshold for balanced accuracy.
"""

import argparse
from pathlib import Path

import numpy as np
from judged import SETS, Row, Store, first_of_each, half
from stored import stored_checker

from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.sentences import sentences_in
from sumtk.scoring.checking.source import Source, as_document
from sumtk.scoring.checking.weighing import Signs

OF_EACH_LABEL = {"summedits_samsum": 60, "ragtruth_summary": 45}  # the others are used whole
STEPS = 100
RIDGE = 1.0


def signs_of(checker: Checker, row: Row) -> np.ndarray:
    """[sentences, signs + 1], for those that need a model. The last column is for the bias."""
    source = Source(as_document(row.source))
    claims = [each.text for each in sentences_in(row.summary) if not (each.is_label or source.index.copied(each.text))]
    signs = [[*checker.signs(source, claim, source.index.find(claim).premise), 1] for claim in claims]
    return np.array(signs, float).reshape(-1, len(Signs._fields) + 1)


def has_new_number(row: Row) -> bool:
    source = Source(as_document(row.source))
    return any(source.missing_numbers(each.text, "en") for each in sentences_in(row.summary) if not each.is_label)


def fit(summaries: list[np.ndarray], faithful: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Newton's method, with each summary's weakest sentence found anew at each step. The steps shrink, to settle."""
    weights = np.array([*Signs(0.3, 0.3, 0, 0), 0])
    for step in range(STEPS):
        weakest = np.array([signs[(signs @ weights).argmin()] for signs in summaries])
        chances = 1 / (1 + np.exp(-weakest @ weights))
        gradient = weakest.T @ (shares * (chances - faithful)) + RIDGE * weights
        curvature = (weakest.T * shares * chances * (1 - chances)) @ weakest + RIDGE * np.eye(len(weights))
        weights = weights - np.linalg.solve(curvature, gradient) / (2 + step / 5)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the judged sets")
    parser.add_argument("--store", type=Path, default=Path("checking.db"))
    given = parser.parse_args()
    checker = stored_checker(Store(given.store))
    named = [
        (name, row) for name in SETS for row in first_of_each(half(given.folder, name, True), OF_EACH_LABEL.get(name))
    ]
    summaries = [signs_of(checker, row) for _, row in named]
    faithful = np.array([row.faithful for _, row in named])
    sets = np.array([SETS.index(name) for name, _ in named])
    groups = 2 * sets + faithful
    shares = len(named) / (2 * len(SETS)) / np.bincount(groups)[groups]

    # No weight changes the verdict on a summary that is all copied, or that has a new number.
    fitted = [at for at, (_, row) in enumerate(named) if len(summaries[at]) and not has_new_number(row)]
    weights = fit([summaries[at] for at in fitted], faithful[fitted], shares[fitted]).round(2)
    print(f"WEIGHTS = {Signs(*weights[:-1].tolist())}\nBIAS = {weights[-1]}")


if __name__ == "__main__":
    main()
