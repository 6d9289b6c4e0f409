"""Time the whole `sumtk score` command in this checkout and in an older one, and check that both print the same."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Timed(NamedTuple):
    output: bytes
    wall: float
    cpu: float


def score(checkout: Path, arguments: list[str]) -> Timed:
    command = [sys.executable, "-m", "sumtk", "score", "--json", *arguments]  # -m finds the package in `cwd` first
    before = os.times()
    start = time.perf_counter()
    output = subprocess.check_output(command, cwd=checkout)
    wall = time.perf_counter() - start
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Timed(output, wall, cpu)


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", type=Path, help="the other checkout")
    parser.add_argument("--hyp", type=Path, required=True)
    parser.add_argument("--ref", type=Path, required=True)
    parser.add_argument("--protocol", default="cnndm")
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    if not (given.older / "sumtk/__main__.py").is_file():
        parser.error(f"{given.older} is not a checkout of sumtk")
    arguments = ["--hyp", str(given.hyp.resolve()), "--ref", str(given.ref.resolve()), "--protocol", given.protocol]

    older = []
    current = []
    for _ in range(given.repeats):  # in turn, so that both meet the same changes in the machine's speed
        older.append(score(given.older, arguments))
        current.append(score(ROOT, arguments))

    print("| Checkout | Median wall time | Median CPU time |\n| --- | ---: | ---: |")
    for name, runs in (("Older", older), ("This", current)):
        print(f"| {name} | {spread([run.wall for run in runs])} | {spread([run.cpu for run in runs])} |")
    wall = statistics.median(run.wall for run in older) / statistics.median(run.wall for run in current)
    cpu = statistics.median(run.cpu for run in older) / statistics.median(run.cpu for run in current)
    print(f"| Ratio | {wall:.2f} | {cpu:.2f} |")
    if len({run.output for run in older + current}) > 1:
        sys.exit("The two checkouts print different figures.")
    print("\nThe output is identical.")


if __name__ == "__main__":
    main()
