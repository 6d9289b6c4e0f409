"""Time the whole `sumtk generate` command on synthetic texts, against a stand-in server that takes a fixed time."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from stand_in import Asked, StandIn, first_sentence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=0.1, help="that each request takes")
    parser.add_argument("--concurrency", type=int, nargs="+", default=[8, 64])
    given = parser.parse_args()
    openings = [f"This is text {number}." for number in range(given.texts)]
    texts = "".join(
        opening + " The ferry came back to port." * (20 + at % 60) + "\n" for at, opening in enumerate(openings)
    )

    def answer(asked: Asked) -> str:
        time.sleep(given.seconds)
        return first_sentence(asked)

    print("| --concurrency | Requests | Wall time | sumtk's CPU time |\n|---:|---:|---:|---:|")
    for concurrency in given.concurrency:
        with StandIn(answer) as server:
            command = [sys.executable, "-m", "sumtk", "generate", *server.flags, "--concurrency", str(concurrency)]
            before = os.times()
            start = time.perf_counter()
            written = subprocess.run(command, input=texts, stdout=subprocess.PIPE, text=True, check=True).stdout
            wall = time.perf_counter() - start
        after = os.times()
        if written.splitlines() != openings:
            sys.exit("The summaries are wrong, or out of order.")
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        print(f"| {concurrency} | {len(server.asked):,} | {wall:.1f} s | {cpu:.1f} s |")


if __name__ == "__main__":
    main()
