"""`sumtk score`: ROUGE and other measures of one or several systems."""

import json
import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sumtk.apps.cli.common.flags import with_flags
from sumtk.apps.cli.common.score_input import AlignedFiles, Column, ScoreReading, align, drop_padding, shown
from sumtk.apps.reports import score_tables
from sumtk.apps.reports.score_tables import System
from sumtk.core.errors import SumtkError
from sumtk.core.files import text_output
from sumtk.core.options import build, fields
from sumtk.scoring import Result
from sumtk.scoring.evaluation import Evaluation
from sumtk.scoring.extraction import describe
from sumtk.scoring.lead import lead_baseline
from sumtk.scoring.other_measures import MeasureOptions
from sumtk.scoring.result import figures_of
from sumtk.scoring.rouge.counting import DEFAULT_MEASURES
from sumtk.scoring.rouge.protocols import RougeSettings

log = logging.getLogger("sumtk")
Protocol = Literal["gigaword", "duc2004", "cnndm", "lcsts", "unicode"]
# Their defaults are the protocol's, so the help shows none.
OVERRIDES = [replace(field, default=None) for field in fields(RougeSettings).values()]


def _flag(help: str, *names: str, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **more)


@with_flags(
    ("Reading files", fields(ScoreReading).values()),
    ("Overriding the protocol", OVERRIDES),
    ("Other measures than ROUGE", fields(MeasureOptions).values()),
)
def command(
    ref: Annotated[
        list[Path] | None,
        _flag(
            "References, one per line or row. Repeat it for several per example. Faithfulness needs none.",
            metavar="PATH",
        ),
    ] = None,
    hyp: Annotated[
        list[Path] | None,
        _flag("A system's summaries. Repeat it to compare with the first.", show_default="stdin", metavar="PATH"),
    ] = None,
    source: Annotated[Path | None, _flag("The inputs. Adds the lead baseline and statistics beyond ROUGE.")] = None,
    protocol: Annotated[
        Protocol | None,
        _flag("The settings that papers on a corpus use.", show_default="gigaword for English, else unicode"),
    ] = None,
    measure: Annotated[
        list[str] | None,
        _flag(
            "Repeatable: rouge1 to rouge9, rougeL, rougeW, rougeS4, rougeSU4, bleu, chrf, bertscore, faithfulness.",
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
    group_seeds: Annotated[
        bool,
        _flag(
            "Make one row of the --hyp that share a --name, and test over seeds as well as examples.",
            "--group-seeds",
            panel="Output",
        ),
    ] = False,
    per_example: Annotated[
        Path | None, _flag("Write each example's scores here, as JSON Lines.", panel="Output")
    ] = None,
    *,
    given: dict[str, Any],
) -> None:
    """Score summaries with ROUGE, to the same five decimals as the ROUGE-1.5.5 Perl script, and other measures."""
    paths = hyp or [Path("-")]
    if as_json and format not in (None, "json"):
        raise SumtkError(f"Give --json or --format {format}, not both.")
    if name and len(name) != len(paths):
        raise SumtkError(f"Give one --name for each --hyp: there are {len(name)} and {len(paths)}.")
    if group_seeds and not name:
        raise SumtkError("--group-seeds groups by name. Give each --hyp a --name, the same for all seeds of a system.")
    ref = ref or []
    measures = measure or DEFAULT_MEASURES
    if not ref and set(measures) != {"faithfulness"}:
        raise SumtkError("Give the references with --ref. Only --measure faithfulness does without.")
    if "ref_field" in given and not ref:
        raise SumtkError("--ref-field has no effect without --ref.")
    if "source_field" in given and not source:
        raise SumtkError("--source-field has no effect without --source.")
    inputs = [*paths, *ref, *([source] if source else [])]
    if per_example and per_example.is_file() and any(path.exists() and per_example.samefile(path) for path in inputs):
        raise SumtkError(f"--per-example would overwrite the input {per_example}. Name another file.")
    reading = build(ScoreReading, given)
    files = AlignedFiles(inputs, reading)
    settings = {key: value for key, value in given.items() if key not in fields(ScoreReading)}

    references = files.references(ref) if ref else None
    outputs = [files.texts(path, "target", "--hyp-field", reading.hyp_field) for path in paths]
    sources = files.texts(source, "source", "--source-field", reading.source_field) if source else None
    columns = [Column(ref[0], references, has_gaps=True)] if references else []
    columns += map(Column, paths, outputs)
    if source and sources is not None:
        columns.append(Column(source, sources, has_gaps=True))
    align(columns)
    numbers = drop_padding(columns)
    for path, summaries in zip(paths, outputs, strict=True):
        if not reading.ref_field and references == [[text] for text in summaries] and files.shares_table(path, ref):
            raise SumtkError(
                f"{shown(path)} would give the same field as summaries and as references. "
                "Name the references' field with --ref-field."
            )
    evaluation = Evaluation(
        references,
        protocol,
        measures=measures,
        sources=sources,
        resamples=resamples,
        engine=engine,
        rouge_home=rouge_home,
        **settings,
    )
    scorer = evaluation.scorer
    references = evaluation.references
    sources = evaluation.sources
    outputs = list(map(evaluation.cleaned, outputs))
    names = name or list(map(shown, paths))
    if group_seeds:
        _note_doubtful_groups(names, paths, outputs)

    results = []
    systems = []
    for title, path, summaries in zip(names, paths, outputs, strict=True):
        if len(outputs) > 1:
            log.info("Scoring %s", shown(path) if group_seeds else title)
        results.append(evaluation.score(summaries))
        systems.append(System(title, results[-1], describe(summaries, sources, scorer) if sources else None))
    if per_example:
        _write_examples(per_example, names, results, numbers, group_seeds)
    lead = None
    human = None
    if sources and references:
        title, summaries = lead_baseline(sources, references, scorer)
        lead = System(title, evaluation.score(summaries, warn=False), describe(summaries, sources, scorer))
        human = describe([row[0] for row in references], sources, scorer)
    if group_seeds:
        systems = score_tables.group_seeds(systems)
        lead = score_tables.group_seeds([lead], fixed=True)[0] if lead else None
    score_tables.print_report(systems, lead, human, "json" if as_json else format or "table")


def _note_doubtful_groups(names: list[str], paths: list[Path], outputs: list[list[str]]) -> None:
    if len(set(names)) == len(names):
        log.warning("No two --hyp share a --name, so nothing here shows the variation between seeds.")
    seen: dict[tuple[str, ...], Path] = {}
    for name, path, summaries in zip(names, paths, outputs, strict=True):
        run = (name, *summaries)
        if run in seen:
            message = "%s and %s are the same, and count as two seeds of %s. If they are one run, leave one out."
            log.warning(message, shown(seen[run]), shown(path), name)
        seen.setdefault(run, path)


def _write_examples(path: Path, names: list[str], results: list[Result], numbers: list[int], number_runs: bool) -> None:
    runs: Counter[str] = Counter()
    with text_output(path) as file:
        for name, result in zip(names, results, strict=True):
            runs[name] += 1
            label = {"system": name, "run": runs[name]} if number_runs else {"system": name}
            columns = [result.examples(measure) for measure in result]
            for number, *scores in zip(numbers, *columns, strict=True):
                figures = dict(zip(result, map(figures_of, scores), strict=True))
                print(json.dumps({**label, "example": number, **figures}, ensure_ascii=False), file=file)
