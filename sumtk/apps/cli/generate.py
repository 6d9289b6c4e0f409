"""`sumtk generate`."""

import itertools
import logging
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO

import typer

from sumtk.apps.cli.common.flags import Device, UserDir, with_flags
from sumtk.apps.cli.common.model_choice import (
    FLAGS,
    LanguageModel,
    ModelChoice,
    Models,
    PrecisionFlag,
    Pretrained,
    Prompt,
    Revision,
)
from sumtk.apps.cli.generating.inputs import Inputs, SourceReading
from sumtk.apps.cli.generating.methods import WithBaseline, WithModel
from sumtk.apps.cli.generating.outputs import Format, check_format, writer
from sumtk.apps.cli.generating.resuming import check_resume, describe_run
from sumtk.apps.reports.attention_page import open_report
from sumtk.core.errors import SumtkError
from sumtk.core.files import atomic_file, is_stream
from sumtk.core.options import build, fields
from sumtk.core.progress import progress
from sumtk.summarizing.baselines import BaselineOptions
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.progress_file import open_progress
from sumtk.summarizing.shortfalls import Losses

log = logging.getLogger("sumtk")


@with_flags(
    ("Search", FLAGS), ("Baselines", fields(BaselineOptions).values()), ("Reading", fields(SourceReading).values())
)
def command(
    given: dict[str, Any],
    models: Models = None,
    input: Annotated[
        Path | None, typer.Option(help="One text a line, a table, or a folder of documents.", show_default="stdin")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="One line or row for each input.", show_default="stdout")] = None,
    format: Annotated[
        Format,
        typer.Option(help="text puts tabs between n-best; jsonl adds scores and flags; csv, the input's columns."),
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
    inputs = Inputs(input, given)
    inputs.require_separate([output, report] if report else [output])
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
    search = {name: value for name, value in given.items() if name in fields(GenerateOptions)}
    typing = input is None and sys.stdin.isatty()
    if typing:
        search["batch_size"] = 1
    baseline = build(BaselineOptions, given, given)
    traces = report is not None
    method = WithBaseline(baseline, choice, search, traces) if baseline.baseline else WithModel(choice, search, traces)
    if typing:
        log.info("Type the document. Ctrl-D ends." if inputs.documents else "Type a text on each line. Ctrl-D ends.")
    check_format(format, output)
    _run(method, inputs, output, format, report, resume, typing)


def _run(
    method: WithModel | WithBaseline,
    inputs: Inputs,
    output: Path | None,
    format: Format,
    report: Path | None,
    resume: bool,
    typing: bool,
) -> None:
    losses = Losses()
    unread = []
    with ExitStack() as stack:
        kept = None
        if output and resume:  # opened first, so that it goes only once the output is in its place
            run = describe_run(inputs, method.describe(), format, method.options)
            kept = stack.enter_context(open_progress(output, run))
        file: TextIO = sys.stdout
        if output:
            mode: Literal["a", "w"] = "a" if is_stream(output) else "w"
            partial = stack.enter_context(atomic_file(output))
            file = stack.enter_context(partial.open(mode, encoding="utf-8", errors="backslashreplace", newline="\n"))
        write = writer(format, file, method.options.nbest, is_saved=output is not None and not is_stream(output))
        add_to_report = stack.enter_context(open_report(report)) if report else None
        bar: AbstractContextManager[Callable[[int], None]] = nullcontext(lambda count: None)
        if not typing and not file.isatty():  # a bar would garble summaries that go to the same terminal
            bar = progress("summarizing", inputs.count(), "inputs")

        to_summarize, to_write = itertools.tee(inputs.items(with_fields=format == "csv"))
        results = method.results((item.text for item in to_summarize), inputs, stack.enter_context(bar), kept)
        for result, item in zip(results, to_write, strict=True):
            try:
                write(item, result)
                if not output:
                    file.flush()
            except BrokenPipeError:  # the reader, such as `head`, has had enough
                return
            losses.add(result, item.id)
            if item.error:
                unread.append(item.id)
            if add_to_report:
                add_to_report(result)
        if kept:
            kept.require_all_used()
    losses.report(method.options, method.writes_pieces)
    if unread:
        raise SumtkError(f"{len(unread)} file(s) could not be read, first {unread[0]}. Their summaries are blank.")
