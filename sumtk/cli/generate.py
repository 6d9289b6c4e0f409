import json
import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO

import typer

from sumtk.cli.flags import Command, Device, UserDir, note_dropped_values, with_flags
from sumtk.cli.sources import SourceReading, count_sources, read_sources
from sumtk.errors import SumtkError
from sumtk.files import atomic_file, is_stream, require_separate
from sumtk.options import build, fields
from sumtk.progress import progress
from sumtk.reports.attention_page import open_report
from sumtk.runtime.devices import allow_tf32
from sumtk.runtime.precision import Precision
from sumtk.summarizer import Summarizer
from sumtk.summarizer.losses import Losses
from sumtk.summarizer.options import GenerateOptions
from sumtk.summarizer.results import Summarized

log = logging.getLogger("sumtk")
_BY_MODEL = {
    "beam",
    "lenpen",
    "lenpen_offset",
    "min_len",
    "max_len",
    "no_repeat_ngram_size",
    "max_source_len",
    "early_stopping",
    "unkpen",
}
FLAGS = [
    replace(field, default="the model's") if name in _BY_MODEL else field
    for name, field in fields(GenerateOptions).items()
]


def _as_json(result: Summarized) -> str:
    found = [
        {"summary": each.text, "score": each.score, "log_prob": each.log_prob, "summary_truncated": each.cut}
        for each in result.summaries
    ]
    return json.dumps({**found[0], "source_truncated": result.truncated, "nbest": found}, ensure_ascii=False)


@with_flags(("Search", FLAGS), ("Reading", fields(SourceReading).values()))
def command(
    given: dict[str, Any],
    models: Annotated[
        list[Path] | None,
        typer.Argument(help="Model or run folders. Several make an ensemble.", show_default="checkpoints"),
    ] = None,
    input: Annotated[Path | None, typer.Option(help="One text a line, or a table.", show_default="stdin")] = None,
    output: Annotated[Path | None, typer.Option(help="One line for each input.", show_default="stdout")] = None,
    format: Annotated[
        Literal["text", "jsonl"],
        typer.Option(help="text puts tabs between n-best; jsonl adds scores and truncation flags."),
    ] = "text",
    report: Annotated[Path | None, typer.Option(help="Also write an HTML page of the attention.")] = None,
    pretrained: Annotated[
        str | None,
        typer.Option(help="Use a T5 or BART model as published: a name on the Hugging Face hub, or a folder."),
    ] = None,
    prompt: Annotated[
        str | None,
        typer.Option(
            help="With --pretrained: what the model reads, with {text} for each input.",
            show_default='"summarize: {text}" for T5',
        ),
    ] = None,
    revision: Annotated[str | None, typer.Option(help="With --pretrained: a branch, tag or commit on the hub.")] = None,
    lm: Annotated[Path | None, typer.Option(help="A language model's folder, weighted by --lm-weight.")] = None,
    precision: Annotated[
        Precision | None,
        typer.Option(help="int8 is faster on a CPU; bf16 and fp16 are for a GPU.", show_default="float32"),
    ] = None,
    device: Device = "auto",
    user_dir: UserDir = None,
) -> None:
    """Summarize texts, given in the form that preprocess was given."""
    input, output = (None if path == Path("-") else path for path in (input, output))
    require_separate([input], [output, report] if report else [output])
    allow_tf32(False)
    summarizer = _load(models, pretrained, prompt, revision, device, user_dir, precision, lm)
    search = {name: value for name, value in given.items() if name in fields(GenerateOptions)}
    typing = input is None and sys.stdin.isatty()
    options = summarizer.options(search | ({"batch_size": 1} if typing else {}))
    reading = build(SourceReading, given)
    if typing:
        log.info("Type a text on each line. Ctrl-D ends.")

    losses = Losses()
    with ExitStack() as stack:
        file: TextIO = sys.stdout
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
        for result in summarizer.results(sources, options, report is not None, stack.enter_context(bar)):
            line = _as_json(result) if format == "jsonl" else "\t".join(each.text for each in result.summaries)
            try:
                print(line, file=file, flush=not output)
            except BrokenPipeError:  # the reader, such as `head`, has had enough
                return
            losses.add(result)
            if add_to_report:
                add_to_report(result)
    losses.report(options, summarizer.writes_pieces)


def make_command(arguments: Sequence[str]) -> Command:
    note_dropped_values(arguments)
    return command


def _load(
    models: list[Path] | None,
    pretrained: str | None,
    prompt: str | None,
    revision: str | None,
    device: str,
    user_dir: Path | None,
    precision: str | None,
    lm: Path | None,
) -> Summarizer:
    if pretrained is None:
        if prompt is not None or revision is not None:
            raise SumtkError(
                "--prompt and --revision have no effect without --pretrained. A trained model has its own."
            )
        return Summarizer.load(
            *(models or [Path("checkpoints")]), device=device, user_dir=user_dir, precision=precision, lm=lm
        )
    if models:
        raise SumtkError(f"Give a model's folder ({models[0]}) or --pretrained, not both.")
    return Summarizer.from_pretrained(pretrained, prompt, revision=revision, device=device, precision=precision, lm=lm)
