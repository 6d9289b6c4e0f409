"""The entry point. Only the subcommand that was asked for is imported."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from sumtk import __version__
from sumtk.cli.process import tune_process
from sumtk.errors import SumtkError, is_out_of_memory

# Each is a module of this package with a function `command`, or `make_command(arguments)` if its flags vary.
COMMANDS = {
    "preprocess": "Tokenize pairs of texts and summaries into a text folder.",
    "binarize": "Turn a text folder into a memory-mapped corpus.",
    "train": "Train a model on a binarized corpus.",
    "generate": "Summarize texts with a model or an ensemble.",
    "score": "Score summaries with ROUGE.",
    "export": "Write a trained model in another tool's format.",
    "average": "Average the weights of several models.",
    "tune": "Fit the weights of the extractive features (ABS+) by MERT.",
    "list": "Show the architectures, attention mechanisms and criteria.",
}
log = logging.getLogger("sumtk")


class _StderrHandler(logging.Handler):
    """Looks stderr up for every line, because a progress bar swaps it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"sumtk {__version__}")
        raise typer.Exit


def _root(version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show it.")] = False) -> None:
    """Abstractive summarization: preprocess, binarize, train, generate, score."""


def build_app(arguments: Sequence[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name, summary in COMMANDS.items():
        if arguments and arguments[0] == name:
            module = vars(import_module(f"sumtk.cli.{name}"))
            command = module["make_command"](arguments[1:]) if "make_command" in module else module["command"]
            app.command(name, short_help=summary)(command)
        else:
            app.command(name, help=summary)(lambda: None)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    tune_process(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log.handlers, log.propagate = [_StderrHandler()], False
    log.setLevel(logging.INFO)
    try:
        try:
            build_app(arguments)(arguments, prog_name="sumtk")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
    except SumtkError as error:
        log.error("%s", error)
        sys.exit(1)
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}." if error.filename else error)
        sys.exit(1)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        log.error("Out of memory. Use a lower --max-tokens, --batch-size or --beam, or a smaller model.")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
