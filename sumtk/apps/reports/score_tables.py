"""How `sumtk score` prints: a table at a terminal, JSON, Markdown or LaTeX."""

import json
import re
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from sumtk.apps.reports.latex import tabulars
from sumtk.scoring import Result, SeedGroup
from sumtk.scoring.other_measures import OTHER_MEASURES

SIGNIFICANCE = 0.05
_REPORTS = {"f1": "F1", "recall": "Recall", "precision": "Precision"}
_STATISTICS = {
    "length": "Length",
    "novel_1grams": "Novel 1-grams",
    "novel_2grams": "Novel 2-grams",
    "novel_3grams": "Novel 3-grams",
    "repeated_trigrams": "Repeated trigrams",
    "unk_rate": "UNK",
    "unsupported_numbers": "Numbers not in source",
}
Statistics = dict[str, float]


@dataclass(frozen=True)
class System:
    name: str
    result: Result | SeedGroup
    statistics: Statistics | None


@dataclass(frozen=True)
class Table:
    """Plain text throughout. A cell is a figure, then any notes on it, parted by line breaks."""

    caption: str
    header: list[str]
    rows: list[list[str]]


def group_seeds(systems: list[System], fixed: bool = False) -> list[System]:
    """One system for each name, in the order of first appearance. `fixed` is as in `SeedGroup`."""
    grouped = []
    for name in dict.fromkeys(system.name for system in systems):
        runs = [system for system in systems if system.name == name]
        group = SeedGroup([run.result for run in runs if isinstance(run.result, Result)], fixed=fixed)
        described = [run.statistics for run in runs if run.statistics]
        means = {key: fmean(each[key] for each in described) for key in described[0]} if described else None
        grouped.append(System(name, group, means))
    return grouped


def print_report(systems: list[System], lead: System | None, references: Statistics | None, format: str) -> None:
    if format == "json":
        print(json.dumps(as_json(systems, lead, references), indent=1, ensure_ascii=False))
        return
    everyone = [*systems, lead] if lead else systems
    tables = [score_table(everyone)]
    if systems[0].statistics:
        tables.append(_statistics_table(everyone, references))
    signed = [(label, _one_line(line)) for label, line in signatures(systems[0].result).items()]
    if format == "markdown":
        print(*map(as_markdown, tables), *(f"{label}: {_as_code(line)}" for label, line in signed), sep="\n\n")
    elif format == "latex":
        print(*map(as_latex, tables), "\n".join(f"% {label}: {line}" for label, line in signed), sep="\n\n")
    else:
        _print_rich(tables)
        print(*(f"{label}: {line}" for label, line in signed), sep="\n")  # not through rich, which would wrap them


def title(measure: str) -> str:
    return OTHER_MEASURES[measure].title if measure in OTHER_MEASURES else f"ROUGE-{measure.removeprefix('rouge')}"


def signatures(result: Result | SeedGroup) -> dict[str, str]:
    """By label: that of the test set and of ROUGE, then each other measure's."""
    others = {f"{title(each)} signature": result.signature_of(each) for each in result if each in OTHER_MEASURES}
    return {"Signature": result.signature, **others}


def _p_values(system: System, first: System) -> dict[str, float]:
    result: Any = system.result  # the rows of one table are all results, or all groups
    tested = [measure for measure in result if system is not first and result.interval(measure)]
    return {measure: result.p_value(first.result, measure) for measure in tested}


def _runs(system: System) -> int:
    return system.result.seeds if isinstance(system.result, SeedGroup) else 1


def as_json(systems: list[System], lead: System | None, references: Statistics | None) -> dict[str, Any]:
    def entry(system: System) -> dict[str, Any]:
        extra = {"p_values": _p_values(system, systems[0]), "statistics": system.statistics}
        return {"name": system.name, **system.result.to_dict(), **{key: value for key, value in extra.items() if value}}

    first = systems[0].result
    if sum(map(_runs, systems)) > 1:
        content = {"count": first.count, "signature": first.signature, "systems": list(map(entry, systems))}
    else:
        content = entry(systems[0])
    return content | ({"lead": entry(lead), "reference_statistics": references} if lead else {})


def score_table(systems: list[System]) -> Table:
    first = systems[0].result
    grouped = isinstance(first, SeedGroup)
    rows = []
    for system in systems:
        p_values = _p_values(system, systems[0])
        seeds = [str(_runs(system))] if grouped else []
        cells = [_cell(system.result, measure, p_values.get(measure)) for measure in first]
        rows.append([_one_line(system.name), *seeds, *cells])
    header = ["System", "Seeds"] if grouped else ["System"]
    return Table(_caption(systems), [*header, *map(title, first)], rows)


def _caption(systems: list[System]) -> str:
    first = systems[0].result
    others = [measure for measure in first if measure in OTHER_MEASURES]
    if not others:
        caption = f"{_REPORTS[first.report]} in percent"
    elif len(others) < len(first):
        caption = f"ROUGE {_REPORTS[first.report]} and other scores"
    else:
        caption = "Scores"
    caption += f" over {first.count:,} examples"
    several_seeds = any(_runs(system) > 1 for system in systems)
    if several_seeds:
        caption += ": mean ± standard deviation"
    if first.interval(next(iter(first))):
        caption += ", with 95% intervals over seeds and examples" if several_seeds else ", with 95% bootstrap intervals"
        if len(systems) > 1:
            test = "t-test over both," if several_seeds else "paired bootstrap"
            caption += f". p: {test} against the first row; * is p < {SIGNIFICANCE}"
        if several_seeds and any(_runs(system) == 1 for system in systems):
            caption += ". The interval of one run, and a test between two such, cover examples alone"
    return caption + "."


def _cell(result: Result | SeedGroup, measure: str, p_value: float | None) -> str:
    figure = f"{result.headline(measure):.2f}"
    if isinstance(result, SeedGroup) and result.seeds > 1:
        figure += f" ± {result.std(measure):.2f}"
    lines = [figure + ("*" if p_value is not None and p_value < SIGNIFICANCE else "")]
    if interval := result.interval(measure):
        lines.append("{:.2f} to {:.2f}".format(*interval))
    if p_value is not None:
        lines.append(f"p = {p_value:.3f}" if p_value >= 0.001 else "p < 0.001")
    return "\n".join(lines)


def _statistics_table(systems: list[System], references: Statistics | None) -> Table:
    named = [(system.name, system.statistics or {}) for system in systems]
    if references:
        named.append(("first reference", references))
    rows = [[_one_line(name), *(f"{statistics[key]:.1f}" for key in _STATISTICS)] for name, statistics in named]
    caption = "Mean length; then percent of n-grams, of trigrams, of words and of summaries."
    return Table(caption, ["System", *_STATISTICS.values()], rows)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _inline(cell: str) -> str:
    figure, *notes = cell.split("\n")
    return f"{figure} ({', '.join(notes)})" if notes else figure


def _as_code(text: str) -> str:
    """A Markdown code span. A model's folder may have backticks in its name."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{text}{fence}"


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)

    def line(cells: list[str]) -> str:
        return "| " + " | ".join(escape(_inline(cell)) for cell in cells) + " |"

    rule = "| --- |" + " ---: |" * (len(table.header) - 1)
    return "\n".join([line(table.header), rule, *map(line, table.rows), "", escape(table.caption)])


def as_latex(table: Table) -> str:
    return f"% {table.caption}\n{tabulars(table.header, table.rows)}"


def _print_rich(tables: list[Table]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    def styled(cell: str) -> Text:
        figure, *notes = cell.split("\n")
        return Text("\n").join([Text(figure, "bold"), *(Text(note, "dim") for note in notes)])

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:  # a log has no width to fit
        console.width = 200
    for table in tables:
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        drawn.add_column(table.header[0], overflow="fold")
        for heading in table.header[1:]:
            drawn.add_column(heading.replace(" ", "\n", 1), justify="right", overflow="fold")
        for name, *cells in table.rows:
            drawn.add_row(Text(name), *map(styled, cells))
        console.print(drawn)
        console.print(table.caption, end="\n\n")
