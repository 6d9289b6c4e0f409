"""The entry point. Only the subcommand that was asked for is imported."""

import logging
import shutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from sumtk import __version__
from sumtk.apps.cli.common.flags import note_dropped_values
from sumtk.apps.cli.common.process import tidying_on_signals, tune_process
from sumtk.apps.cli.common.streams import standard_streams
from sumtk.core.errors import SumtkError, is_out_of_memory

# Each is a module of this package with a function `command`, or `make_command(arguments)` if its flags vary.
COMMANDS = {
    "summarize": "Write a brief of a document, with every sentence checked and cited.",
    "preprocess": "Tokenize pairs of texts and summaries into a text folder.",
    "binarize": "Turn a text folder into a memory-mapped corpus.",
    "train": "Train a model on a binarized corpus.",
    "generate": "Summarize texts with a model or an ensemble.",
    "extract": "Print the text of PDF, Word, HTML, EPUB, e-mail and subtitle files.",
    "check": "Mark the sentences of a summary that its source does not support.",
    "score": "Score summaries with ROUGE and other measures.",
    "serve": "Answer requests for summaries over HTTP, and show a page to try a model.",
    "report": "Compare runs on one HTML page: curves, options, scores and summaries.",
    "export": "Write a trained model in another tool's format.",
    "average": "Average the weights of several models.",
    "tune": "Fit the weights of the extractive features (ABS+) by MERT.",
    "list": "Show the architectures, attention mechanisms and criteria.",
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


def _root(version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show it.")] = False) -> None:
    """Abstractive summarization: preprocess, binarize, train, generate, score."""


def build_app(arguments: Sequence[str]) -> typer.Typer:
    plain = "--help" in arguments and shutil.get_terminal_size().columns < _COLUMNS_FOR_PANELS
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None if plain else "rich",
    )
    app.callback()(_root)
    for name, summary in COMMANDS.items():
        if arguments and arguments[0] == name:
            note_dropped_values(arguments[1:])
            module = vars(import_module(f"sumtk.apps.cli.{name}"))
            command = module["make_command"](arguments[1:]) if "make_command" in module else module["command"]
            app.command(name, short_help=summary)(command)
        else:
            app.command(name, help=summary)(lambda: None)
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
