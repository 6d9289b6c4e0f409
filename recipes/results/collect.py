"""Read figures out of the recipes' runs: their logs, and what `sumtk score` wrote."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from sumtk.scoring.bootstrap import paired_p_value

MEASURES = ("rouge1", "rouge2", "rougeL")
Json = dict[str, Any]
Figures = dict[str, Json]  # by the run's folder, as in gigaword/small-s2s


def _json_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _scores(scores: Json) -> Json:
    """For each measure, the protocol's figure and its interval."""
    kind, bootstrap = scores["report"], scores["bootstrap"]
    rouge = [
        [round(each, 3) for each in (scores[name][kind], bootstrap[name][kind]["low"], bootstrap[name][kind]["high"])]
        for name in MEASURES
    ]
    statistics = scores.get("statistics", {})
    kept = [name for name in ("repeated_trigrams", "unsupported_numbers") if name in statistics]
    return {"rouge": rouge} | {name: round(statistics[name], 3) for name in kept}


def _training(log: Path) -> Json | None:
    """None for a run that has not ended."""
    events = _json_lines(log)
    if not events or events[-1]["event"] != "end":
        return None
    start = next(each for each in reversed(events) if each["event"] == "start")
    best = next(each for each in reversed(events) if each["event"] == "valid" and each["best"])
    return {
        "parameters": start["parameters"],
        "lr": start["options"]["lr"],
        "perplexity": round(best["perplexity"], 3),
        "pairs": events[-1]["update"] * start["options"]["batch_size"],  # at most: a batch may be smaller
        "cpu_seconds": round(events[-1]["cpu_seconds"]),
    }


def _p_values(own: Path, other: Path, kind: str) -> list[float]:
    """The test that `sumtk score` makes, from its per-example files."""
    first, second = (
        np.array([[example[name][kind] / 100 for name in MEASURES] for example in _json_lines(path)])
        for path in (own, other)
    )
    return [round(paired_p_value(differences, 1000), 6) for differences in (first - second).T]


def _system(study: Path, name: str) -> Json:
    """The size of one system of Huang et al.'s study, and the mean perplexity and training time of its seeds."""
    arch, _, bottleneck = name.partition(" + ")
    pattern = f"{study.name}-{arch}-{'bottleneck' if bottleneck else 'no-bottleneck'}-seed*/log.jsonl"
    runs = [run for log in study.parent.glob(pattern) if (run := _training(log))]
    means = {key: round(fmean(run[key] for run in runs), 3) for key in ("perplexity", "cpu_seconds")}
    return {"parameters": runs[0]["parameters"]} | means


def _study(study: Path) -> Figures:
    """A row for each system, from the tables that `sumtk score --group-seeds` wrote into the folder `study`."""
    systems: Figures = {}
    for path in sorted(study.glob("*.json")):
        output = "-".join(path.stem.split("-")[:2])  # test-beam12-s2s.json is a further table of test-beam12
        rows = json.loads(path.read_bytes())["systems"]
        for row in rows:
            if row["name"] not in systems:
                systems[row["name"]] = {"seeds": row["seeds"]} | _system(study, row["name"])
            scores = systems[row["name"]].setdefault(output, {"p_values": {}})
            scores["rouge"] = [[round(row[name][key], 3) for key in ("mean", "std")] for name in MEASURES]
            if row is not rows[0]:
                scores["p_values"][rows[0]["name"]] = [round(row["p_values"][name], 6) for name in MEASURES]
    return {f"{study.parent.name}/{study.name}/{name}": system for name, system in systems.items()}


def collect(runs: Path) -> Figures:
    figures: Figures = {}
    for page in sorted(runs.glob("*/huang-*/report.html")):  # the last thing that a study writes
        figures |= _study(page.parent)
    trained = [log.parent for log in runs.glob("*/*/log.jsonl") if not log.parent.name.startswith("huang-")]
    published = [scores.parent for scores in runs.glob("*/published*/test.json")]
    for run in sorted(trained + published):
        corpus = run.parent.name
        found = _training(run / "log.jsonl") if run in trained else {}
        if found is None:
            continue
        figures[f"{corpus}/{run.name}"] = found
        lead = f"{corpus}/full/lead" if run.name.startswith("full-") else f"{corpus}/lead"  # their test sets differ
        for path in sorted(run.glob("*.json")):
            scores, examples = json.loads(path.read_bytes()), path.with_suffix(".jsonl")
            found[path.stem] = _scores(scores)
            if "lead" in scores:
                figures.setdefault(lead, {})[path.stem] = _scores(scores["lead"])
            flat = run.with_name(run.name.replace("-hier_", "-"))  # what a hierarchical model is tested against
            if flat != run and (flat / examples.name).exists():
                found[path.stem]["p_values"] = {flat.name: _p_values(examples, flat / examples.name, scores["report"])}
    return figures
