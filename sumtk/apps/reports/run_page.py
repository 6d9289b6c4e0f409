"""The page of `sumtk report`. Its template lays out the tables; its script draws the curves and lists the summaries."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sumtk import __version__
from sumtk.apps.pages.rendering import assets, render
from sumtk.apps.reports.comparison import Comparison, as_csv
from sumtk.apps.reports.curves import charts, is_figure
from sumtk.apps.reports.examples import validation_samples
from sumtk.apps.reports.runs import LOG, Run
from sumtk.apps.reports.score_tables import System, as_latex, as_markdown, score_table, signatures
from sumtk.apps.reports.systems import compare_options, run_label

_SCRIPTS = ("report/page.js", "report/curves.js", "report/summaries.js", "report/history.js")


def run_page(runs: Sequence[Run], comparison: Comparison | None) -> str:
    trained = [run for run in runs if run.has_folder]
    differing, shared = compare_options(runs)
    examples = comparison.examples if comparison else validation_samples(runs)
    now = datetime.now()
    data = {
        "written": now.isoformat(),
        "systems": list(dict.fromkeys(run.name for run in runs)),
        "charts": charts(runs),
        "examples": examples,
    }
    return render(
        "report/page.html",
        assets=assets("report/page.css", "common/figures.js", *_SCRIPTS),
        version=__version__,
        now=now,
        scores=_scores(comparison.rows) if comparison and comparison.rows else None,
        vocabularies=len({run.vocabulary_hash for run in runs} - {None}),
        differing=differing,
        shared=shared,
        runs=[_row(run) for run in trained],
        cuts=[_cut_note(run, runs) for run in runs if run.cut],
        decoded=comparison is not None,
        data=data,
    )


def _scores(rows: list[System]) -> dict[str, Any]:
    table = score_table(rows)
    formats = {"Markdown": as_markdown(table), "LaTeX": as_latex(table), "CSV": as_csv(rows)}
    return {"table": table, "signatures": signatures(rows[0].result), "formats": formats}


def _cut_note(run: Run, runs: Sequence[Run]) -> str:
    return f"{run_label(run, runs)} read only the start of {len(run.cut):,} input(s), which were too long for it."


def _row(run: Run) -> list[str]:
    best = run.best or {}
    seconds = (run.end or {}).get("seconds")
    counts = [_figure(each, ",") for each in (run.parameters, run.updates, best.get("update"))]
    time = str(timedelta(seconds=round(seconds))) if seconds else ""
    return [f"{run.name}\n{run.path}", *counts, _figure(best.get("perplexity"), ",.2f"), time, _state(run)]


def _figure(value: Any, form: str) -> str:
    return format(value, form) if is_figure(value) else ""


def _state(run: Run) -> str:
    if run.end:
        sentences = [f"Ended because {run.end.get('reason')}."]
    elif run.model and not (run.path / LOG).exists():
        sentences = ["A model with no log."]
    else:
        sentences = ["Still training, or stopped before its end."]
    if run.end and run.end.get("below_lead"):
        sentences.append("Its best model is below the lead baseline.")
    if run.resumed_at:
        sentences.append(f"Resumed at update {' and '.join(f'{update:,}' for update in run.resumed_at)}.")
    if run.train and (skipped := run.train[-1].get("skipped")):
        sentences.append(f"Skipped {skipped} update(s).")
    return " ".join([*sentences, *run.notes])
