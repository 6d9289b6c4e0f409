"""The time and memory of `sumtk summarize` with no flag, start and checking included. Needs Linux.

The files are JSON Lines, gzipped, with `text`. A document is made by joining their texts up to a number of words.
Summarize one text of each kind first, so that its model has been converted.
"""

import argparse
import gzip
import json
import os
import re
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

from tools import SUMTK, run, table


def document(path: Path, words: int) -> str:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        text = "\n".join(json.loads(line)["text"] for line in file)
    *_, last = islice(re.finditer(r"\S+", text), words)
    return text[: last.end()]


def row(kind: str, text: str, cores: int, repeats: int) -> list[str]:
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with tempfile.NamedTemporaryFile("w", suffix=".txt", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        command = "taskset", "-c", allowed, *SUMTK, "summarize", file.name, "--device", "cpu"
        runs = [run(*command, OMP_NUM_THREADS=str(cores), SUMTK_CONFIG=os.devnull) for _ in range(repeats)]
    seconds, memory = median(each.seconds for each in runs), max(each.memory for each in runs)
    return [kind, f"{len(text.split()):,}", str(cores), f"{seconds:.1f}", f"{memory:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, nargs="+", help="one file for each kind of text")
    parser.add_argument("--words", type=int, nargs="+", default=[12_000, 120_000])
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    cases = [(path.name.partition(".")[0], document(path, words)) for path in given.texts for words in given.words]
    rows = [row(kind, text, given.cores, given.repeats) for kind, text in cases]
    table(["Text", "Words", "Cores", "Seconds", "Peak MB"], *rows)


if __name__ == "__main__":
    main()
