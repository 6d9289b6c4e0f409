"""How `sumtk score` prints: a table at a terminal, JSON, Markdown or LaTeX."""

import json
import re
from dataclasses import dataclass
from typing import Any

from sumtk.scoring import Result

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
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the \\ that ends a row, a bare [ or * would be read as its argument
    "*": "{*}",
}
Statistics = dict[str, float]


@dataclass(frozen=True)
class System:
    name: str
    result: Result
    statistics: Statistics | None


@dataclass(frozen=True)
class Table:
    """Plain text throughout. A cell is a figure, then any notes on it, parted by line breaks."""

    caption: str
    header: list[str]
    rows: list[list[str]]


def print_report(systems: list[System], lead: System | None, references: Statistics | None, format: str) -> None:
    if format == "json":
        print(json.dumps(_as_json(systems, lead, references), indent=1, ensure_ascii=False))
        return
    everyone = [*systems, lead] if lead else systems
    tables = [_rouge_table(everyone)]
    if references:
        tables.append(_statistics_table(everyone, references))
    signature = systems[0].result.signature
    if format == "markdown":
        print(*map(_as_markdown, tables), f"Signature: `{signature}`", sep="\n\n")
    elif format == "latex":
        print(*map(_as_latex, tables), f"% Signature: {_one_line(signature)}", sep="\n\n")
    else:
        _print_rich(tables)
        print(f"Signature: {signature}")  # not through rich, which would wrap it


def _p_values(system: System, first: System) -> dict[str, float]:
    result = system.result
    tested = [measure for measure in result if system is not first and result.interval(measure)]
    return {measure: result.p_value(first.result, measure) for measure in tested}


def _as_json(systems: list[System], lead: System | None, references: Statistics | None) -> dict[str, Any]:
    def entry(system: System) -> dict[str, Any]:
        extra = {"p_values": _p_values(system, systems[0]), "statistics": system.statistics}
        return {"name": system.name, **system.result.to_dict(), **{key: value for key, value in extra.items() if value}}

    first = systems[0].result
    content = entry(systems[0])
    if len(systems) > 1:
        content = {"count": first.count, "signature": first.signature, "systems": list(map(entry, systems))}
    return content | ({"lead": entry(lead), "reference_statistics": references} if lead else {})


def _rouge_table(systems: list[System]) -> Table:
    first = systems[0].result
    rows = []
    for system in systems:
        p_values = _p_values(system, systems[0])
        cells = [_cell(system.result, measure, p_values.get(measure)) for measure in first]
        rows.append([_one_line(system.name), *cells])
    caption = f"{_REPORTS[first.report]} in percent over {first.count:,} examples"
    if first.interval(next(iter(first))):
        caption += ", with 95% bootstrap intervals"
        if len(systems) > 1:
            caption += f". p: paired bootstrap against the first row; * is p < {SIGNIFICANCE}"
    return Table(caption + ".", ["System", *(f"ROUGE-{measure[5:]}" for measure in first)], rows)


def _cell(result: Result, measure: str, p_value: float | None) -> str:
    lines = [f"{result.headline(measure):.2f}" + ("*" if p_value is not None and p_value < SIGNIFICANCE else "")]
    if interval := result.interval(measure):
        lines.append("{:.2f} to {:.2f}".format(*interval))
    if p_value is not None:
        lines.append(f"p = {p_value:.3f}" if p_value >= 0.001 else "p < 0.001")
    return "\n".join(lines)


def _statistics_table(systems: list[System], references: Statistics) -> Table:
    named = [*((system.name, system.statistics or {}) for system in systems), ("first reference", references)]
    rows = [[_one_line(name), *(f"{statistics[key]:.1f}" for key in _STATISTICS)] for name, statistics in named]
    caption = "Mean length; then percent of n-grams, of trigrams, of words and of summaries."
    return Table(caption, ["System", *_STATISTICS.values()], rows)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _inline(cell: str) -> str:
    figure, *notes = cell.split("\n")
    return f"{figure} ({', '.join(notes)})" if notes else figure


def _as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)

    def line(cells: list[str]) -> str:
        return "| " + " | ".join(escape(_inline(cell)) for cell in cells) + " |"

    rule = "| --- |" + " ---: |" * (len(table.header) - 1)
    return "\n".join([line(table.header), rule, *map(line, table.rows), "", escape(table.caption)])


def _as_latex(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(_inline(cell).translate(str.maketrans(_LATEX)) for cell in cells) + r" \\"

    begin = rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}"
    body = [line(table.header), r"\hline", *map(line, table.rows)]
    return "\n".join([f"% {table.caption}", begin, r"\hline", *body, r"\hline", r"\end{tabular}"])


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
        for title in table.header[1:]:
            drawn.add_column(title.replace(" ", "\n", 1), justify="right", overflow="fold")
        for name, *cells in table.rows:
            drawn.add_row(Text(name), *map(styled, cells))
        console.print(drawn)
        console.print(table.caption, end="\n\n")
