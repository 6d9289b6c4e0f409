"""The training and validation curves of a report, as data for the page to draw."""

import math
from collections.abc import Sequence
from typing import Any

from sumtk.apps.reports.runs import Run
from sumtk.apps.reports.score_tables import title
from sumtk.apps.reports.systems import run_label
from sumtk.scoring.rouge.counting import DEFAULT_MEASURES

MOST_POINTS = 1000  # of one run in one chart
Point = tuple[int, float | None]  # an update and its figure. None, for one that was not finite, breaks the line
_MAIN = [("train", "loss"), *(("valid", name) for name in ("loss", "perplexity", *DEFAULT_MEASURES))]
_KINDS = {"train": "Training", "valid": "Validation"}
_TITLES = {
    **{measure: title(measure) for measure in DEFAULT_MEASURES},
    "nll": "negative log-likelihood",
    "lr": "learning rate",
    "grad_norm": "gradient norm",
    "tokens_per_second": "tokens a second",
    "distinct": "share of distinct summaries",
}
_NOT_CURVES = {"update", "epoch", "skipped", "out_of_memory"}
_LEAD = "lead_"


def charts(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """A chart for each figure that any run has logged, with the main ones first."""
    logged = dict.fromkeys(
        (kind, name)
        for kind in _KINDS
        for run in runs
        for event in getattr(run, kind)
        for name, value in event.items()
        if is_figure(value) and name not in _NOT_CURVES and not name.startswith(_LEAD)
    )
    ordered = [each for each in _MAIN if each in logged] + [each for each in logged if each not in _MAIN]
    return [_chart(runs, kind, name) for kind, name in ordered]


def is_figure(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300  # which NaN is not


def _chart(runs: Sequence[Run], kind: str, name: str) -> dict[str, Any]:
    lines = []
    leads = set()
    for run in runs:
        events = [event for event in getattr(run, kind) if name in event]
        if not events:
            continue
        points = _thinned([(event["update"], _rounded(event[name])) for event in events])
        best = run.best["update"] if run.best and kind == "valid" else None
        lines.append({"system": run.name, "label": run_label(run, runs), "points": points, "best": best})
        if is_figure(events[-1].get(_LEAD + name)):
            leads.add(round(events[-1][_LEAD + name], 2))
    heading = f"{_KINDS[kind]} {_TITLES.get(name, name)}"
    return {"title": heading, "main": (kind, name) in _MAIN, "lines": lines, "leads": sorted(leads)}


def _rounded(value: Any) -> float | None:
    return float(f"{value:.5g}") if is_figure(value) else None


def _thinned(points: list[Point]) -> list[Point]:
    """Of each stretch of a long curve, keep the lowest point, the highest and any break, so that spikes still show."""
    if len(points) <= MOST_POINTS:
        return points
    size = math.ceil(len(points) / (MOST_POINTS // 2 - 1))
    kept = {0, len(points) - 1}
    for start in range(0, len(points), size):
        stretch = list(enumerate(points[start : start + size], start))
        finite = [(value, at) for at, (_, value) in stretch if value is not None]
        if finite:
            kept |= {min(finite)[1], max(finite)[1]}
        kept.update([at for at, (_, value) in stretch if value is None][:1])
    return [points[at] for at in sorted(kept)]
