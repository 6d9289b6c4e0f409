"""`sumtk summarize`."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.apps.cli.common.flags import with_flags
from sumtk.apps.cli.common.model_flags import MODEL, open_summarizer
from sumtk.apps.cli.generating.briefs import BriefFormat, brief_format_for, write_briefs
from sumtk.core.errors import SumtkError
from sumtk.core.files import text_output
from sumtk.core.options import fields
from sumtk.core.progress import progress
from sumtk.core.registry import import_user_dir
from sumtk.documents.document import Document
from sumtk.documents.folders import Outcome
from sumtk.documents.lines import or_stdin
from sumtk.documents.named import Named
from sumtk.documents.options import ReadOptions
from sumtk.summarizing import Summarizer
from sumtk.summarizing.briefs.brief import Brief
from sumtk.summarizing.briefs.digest import require_valid
from sumtk.summarizing.config_file import usual_choice

log = logging.getLogger("sumtk")
_WRITER = [field for name, field in MODEL.items() if name not in ("baseline", "language", "lm")]


@with_flags(("Another writer", _WRITER))
def command(
    given: dict[str, Any],
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Documents, or folders of them.", show_default="plain text from stdin")
    ] = None,
    words: Annotated[
        int | None, typer.Option(help="The length to aim at, and not to pass.", show_default="to suit the document")
    ] = None,
    focus: Annotated[str | None, typer.Option(help='What to keep to, such as "costs and delays".')] = None,
    digest: Annotated[bool, typer.Option("--digest", help="One brief of all the documents.")] = False,
    output: Annotated[Path | None, typer.Option(help="Where the briefs go.", show_default="stdout")] = None,
    format: Annotated[
        BriefFormat | None,
        typer.Option(help="html and jsonl have the evidence too.", show_default="the suffix of --output, or text"),
    ] = None,
    encoding: Annotated[str, typer.Option(help=fields(ReadOptions)["encoding"].help)] = "utf-8",
    trained: Annotated[
        Path | None, typer.Option(help="The folder of a model that you trained.", rich_help_panel="Another writer")
    ] = None,
) -> None:
    """Write a brief of each document. Every sentence is checked against the source, and cites its place.

    It runs the default models on this machine, unless a flag or your config file (SUMTK_CONFIG) names another writer.
    """
    require_valid(words, focus)
    output = output and or_stdin(output)
    format = format or brief_format_for(output)
    choice = usual_choice(given | {"models": [trained] if trained else None})
    if given.get("user_dir"):  # it may add readers
        import_user_dir(given["user_dir"])
    inputs = Named([or_stdin(path) for path in paths or [Path("-")]], refuse_tables=True)
    inputs.require_separate([output])
    if not paths and sys.stdin.isatty():
        raise SumtkError("Name a document or a folder, as in sumtk summarize report.pdf, or pipe a text in.")
    summarizer = open_summarizer(choice)

    failed: list[str] = []
    outcomes: Iterable[Outcome] = inputs.read(encoding)
    if inputs.is_one_file:
        outcomes = list(outcomes)
        if outcomes[0].error:  # it has been told
            raise typer.Exit(1)
    if digest:
        briefs = _digest(summarizer, list(outcomes), words, focus, failed)
    else:
        briefs = _each(summarizer, outcomes, len(inputs), words, focus, failed)
    with text_output(output) as file:
        write_briefs(briefs, format, file, output, is_one=digest or inputs.is_one_file)
    if failed:
        which = failed[0] + (f" and {len(failed) - 1} more" if failed[1:] else "")
        done = f"Summarized {len(inputs) - len(failed)} of {len(inputs)} documents{f' into {output}' if output else ''}"
        raise SumtkError(f"{done}, but not {which}.")


def _each(
    summarizer: Summarizer,
    outcomes: Iterable[Outcome],
    count: int,
    words: int | None,
    focus: str | None,
    failed: list[str],
) -> Iterator[Brief]:
    last_cause = None
    for number, (document, error) in enumerate(outcomes, 1):
        brief = Brief(document.id, (document,), error=error)
        if not error:
            try:
                title = document.id if count == 1 else f"{document.id} ({number} of {count})"
                brief = _with_bar(summarizer, title, [document], words, focus)
            except SumtkError as cause:
                if count == 1:
                    raise SumtkError(f"{document.id}: {cause}") from cause
                if str(cause) != last_cause:  # a server that is down fails all the rest alike
                    log.error("%s: %s", document.id, cause)
                last_cause = str(cause)
                brief = replace(brief, error=last_cause)
        if brief.error:
            failed.append(document.id)
        yield brief


def _digest(
    summarizer: Summarizer, outcomes: Sequence[Outcome], words: int | None, focus: str | None, failed: list[str]
) -> Iterator[Brief]:
    brief = _with_bar(summarizer, "digest", outcomes, words, focus)
    failed += brief.left_out
    yield brief


def _with_bar(
    summarizer: Summarizer, title: str, documents: Sequence[Document | Outcome], words: int | None, focus: str | None
) -> Brief:
    """How many sentences will fail is not known, so it shows that it moves, and promises no time."""
    with progress(title, None, "steps") as advance:
        return summarizer.brief(documents, words, focus, lambda done, total: advance(1))
