"""`sumtk generate`."""

import itertools
import logging
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.apps.cli.common.flags import with_flags
from sumtk.apps.cli.common.model_flags import MODEL, SEARCH, Models, open_summarizer, search_flags
from sumtk.apps.cli.common.sources import with_tags
from sumtk.apps.cli.generating.inputs import Inputs, SourceReading
from sumtk.apps.cli.generating.outputs import Format, format_for, writer
from sumtk.apps.cli.generating.resuming import check_resume, describe_run
from sumtk.apps.reports.attention_page import open_report
from sumtk.core.errors import SumtkError
from sumtk.core.files import is_stream, text_output
from sumtk.core.options import fields
from sumtk.core.progress import progress
from sumtk.scoring.checking.checker import Checker
from sumtk.summarizing.backend import Request
from sumtk.summarizing.choice import ModelChoice
from sumtk.summarizing.neural.backend import NeuralBackend
from sumtk.summarizing.progress_file import open_progress

log = logging.getLogger("sumtk")


@with_flags(
    ("Choosing a model", MODEL.values()), ("Search", SEARCH.values()), ("Reading", fields(SourceReading).values())
)
def command(
    given: dict[str, Any],
    models: Models = None,
    input: Annotated[
        Path | None, typer.Option(help="One text a line, a table, a document or a folder.", show_default="stdin")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="One line or row for each input.", show_default="stdout")] = None,
    format: Annotated[
        Format | None,
        typer.Option(
            help="text puts tabs between n-best; jsonl adds scores and flags; csv, the input's columns.",
            show_default="the suffix of --output, or text",
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep finished summaries in OUTPUT.resume, and go on from any there.")
    ] = False,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML page of the attention.")] = None,
    checker: Annotated[
        str | None, typer.Option(help="With --check: an entailment classifier, as for sumtk check.")
    ] = None,
) -> None:
    """Summarize texts, given in the form that preprocess was given."""
    input, output = (None if path == Path("-") else path for path in (input, output))
    inputs = Inputs(input, given)
    inputs.require_separate([output, report] if report else [output])
    check_resume(resume, output, report)
    format = format or format_for(output)
    choice = ModelChoice.of(models, **given)
    if checker is not None and not given.get("check"):
        raise SumtkError("--checker has no effect without --check.")
    summarizer = open_summarizer(choice)
    summarizer.checker = Checker.open(checker, choice.device)
    if report and not isinstance(summarizer.backend, NeuralBackend):
        raise SumtkError(f"--report has no effect with {summarizer.backend.name}. Leave it out.")
    typing = input is None and sys.stdin.isatty()
    usual = {"long": "whole"} if inputs.documents else {}  # even for a model that was trained on cut sources
    options = summarizer.options(usual | search_flags(given) | ({"batch_size": 1} if typing else {}))
    if typing:
        log.info("Type the document. Ctrl-D ends." if inputs.documents else "Type a text on each line. Ctrl-D ends.")

    failed = []
    last_error = None
    with ExitStack() as stack:
        kept = None
        if output and resume:  # opened first, so that it goes only once the output is in its place
            kept = stack.enter_context(open_progress(output, describe_run(inputs, choice.describe(), format, options)))
        file = stack.enter_context(text_output(output))
        is_saved = output is not None and not is_stream(output)
        write = stack.enter_context(writer(format, file, options.nbest, is_saved))
        add_to_report = stack.enter_context(open_report(report)) if report else None
        bar: AbstractContextManager[Callable[[int], None]] = nullcontext(lambda count: None)
        if not typing and not file.isatty():  # a bar would garble summaries that go to the same terminal
            bar = progress("summarizing", inputs.count(), "inputs")

        to_summarize, to_write = itertools.tee(inputs.items(with_fields=format == "csv"))
        untagged = (Request(item.text, item.id, document=item.document) for item in to_summarize)
        requests = with_tags(untagged, input, inputs.reading, summarizer)
        results = summarizer.run(requests, options, traces=bool(report), advance=stack.enter_context(bar), kept=kept)
        for number, (result, item) in enumerate(zip(results, to_write, strict=True), 1):
            try:
                write(item, result)
                if not output:
                    file.flush()
            except BrokenPipeError:  # the reader, such as `head`, has had enough
                return
            if result.error and result.error != last_error:  # a server that is down fails all the rest alike
                log.error("%s: %s", item.id or f"Input {number}", result.error)
            last_error = result.error
            if item.error or result.error:
                failed.append(item.id or f"input {number}")
            if add_to_report:
                add_to_report(result)
        if kept and failed:
            kept.keep()
        elif kept:
            kept.require_all_used()
    if failed:
        cure = " The others are kept: mend these, and repeat the command." if resume else ""
        problem = f"{len(failed)} input(s) could not be read or summarized, first {failed[0]}."
        raise SumtkError(f"{problem} Their summaries are blank.{cure}")
