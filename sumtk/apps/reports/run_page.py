"""The page of `sumtk report`. Its tables are written here; its script draws the curves and lists the summaries."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from html import escape
from typing import Any

from sumtk import __version__
from sumtk.apps.reports.comparison import Comparison, as_csv
from sumtk.apps.reports.curves import charts, is_figure
from sumtk.apps.reports.examples import validation_samples
from sumtk.apps.reports.page import script_data, template, text
from sumtk.apps.reports.runs import LOG, Run
from sumtk.apps.reports.score_tables import System, Table, as_latex, as_markdown, score_table, signatures
from sumtk.apps.reports.systems import compare_options

_PAGER = (
    '<span class="pager"><button data-turn="-1">Previous</button> <button data-turn="1">Next</button> '
    "<output></output></span>"
)


def run_page(runs: Sequence[Run], comparison: Comparison | None) -> str:
    drawn = charts(runs)
    examples = comparison.examples if comparison else validation_samples(runs)
    sections = {
        "Scores": _scores(comparison.rows) if comparison and comparison.rows else "",
        "Curves": _curves(runs, drawn),
        "Options": _options(runs),
        "Runs": _runs(runs),
        "Summaries": _summaries(examples, from_validation=comparison is None) if examples else "",
    }
    sections = {title: content for title, content in sections.items() if content}
    data = {"systems": list(dict.fromkeys(run.name for run in runs)), "charts": drawn, "examples": examples}
    parts = [
        _note(f"Written by sumtk {__version__} on {datetime.now():%Y-%m-%d at %H:%M}."),
        "<nav>" + "".join(f'<a href="#{title.lower()}">{title}</a>' for title in sections) + "</nav>",
        *(f'<section id="{title.lower()}"><h2>{title}</h2>\n{body}</section>' for title, body in sections.items()),
        f'<script id="data" type="application/json">{script_data(data)}</script>',
    ]
    return template("report.html").replace("<!-- sections -->", "\n".join(parts))


def _note(words: str) -> str:
    return f'<p class="note">{text(words)}</p>\n' if words else ""


def _table(table: Table) -> str:
    def cell(content: str) -> str:
        figure, *notes = content.split("\n")
        return text(figure) + "".join(f"<small>{text(note)}</small>" for note in notes)

    def row(name: str, *cells: str) -> str:
        return f"<tr><th>{cell(name)}</th>" + "".join(f"<td>{cell(each)}</td>" for each in cells) + "</tr>\n"

    header = "".join(f"<th>{text(title)}</th>" for title in table.header)
    rows = "".join(row(*each) for each in table.rows)
    body = f"<table><thead><tr>{header}</tr></thead>\n<tbody>{rows}</tbody></table>"
    return f'<div class="wide">{body}</div>{_note(table.caption)}'


def _scores(rows: list[System]) -> str:
    table = score_table(rows)
    formats = {"Markdown": as_markdown(table), "LaTeX": as_latex(table), "CSV": as_csv(rows)}
    parts = [_table(table)]
    parts += [_note(f"{label}: {signature}") for label, signature in signatures(rows[0].result).items()]
    buttons = "".join(f'<button data-copy="{name.lower()}">Copy as {name}</button>' for name in formats)
    parts.append(f'<div class="controls">{buttons}<output id="copied"></output></div>')
    for name, content in formats.items():
        attributes = f'id="{name.lower()}" aria-label="{name}" rows="{len(content.splitlines()) + 1}"'
        parts.append(f"<textarea {attributes} readonly hidden>{escape(content)}</textarea>\n")
    return "".join(parts)


def _curves(runs: Sequence[Run], drawn: Sequence[dict[str, Any]]) -> str:
    if not drawn:
        return _note("No run has logged a figure yet.")

    def figures(main: bool) -> str:
        caption = "<figcaption><output></output><button>Save as SVG</button></figcaption>"
        chosen = [at for at, chart in enumerate(drawn) if chart["main"] == main]
        return "".join(f'<figure data-chart="{at}"><svg></svg>{caption}</figure>\n' for at in chosen)

    note = "A ring marks a run's best model. Point at a chart to read a figure, or at a name to pick out its lines."
    if len({run.vocabulary_hash for run in runs} - {None}) > 1:
        note += " These runs differ in their vocabulary, so their losses and perplexities cannot be compared."
    return (
        '<div class="controls" id="legend"></div>\n<div class="controls">'
        '<label>From update <input id="from" type="number" min="0" value="0" autocomplete="off"></label>'
        '<label><input id="logarithmic" type="checkbox" autocomplete="off"> Logarithmic scale</label></div>\n'
        f'{_note(note)}<div class="charts">{figures(main=True)}</div>\n'
        f'<details><summary>The other logged figures</summary><div class="charts">{figures(main=False)}</div></details>'
    )


def _options(runs: Sequence[Run]) -> str:
    differing, shared = compare_options(runs)
    parts = []
    if differing:
        parts.append(_table(differing))
    elif len(runs) > 1:
        parts.append(_note("The runs differ in no option."))
    if shared:
        table = Table("", ["Option", "Value"], [list(item) for item in shared.items()])
        parts.append(f"<details><summary>The options that every run has alike</summary>{_table(table)}</details>")
    return "".join(parts)


def _runs(runs: Sequence[Run]) -> str:
    header = ["Run", "Parameters", "Updates", "Best at", "Perplexity", "Time", "State"]
    rows = []
    for run in runs:
        best = run.best or {}
        seconds = (run.end or {}).get("seconds")
        counts = [_figure(each, ",") for each in (run.parameters, run.updates, best.get("update"))]
        time = str(timedelta(seconds=round(seconds))) if seconds else ""
        rows.append([f"{run.name}\n{run.path}", *counts, _figure(best.get("perplexity"), ",.2f"), time, _state(run)])
    return _table(Table("The perplexity is that of the best validation.", header, rows))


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


def _summaries(examples: dict[str, Any], from_validation: bool) -> str:
    note = "These are the samples of each run's latest validation. --input gives summaries of your own texts."
    if not from_validation:
        note = f"The figure beside a name is its {examples['measure']}." if "measure" in examples else ""
    return (
        '<p class="note">Marked are <mark class="word">words</mark> and <mark class="number">numbers</mark> '
        f"that the input lacks. {text(note)}</p>\n"
        '<div class="controls"><label>Sort by <select id="order"></select></label>'
        '<span id="pair"><select id="winner" aria-label="The better system"></select> beats '
        '<select id="loser" aria-label="The worse system"></select></span>'
        f'<label>Find <input id="find" type="search"></label>{_PAGER}</div>\n'
        f'<div id="inputs"></div><div class="controls">{_PAGER}</div>'
    )
