"""Read figures out of the recipes' runs: their logs, and what `sumtk score` wrote."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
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


def _baselines(run: Path) -> Iterator[Path]:
    """What a run is tested against. In Huang et al.'s study, that is s2s, and itself without the bottleneck."""
    if run.name.endswith("-hier_cross_s2s"):
        yield run.with_name(run.name.replace("hier_", ""))
    if found := re.fullmatch(r"(huang-\w+-\d+)-(\w+)-(.*)", run.name):
        study, arch, bottleneck = found.groups()
        for name in (f"{study}-s2s-{bottleneck}", f"{study}-{arch}-no-bottleneck"):
            if name != run.name:
                yield run.with_name(name)


def _p_values(own: Path, other: Path, kind: str) -> list[float]:
    """The test that `sumtk score` makes, from its per-example files."""
    first, second = (
        np.array([[example[name][kind] / 100 for name in MEASURES] for example in _json_lines(path)])
        for path in (own, other)
    )
    return [round(paired_p_value(differences, 1000), 6) for differences in (first - second).T]


def collect(runs: Path) -> Figures:
    figures: Figures = {}
    trained = [log.parent for log in runs.glob("*/*/log.jsonl")]
    published = [scores.parent for scores in runs.glob("*/published*/test.json")]
    for run in sorted(trained + published):
        corpus = run.parent.name
        found = _training(run / "log.jsonl") if run in trained else {}
        if found is None:
            continue
        figures[f"{corpus}/{run.name}"] = found
        for path in sorted(run.glob("*.json")):
            scores, examples = json.loads(path.read_bytes()), path.with_suffix(".jsonl")
            found[path.stem] = _scores(scores)
            if "lead" in scores:
                figures.setdefault(f"{corpus}/lead", {})[path.stem] = _scores(scores["lead"])
            for baseline in _baselines(run):
                if (other := baseline / examples.name).exists():
                    tests = found[path.stem].setdefault("p_values", {})
                    tests[baseline.name] = _p_values(examples, other, scores["report"])
    return figures
