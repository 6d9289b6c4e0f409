"""Write the tables of docs/results.md: `python recipes/results/build.py [RUNS]`.

Figures are read from the recipes' output under RUNS (runs/) and kept in figures.json, so a run that is not there
keeps its row. With --check, nothing is read or written, and the exit status says whether the page matches that file.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from collect import collect
from tables import TABLES

HERE = Path(__file__).resolve().parent
FIGURES, PAGE = HERE / "figures.json", HERE.parents[1] / "docs/results.md"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="?", type=Path, default=Path("runs"))
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    figures = json.loads(FIGURES.read_bytes())
    if not arguments.check:
        if not (found := collect(arguments.runs)):
            sys.exit(f"error: {arguments.runs} holds no finished run. Run a recipe first, or name its runs folder.")
        for name, run in found.items():  # a baseline gathers its test sets from several runs
            figures[name] = figures.get(name, {}) | run if name.endswith("/lead") else run
    figures = dict(sorted(figures.items()))
    before = PAGE.read_text(encoding="utf-8")
    page = re.sub(
        r"(?s)<!-- table (\w+) -->\n.*?<!-- end -->",
        lambda place: f"<!-- table {place[1]} -->\n{TABLES[place[1]](figures)}\n<!-- end -->",
        before,
    )
    if arguments.check:
        sys.exit(None if page == before else f"error: the tables of {PAGE} are not those of {FIGURES}.")
    rows = (f" {json.dumps(name)}: {json.dumps(run)}" for name, run in figures.items())
    FIGURES.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
