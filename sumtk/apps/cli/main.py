"""The entry point. Only the subcommand that was asked for is imported."""

import inspect
import logging
import shutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NamedTuple

import typer

from sumtk import __version__
from sumtk.apps.cli.common.flags import note_dropped_values
from sumtk.apps.cli.common.process import tidying_on_signals, tune_process
from sumtk.apps.cli.common.streams import standard_streams
from sumtk.core.errors import SumtkError, is_out_of_memory


class Command(NamedTuple):
    """What --help says of a command."""

    job: str
    summary: str
    example: str


_DOCUMENTS = "Summarize and check documents"
_TRAINING = "Train or fine-tune a model, in this order"
_RESEARCH = "Compare and improve models"
_DEPLOYING = "Deploy"

# Each is a module of this package with a function `command`, or `make_command(arguments)` if its flags vary.
COMMANDS = {
    "summarize": Command(
        _DOCUMENTS,
        "Write a brief of a document, with every sentence checked and cited.",
        "sumtk summarize report.pdf --words 150",
    ),
    "check": Command(
        _DOCUMENTS,
        "Mark the sentences of a summary that its source does not support.",
        "sumtk check --source report.pdf --summary brief.md",
    ),
    "extract": Command(
        _DOCUMENTS,
        "Print the text of PDF, Word, HTML, EPUB, e-mail and subtitle files.",
        "sumtk extract report.pdf",
    ),
    "preprocess": Command(
        _TRAINING,
        "Tokenize pairs of texts and summaries into a text folder.",
        "sumtk preprocess --train news.csv --test-size 0.1",
    ),
    "binarize": Command(
        _TRAINING,
        "Turn a text folder into a memory-mapped corpus.",
        "sumtk binarize text --destdir data-bin",
    ),
    "train": Command(
        _TRAINING,
        "Train a new model, or fine-tune a published one, on a corpus.",
        "sumtk train --arch t5 --pretrained google/flan-t5-small",
    ),
    "generate": Command(
        _TRAINING,
        "Summarize lines, rows or documents with any model.",
        "sumtk generate checkpoints --input test.src --output test.hyp",
    ),
    "score": Command(
        _TRAINING,
        "Score summaries with ROUGE and other measures.",
        "sumtk score --hyp test.hyp --ref test.tgt",
    ),
    "report": Command(
        _RESEARCH,
        "Compare runs on one HTML page: curves, options, scores and summaries.",
        "sumtk report checkpoints --input test.src --ref test.tgt",
    ),
    "average": Command(
        _RESEARCH,
        "Average the weights of several models.",
        "sumtk average checkpoints --output averaged",
    ),
    "tune": Command(
        _RESEARCH,
        "Fit the weights of a model's search. To fine-tune a model, use train.",
        "sumtk tune --input valid.src --ref valid.tgt --output tuned",
    ),
    "list": Command(
        _RESEARCH,
        "Show the architectures, attention mechanisms and criteria.",
        "sumtk list",
    ),
    "serve": Command(
        _DEPLOYING,
        "Serve a web page and an HTTP API for briefs, checks and summaries.",
        "sumtk serve --port 8000",
    ),
    "export": Command(
        _DEPLOYING,
        "Write a model for ONNX Runtime or for transformers.",
        "sumtk export checkpoints --to onnx --precision int8 --output small",
    ),
}
_WITH_LESS_MEMORY = {
    "preprocess": "Use fewer --workers, or a machine with more.",
    "train": "Use a lower --max-tokens or --batch-size, or a smaller model.",
    "generate": "Use a lower --max-tokens, --batch-size or --beam, or a smaller model.",
    "tune": "Use a lower --batch-size or --beam, or a smaller model.",
}
_COLUMNS_FOR_PANELS = 120  # in a narrower terminal, the panels of --help would cut the names of flags short
log = logging.getLogger("sumtk")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"sumtk {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Summarize documents and check summaries, or train, score and serve models of your own.

    Example: sumtk summarize report.pdf

    Each command has its own --help, with an example.
    """


def build_app(arguments: Sequence[str]) -> typer.Typer:
    lists_flags = "--help" in arguments and arguments[0] in COMMANDS
    plain = lists_flags and shutil.get_terminal_size().columns < _COLUMNS_FOR_PANELS
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None if plain else "rich",
    )
    app.callback()(_root)
    for name, (job, summary, example) in COMMANDS.items():
        if arguments and arguments[0] == name:
            note_dropped_values(arguments[1:])
            module = vars(import_module(f"sumtk.apps.cli.{name}"))
            command = module["make_command"](arguments[1:]) if "make_command" in module else module["command"]
            app.command(name, help=f"{inspect.getdoc(command)}\n\nExample: {example}")(command)
        else:
            app.command(name, help=summary, rich_help_panel=job)(lambda: None)
    return app


def _explain(error: Exception, command: str) -> str | None:
    """The line that stands for `error`. None means a fault of sumtk's own, which deserves its traceback."""
    if isinstance(error, SumtkError):
        return str(error)
    if is_out_of_memory(error):
        return "Out of memory. " + _WITH_LESS_MEMORY.get(command, "Use a machine with more.")
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    return None


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    tune_process(arguments)
    with standard_streams(), tidying_on_signals():
        try:
            try:
                build_app(arguments)(arguments, prog_name="sumtk")
            finally:
                sys.stdout.flush()
        except BrokenPipeError:  # the reader, such as `head`, has had enough
            sys.exit(0)
        except Exception as error:
            line = _explain(error, arguments[0] if arguments else "")
            if line is None:
                raise
            log.error("%s", line)
            sys.exit(1)
        except KeyboardInterrupt:
            sys.exit(130)
