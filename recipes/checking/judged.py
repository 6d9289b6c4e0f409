"""Summaries that people have judged, in two halves by source, and a store that lets a stopped run go on.

A set is NAME.jsonl.gz, whose rows have `source`, `summary` and `faithful`. docs/checking.md says who labelled each.
Nothing here imports sumtk, since release.py runs under another version.
"""

import gzip
import hashlib
import json
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

SETS = ("qags_cnndm", "qags_xsum", "aggrefact_cliff_xsum", "summedits_samsum", "ragtruth_summary")
RELEASE = "0.2.0"  # in the store, the name of that version's measure


class Row(NamedTuple):
    source: str
    summary: str
    faithful: bool


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def half(folder: Path, name: str, is_tuning: bool) -> list[Row]:
    """Hashes decide the halves and the rows' order, so the first rows are a random sample that never changes."""
    with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [Row(each["source"], each["summary"], each["faithful"]) for each in map(json.loads, file)]
    sources = sorted({row.source for row in rows}, key=digest)
    tuning = set(sources[: len(sources) // 2])
    chosen = [row for row in rows if (row.source in tuning) == is_tuning]
    return sorted(chosen, key=lambda row: digest(row.source + row.summary))


def first_of_each(rows: list[Row], count: int | None) -> list[Row]:
    """Up to `count` faithful rows, and as many others. Neither measure below depends on their ratio."""
    return [row for label in (True, False) for row in [each for each in rows if each.faithful == label][:count]]


def area(faithful: np.ndarray, scores: np.ndarray) -> float:
    """Under the ROC curve: how often a faithful summary scores above an unfaithful one. A tie counts a half."""
    return 50 * float(1 + np.sign(scores[faithful][:, None] - scores[~faithful]).mean())


def balanced_accuracy(faithful: np.ndarray, passed: np.ndarray) -> float:
    return 50 * float(passed[faithful].mean() + 1 - passed[~faithful].mean())


class Store:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, isolation_level=None, timeout=60)
        self._database.execute("pragma synchronous = off")
        self._database.execute("create table if not exists o (k text primary key, v real)")

    def get(self, *parts: str) -> float | None:
        row = self._database.execute("select v from o where k = ?", [digest(json.dumps(parts))]).fetchone()
        return row and row[0]

    def kept(self, work_out: Callable[[], float], *parts: str) -> float:
        if (value := self.get(*parts)) is None:
            value = work_out()
            self._database.execute("insert or replace into o values (?, ?)", [digest(json.dumps(parts)), value])
        return value
