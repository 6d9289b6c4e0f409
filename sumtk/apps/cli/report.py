"""`sumtk report`: one page about several runs. It imports torch only to decode."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from sumtk.apps.cli.common.flags import with_flags
from sumtk.apps.cli.common.model_flags import MODEL, SEARCH, open_summarizer
from sumtk.apps.cli.common.score_input import AlignedFiles, Column, ScoreReading, align, as_one_text
from sumtk.apps.cli.common.sources import with_tags
from sumtk.apps.cli.score import Protocol
from sumtk.apps.reports.comparison import Scoring, compare
from sumtk.apps.reports.decoding import Decoding
from sumtk.apps.reports.run_page import run_page
from sumtk.apps.reports.runs import Run, read_run
from sumtk.apps.reports.systems import name_runs
from sumtk.core.errors import SumtkError
from sumtk.core.files import require_separate, text_output
from sumtk.core.options import build, fields, flag
from sumtk.core.registry import import_user_dir
from sumtk.documents.lines import or_stdin
from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.other_measures import OTHER_MEASURES, MeasureOptions
from sumtk.scoring.rouge.counting import DEFAULT_MEASURES
from sumtk.scoring.rouge.protocols import RougeSettings
from sumtk.summarizing.backend import Request
from sumtk.summarizing.choice import ModelChoice

_NOT_OFFERED = ("nbest", "lm_weight", "sentences", "check")  # here --check marks summaries, and does not choose them
_SEARCH = {name: field for name, field in SEARCH.items() if name not in _NOT_OFFERED}
_NOT_ANOTHER_MODEL = ("baseline", "language", "lm", "device", "user_dir")
_ANOTHER = {name: field for name, field in MODEL.items() if name not in _NOT_ANOTHER_MODEL}
_READING = fields(ScoreReading)
_MEASURES = {name: field for name, field in fields(MeasureOptions).items() if name != "device"}
_OVERRIDES = {name: replace(field, default=None) for name, field in fields(RougeSettings).items()}


@with_flags(
    ("One more system", _ANOTHER.values()),
    ("Search", _SEARCH.values()),
    ("Reading files", _READING.values()),
    ("Measures beyond ROUGE", _MEASURES.values()),
    ("Overriding the protocol", _OVERRIDES.values()),
)
def command(
    given: dict[str, Any],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="The folders of runs, or of models. With --hyp, none is needed.", metavar="RUN"),
    ] = None,
    output: Annotated[Path, typer.Option(help="The HTML page to write.")] = Path("report.html"),
    input: Annotated[
        Path | None, typer.Option(help="Texts for each run to summarize: lines, a table, or documents.")
    ] = None,
    ref: Annotated[list[Path] | None, typer.Option(help="Their references. Repeat it for several.")] = None,
    hyp: Annotated[
        list[Path] | None,
        typer.Option(help="Summaries of --input, one file for each system or run, in place of decoding."),
    ] = None,
    name: Annotated[list[str] | None, typer.Option(help="The name of each run.", show_default="its path")] = None,
    group_seeds: Annotated[
        bool,
        typer.Option(
            "--group-seeds",
            help="Make one system of runs that share a --name or, without names, differ only in --seed.",
        ),
    ] = False,
    protocol: Annotated[Protocol | None, typer.Option(help="As for score.", show_default="the models'")] = None,
    measure: Annotated[
        list[str] | None,
        typer.Option(help="As for score. Summaries sort by the first.", show_default="rouge1, rouge2, rougeL"),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Mark the sentences that their input does not support.")
    ] = False,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    user_dir: Annotated[Path | None, typer.Option(help="A folder of plug-ins that the models need.")] = None,
) -> None:
    """Write one self-contained page of runs' curves and options. With --input and --ref, it has their scores too."""
    typed = {"ref": ref, "hyp": hyp, "protocol": protocol, "measure": measure, "check": check}
    another = {key: value for key, value in given.items() if key in _ANOTHER}
    choice = ModelChoice.of(**another, device=device) if another else None
    if choice and choice.pretrained is None and choice.endpoint is None:
        raise SumtkError("--precision has no effect without --pretrained.")
    if not (paths or hyp or choice):
        raise SumtkError("Name the folders of some runs, or give --input and a --hyp file for each system.")
    _refuse_idle_flags([*given, *(key for key, value in typed.items() if value)], input is not None)
    if paths and hyp and len(hyp) != len(paths):
        raise SumtkError(f"Give one --hyp for each run: there are {len(hyp)} and {len(paths)}.")
    if user_dir:  # it may add readers
        import_user_dir(user_dir)
    runs = [read_run(path) for path in paths] if paths else [Run(path, has_folder=False) for path in hyp or []]
    if choice:
        runs.append(Run(Path(choice.pretrained or choice.model or "endpoint"), has_folder=False))
    name_runs(runs, name, group_seeds)
    texts = [input, *(ref or []), *(hyp or [])] if input else []
    with _opened(output, [*map(or_stdin, texts), *(file for run in runs for file in run.files())]) as page:
        if input is None:
            page.write(run_page(runs, None))
            return
        reading = build(ScoreReading, given)
        files = AlignedFiles(texts, reading)
        values = files.values(input, "source", "--source-field", reading.source_field)
        if not values:
            raise SumtkError(f"{input} is empty. Give a file with one text on each line or row.")
        references = files.references(ref) if ref else None
        given_outputs = [files.texts(path, "target", "--hyp-field", reading.hyp_field) for path in hyp or []]
        columns = [Column(ref[0], references, has_gaps=True)] if ref and references else []
        align([*columns, Column(input, values), *map(Column, hyp or [], given_outputs)])

        decoding = Decoding(
            load=lambda folder: open_summarizer(ModelChoice.of([folder], device=device, user_dir=user_dir)),
            requests=lambda summarizer: with_tags(map(Request, values), or_stdin(input), reading, summarizer),
            count=len(values),
            search={key: value for key, value in given.items() if key in _SEARCH},
        )

        def outputs() -> Iterator[list[str] | None]:
            yield from given_outputs or (decoding.summaries(run) for run in runs if run.has_folder)
            if choice:
                yield decoding.summaries_by(open_summarizer(choice), runs[-1])

        settings = {key: value for key, value in given.items() if key in _OVERRIDES | _MEASURES}
        if any("device" in OTHER_MEASURES[each].options for each in measure or [] if each in OTHER_MEASURES):
            settings["device"] = device
        checker = Checker.open(settings.get("checker"), device) if check else None
        if check and "faithfulness" not in (measure or []):
            settings.pop("checker", None)
        scoring = Scoring(protocol, measure or (DEFAULT_MEASURES if ref else ()), settings, group_seeds, checker)
        # A source may come as a list of sentences, which the lead baseline must know as such.
        sources = list(map(as_one_text, values))
        page.write(run_page(runs, compare(runs, outputs(), sources, references, scoring)))


def _refuse_idle_flags(typed: Sequence[str], has_input: bool) -> None:
    for_references = {"protocol", "ref_field", "target_sentences", *_OVERRIDES} - {"language"}
    for name in typed:
        if not has_input:
            raise SumtkError(f"{flag(name)} has no effect without --input.")
        if name in for_references and "ref" not in typed:
            raise SumtkError(f"{flag(name)} has no effect without --ref.")
        if name in _MEASURES and "measure" not in typed and not (name == "checker" and "check" in typed):
            raise SumtkError(f"{flag(name)} has no effect without its --measure.")
        if name == "hyp_field" and "hyp" not in typed:
            raise SumtkError("--hyp-field has no effect without --hyp.")
        if name in _SEARCH and "hyp" in typed and not _ANOTHER.keys() & typed:
            raise SumtkError(f"{flag(name)} has no effect with --hyp, since nothing is decoded.")


@contextmanager
def _opened(output: Path, inputs: Sequence[Path | None]) -> Iterator[IO[str]]:
    """Opened before the work, so that an output that cannot be written costs no decoding."""
    path = or_stdin(output)
    require_separate(inputs, [path])
    with text_output(path) as file:
        yield file
    logging.getLogger("sumtk").info("Wrote %s", output)
