"""`sumtk score`: ROUGE of one or several systems."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sumtk.cli.flags import Command, note_dropped_values, with_flags
from sumtk.cli.score_input import AlignedFiles, ScoreReading, check_count, shown
from sumtk.errors import SumtkError
from sumtk.files import atomic_file
from sumtk.options import build, fields
from sumtk.reports.score_tables import System, print_report
from sumtk.scoring import Scorer, score
from sumtk.scoring.extraction import describe
from sumtk.scoring.lead import lead_baseline
from sumtk.scoring.measures import DEFAULT_MEASURES
from sumtk.scoring.protocols import RougeSettings

log = logging.getLogger("sumtk")
Protocol = Literal["gigaword", "duc2004", "cnndm", "lcsts", "unicode"]
# Their defaults are the protocol's, so the help shows none.
OVERRIDES = [replace(field, default=None) for field in fields(RougeSettings).values()]


def _flag(help: str, *names: str, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **more)


@with_flags(("Reading files", fields(ScoreReading).values()), ("Overriding the protocol", OVERRIDES))
def command(
    ref: Annotated[
        list[Path], _flag("References, one per line or row. Repeat it for several per example.", metavar="PATH")
    ],
    hyp: Annotated[
        list[Path] | None,
        _flag("A system's summaries. Repeat it to compare with the first.", show_default="stdin", metavar="PATH"),
    ] = None,
    source: Annotated[Path | None, _flag("The inputs. Adds the lead baseline and statistics beyond ROUGE.")] = None,
    protocol: Annotated[
        Protocol, _flag("The settings that papers on a corpus use; unicode reads any script.")
    ] = "gigaword",
    measure: Annotated[
        list[str] | None,
        _flag(
            "Repeatable: rouge1 to rouge9, rougeL, rougeW, rougeS4, rougeSU4, ...",
            show_default="rouge1, rouge2, rougeL",
            metavar="NAME",
        ),
    ] = None,
    resamples: Annotated[int, _flag("For bootstrap intervals and paired tests; 0 skips them.")] = 1000,
    engine: Annotated[Literal["native", "pyrouge"], _flag("pyrouge runs the official Perl script.")] = "native",
    rouge_home: Annotated[
        Path | None, _flag("The ROUGE-1.5.5 folder, for pyrouge.", show_default="$SUMTK_ROUGE_HOME")
    ] = None,
    format: Annotated[
        Literal["table", "json", "markdown", "latex"] | None,
        _flag("How to print.", panel="Output", show_default="table"),
    ] = None,
    as_json: Annotated[bool, _flag("Short for --format json.", "--json", panel="Output")] = False,
    name: Annotated[
        list[str] | None, _flag("The name of each --hyp.", panel="Output", show_default="its path", metavar="NAME")
    ] = None,
    per_example: Annotated[
        Path | None, _flag("Write each example's scores here, as JSON Lines.", panel="Output")
    ] = None,
    *,
    given: dict[str, Any],
) -> None:
    """Score summaries with ROUGE, to the same five decimals as the ROUGE-1.5.5 Perl script."""
    paths = hyp or [Path("-")]
    if as_json and format not in (None, "json"):
        raise SumtkError(f"Give --json or --format {format}, not both.")
    if name and len(name) != len(paths):
        raise SumtkError(f"Give one --name for each --hyp: there are {len(name)} and {len(paths)}.")
    if "source_field" in given and not source:
        raise SumtkError("--source-field has no effect without --source.")
    inputs = [*paths, *ref, *([source] if source else [])]
    if per_example and per_example.is_file() and any(path.exists() and per_example.samefile(path) for path in inputs):
        raise SumtkError(f"--per-example would overwrite the input {per_example}. Name another file.")
    reading = build(ScoreReading, given)
    files = AlignedFiles(inputs, reading)
    overrides = {key: value for key, value in given.items() if key in fields(RougeSettings)}
    scorer = Scorer(protocol, **overrides)

    references = files.references(ref)
    outputs = [files.texts(path, "target", "--hyp-field", reading.hyp_field) for path in paths]
    for path, summaries in zip(paths, outputs, strict=True):
        check_count(path, len(summaries), ref[0], len(references))
    sources = None
    if source:
        sources = files.texts(source, "source", "--source-field", reading.source_field)
        check_count(source, len(sources), ref[0], len(references))
    request: dict[str, Any] = {
        "measures": measure or DEFAULT_MEASURES,
        "resamples": resamples,
        "engine": engine,
        "rouge_home": rouge_home,
    }

    def evaluate(title: str, summaries: list[str], warn: bool) -> System:
        result = score(summaries, references, protocol, warn=warn, **request, **overrides)
        return System(title, result, describe(summaries, sources, scorer) if sources else None)

    systems = []
    for title, summaries in zip(name or map(shown, paths), outputs, strict=True):
        if len(outputs) > 1:
            log.info("Scoring %s", title)
        systems.append(evaluate(title, summaries, warn=True))
    lead = evaluate(*lead_baseline(sources, references, scorer), warn=False) if sources else None
    human = describe([row[0] for row in references], sources, scorer) if sources else None
    if per_example:
        _write_examples(per_example, systems)
    print_report(systems, lead, human, "json" if as_json else format or "table")


def make_command(arguments: Sequence[str]) -> Command:
    note_dropped_values(arguments)
    return command


def _write_examples(path: Path, systems: list[System]) -> None:
    with atomic_file(path) as partial, partial.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for system in systems:
            columns = [system.result.examples(measure) for measure in system.result]
            for number, scores in enumerate(zip(*columns, strict=True), start=1):
                figures = dict(zip(system.result, map(asdict, scores), strict=True))
                print(json.dumps({"system": system.name, "example": number, **figures}, ensure_ascii=False), file=file)
