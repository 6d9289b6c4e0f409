"""Time and peak memory of the data steps on synthetic text of Gigaword's size, and Moses on one and two workers."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from models import table
from tools import SUMTK, run
from workload import SOURCE, TARGET, zipf_lines

NEWS = Path(__file__).resolve().parents[1] / "synthetic_news.py"


def write_pairs(count: int) -> None:
    random = np.random.default_rng(1)
    for suffix, mean in (("src", SOURCE), ("tgt", TARGET)):
        with Path(f"pairs.{suffix}").open("w") as file:
            for start in range(0, count, 10_000):
                file.write(
                    zipf_lines(random.integers(mean // 2, mean * 3 // 2 + 1, min(10_000, count - start)), random)
                )


def seconds_to_first_update() -> float:
    """Until the update is logged, so it includes that update."""
    command, start = [*SUMTK, "train", "--log-interval", "1", "--overwrite"], time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if re.match(r"train \|", line))
        process.kill()
    return time.perf_counter() - start


def scale(pairs: int) -> None:
    rows = [["Pairs", "preprocess", "binarize", "train, to the end of its first update"]]
    for count in (pairs // 10, pairs):
        write_pairs(count)
        steps = run(*SUMTK, "preprocess", "--train", "pairs", "--tokenizer", "none"), run(*SUMTK, "binarize")
        shown = (f"{step.seconds:.0f} s, {step.memory:.0f} MB" for step in steps)
        rows.append([f"{count:,}", *shown, f"{seconds_to_first_update():.1f} s"])
    table(*rows)


def moses(pairs: int) -> None:
    run(sys.executable, NEWS, "news", pairs)
    splits = "--train", "news/train", "--valid", "news/valid"
    one, two = (run(*SUMTK, "preprocess", *splits, "--workers", n, "--destdir", f"text{n}").seconds for n in (1, 2))
    same = all(path.read_bytes() == Path("text2", path.name).read_bytes() for path in Path("text1").iterdir())
    table(
        ["Pairs through Moses", "1 worker", "2 workers", "Ratio", "Identical output"],
        [f"{pairs:,}", f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}x", "yes" if same else "NO"],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3_800_000, help="0 skips that part")
    parser.add_argument("--moses-pairs", type=int, default=100_000, help="0 skips that part")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if given.moses_pairs:
            moses(given.moses_pairs)
        if given.pairs:
            scale(given.pairs)
