"""Build the tables of docs/results.md from finished runs: `python recipes/results/build.py [WORK]`.

Figures are read from the runs' own logs and scores under WORK (runs/gigaword), and kept in figures.json, so that a
table can be filled over several sittings.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
FIGURES, PAGE = HERE / "figures.json", HERE.parents[1] / "docs/results.md"
MEASURES = ("rouge1", "rouge2", "rougeL")
Json = dict[str, Any]


def rouge(scores: Json) -> list[list[float]]:
    """For each measure: the reported figure and its interval."""
    kind, bootstrap = scores["report"], scores["bootstrap"]
    return [
        [round(each, 2) for each in (scores[name][kind], bootstrap[name][kind]["low"], bootstrap[name][kind]["high"])]
        for name in MEASURES
    ]


def collect(work: Path, figures: Json) -> None:
    for duc in sorted(work.glob("small-*/duc2004.json")):
        run = duc.parent
        scores = {name: json.loads((run / f"{name}.json").read_text()) for name in ("test", "duc2004")}
        log = {entry["event"]: entry for entry in map(json.loads, (run / "log.jsonl").read_text().splitlines())}
        options = log["start"]["options"]
        figures["lead"] = {name: rouge(each["lead"]) for name, each in scores.items()}
        figures[run.name.removeprefix("small-")] = {name: rouge(each) for name, each in scores.items()} | {
            "parameters": log["start"]["parameters"],
            "cpu_seconds": round(log["end"]["cpu_seconds"]),
            "lr": options["lr"],
        }


def shown(measures: list[list[float]]) -> str:
    return " / ".join(f"{value:.1f} ±{(high - low) / 2:.1f}" for value, low, high in measures)


def systems_table(figures: Json) -> str:
    lines = [
        "| SYSTEM | Gigaword F1 | DUC-2004 recall | Parameters | Rate | Training |",
        "|---|---|---|---:|---:|---:|",
    ]
    for name, row in sorted(figures.items(), key=lambda item: -item[1]["test"][0][0]):
        cells = [
            "lead baseline" if name == "lead" else f"`{name}`",
            shown(row["test"]),
            shown(row["duc2004"]),
            "",
            "",
            "",
        ]
        if name != "lead":
            cells[3:] = f"{row['parameters'] / 1e6:.1f}M", f"{row['lr']:g}", f"{row['cpu_seconds'] / 60:.1f} min"
        lines.append(f"| {' | '.join(cells)} |")
    wanted = {"abs_plus", *(path.stem for path in (HERE.parent / "gigaword/small").glob("*.toml"))}
    if missing := sorted(wanted - figures.keys()):
        lines.append(f"\nNot measured yet: {', '.join(f'`{name}`' for name in missing)}.")
    return "\n".join(lines)


if __name__ == "__main__":
    figures = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
    collect(Path(sys.argv[1] if sys.argv[1:] else "runs/gigaword"), figures)
    rows = (f" {json.dumps(name)}: {json.dumps(row)}" for name, row in sorted(figures.items()))
    FIGURES.write_text("{\n" + ",\n".join(rows) + "\n}\n")
    page = PAGE.read_text(encoding="utf-8")
    page = re.sub(r"(?s)(<!-- systems -->\n).*?(<!-- end -->)", rf"\1{systems_table(figures)}\n\2", page)
    PAGE.write_text(page, encoding="utf-8")
