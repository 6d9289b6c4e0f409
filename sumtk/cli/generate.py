import json
import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO

import typer

from sumtk.cli.flags import Command, Device, UserDir, note_dropped_values, with_flags
from sumtk.cli.model_choice import (
    FLAGS,
    LanguageModel,
    ModelChoice,
    Models,
    PrecisionFlag,
    Pretrained,
    Prompt,
    Revision,
)
from sumtk.cli.resuming import check_resume, describe_run
from sumtk.cli.sources import SourceReading, count_sources, read_sources
from sumtk.files import atomic_file, is_stream, require_separate
from sumtk.options import build, fields
from sumtk.progress import progress
from sumtk.reports.attention_page import open_report
from sumtk.summarizer.losses import Losses
from sumtk.summarizer.options import GenerateOptions
from sumtk.summarizer.progress_file import open_progress
from sumtk.summarizer.records import as_record

log = logging.getLogger("sumtk")


@with_flags(("Search", FLAGS), ("Reading", fields(SourceReading).values()))
def command(
    given: dict[str, Any],
    models: Models = None,
    input: Annotated[Path | None, typer.Option(help="One text a line, or a table.", show_default="stdin")] = None,
    output: Annotated[Path | None, typer.Option(help="One line for each input.", show_default="stdout")] = None,
    format: Annotated[
        Literal["text", "jsonl"],
        typer.Option(help="text puts tabs between n-best; jsonl adds scores and truncation flags."),
    ] = "text",
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep finished summaries in OUTPUT.resume, and go on from any there.")
    ] = False,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML page of the attention.")] = None,
    pretrained: Pretrained = None,
    prompt: Prompt = None,
    revision: Revision = None,
    lm: LanguageModel = None,
    precision: PrecisionFlag = None,
    device: Device = "auto",
    user_dir: UserDir = None,
) -> None:
    """Summarize texts, given in the form that preprocess was given."""
    input, output = (None if path == Path("-") else path for path in (input, output))
    require_separate([input], [output, report] if report else [output])
    check_resume(resume, output, report)
    choice = ModelChoice(
        models=models,
        pretrained=pretrained,
        prompt=prompt,
        revision=revision,
        lm=lm,
        precision=precision,
        device=device,
        user_dir=user_dir,
    )
    summarizer = choice.load()
    search = {name: value for name, value in given.items() if name in fields(GenerateOptions)}
    typing = input is None and sys.stdin.isatty()
    options = summarizer.options(search | ({"batch_size": 1} if typing else {}))
    reading = build(SourceReading, given)
    if typing:
        log.info("Type a text on each line. Ctrl-D ends.")

    losses = Losses()
    with ExitStack() as stack:
        file: TextIO = sys.stdout
        kept = None
        if output and resume:  # opened first, so that it goes only once the output is in its place
            run = describe_run(input, choice.describe(), format, options, reading)
            kept = stack.enter_context(open_progress(output, run))
        if output:
            file = stack.enter_context(
                stack.enter_context(atomic_file(output)).open(
                    "a" if is_stream(output) else "w", encoding="utf-8", newline="\n"
                )
            )
        add_to_report = stack.enter_context(open_report(report)) if report else None
        bar: AbstractContextManager[Callable[[int], None]] = nullcontext(lambda count: None)
        if not typing and not file.isatty():  # a bar would garble summaries that go to the same terminal
            bar = progress("summarizing", count_sources(input, reading), "inputs")
        sources = read_sources(input, reading, summarizer)
        for result in summarizer.results(sources, options, report is not None, stack.enter_context(bar), kept=kept):
            if format == "jsonl":
                line = json.dumps(as_record(result), ensure_ascii=False)
            else:
                line = "\t".join(each.text for each in result.summaries)
            try:
                print(line, file=file, flush=not output)
            except BrokenPipeError:  # the reader, such as `head`, has had enough
                return
            losses.add(result)
            if add_to_report:
                add_to_report(result)
        if kept:
            kept.require_all_used()
    losses.report(options, summarizer.writes_pieces)


def make_command(arguments: Sequence[str]) -> Command:
    note_dropped_values(arguments)
    return command
