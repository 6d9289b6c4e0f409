"""What int8 changes: the checker's support beside that of the same models in float32, on rows of the tuning half."""

import argparse
from pathlib import Path

import numpy as np
from judged import first_of_each, half

from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.judges import Judge
from sumtk.scoring.checking.source import as_document


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the judged sets")
    parser.add_argument("--count", type=int, default=12, help="of each label")
    given = parser.parse_args()
    rows = first_of_each(half(given.folder, "qags_xsum", True), given.count)
    converted = Checker.open()
    exact = Checker([Judge(judge.model, "cpu", is_int8=False) for judge in converted.judges])
    pairs = []
    for row in rows:
        document = as_document(row.source)
        pairs += zip(*(checker.check(document, [row.summary])[0] for checker in (converted, exact)), strict=True)
    gaps = np.abs([ours.support - theirs.support for ours, theirs in pairs])
    changed = sum(ours.verdict != theirs.verdict for ours, theirs in pairs)
    print(f"{len(pairs)} sentences: supports differ by {gaps.mean():.4f}, at most {gaps.max():.4f}")
    print(f"{changed} verdicts differ")


if __name__ == "__main__":
    main()
