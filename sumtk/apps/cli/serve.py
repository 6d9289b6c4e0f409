"""`sumtk serve`."""

import gc
import logging
import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sumtk.apps.cli.common.flags import with_flags
from sumtk.apps.cli.common.model_flags import MODEL, SEARCH, open_summarizer, search_flags
from sumtk.apps.serving.options import Address, Limits
from sumtk.core.errors import SumtkError
from sumtk.core.options import build, fields
from sumtk.core.registry import import_user_dir
from sumtk.summarizing.choice import DefaultChoice, ModelChoice
from sumtk.summarizing.config_file import usual_choice

if TYPE_CHECKING:
    from sumtk.apps.serving.server import Server

log = logging.getLogger("sumtk")


@with_flags(
    ("Listening", fields(Address).values()),
    ("Limits", fields(Limits).values()),
    ("Choosing a model", MODEL.values()),
    ("Search", SEARCH.values()),
)
def command(
    given: dict[str, Any],
    models: Annotated[
        list[Path] | None,
        typer.Argument(help=fields(ModelChoice)["models"].help, show_default="checkpoints, or else as summarize"),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(help="Require this secret of every client. Set SUMTK_TOKEN instead to keep it out of ps."),
    ] = None,
) -> None:
    """Serve a web page and an HTTP API for briefs, checks and summaries. The search flags are their defaults."""
    from sumtk.apps.serving.server import Server, reserve

    token = _checked(os.environ.get("SUMTK_TOKEN") if token is None else token)
    limits = build(Limits, given)
    # On a CPU, torch keeps a compiled kernel for each of 1,024 shapes, and a server's batches come in every shape.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "32")
    with reserve(build(Address, given), has_token=token is not None) as listener:
        choice = _choice(given | {"models": models})
        if choice.user_dir:  # it may add readers
            import_user_dir(choice.user_dir)
        summarizer = open_summarizer(choice)
        if isinstance(choice, DefaultChoice):  # it is there to write briefs, whose first must not hold up others
            summarizer.checker.load()
        server = Server(summarizer, summarizer.options(search_flags(given)), limits, token)
        # Garbage must go promptly from now on, and the search for it can skip all that is loaded.
        gc.freeze()
        gc.set_threshold(2000)
        with _stopping_on_signals(server):
            server.run(listener)
    log.info("Stopped.")


def _choice(given: dict[str, Any]) -> ModelChoice:
    return ModelChoice.of(**given) if Path("checkpoints").is_dir() else usual_choice(given)


def _checked(token: str | None) -> str | None:
    if token is None:
        return None
    if not token.strip():  # most likely a shell variable that was not set, which must not leave the server open
        raise SumtkError("The token is empty. Give one, or leave out --token and unset SUMTK_TOKEN to require none.")
    if not re.fullmatch("[!-~]+", token.strip()):
        raise SumtkError(
            "The token goes in an HTTP header. Make it of ASCII letters, digits and signs, with no spaces."
        )
    return token.strip()


@contextmanager
def _stopping_on_signals(server: "Server") -> Iterator[None]:
    """After SIGTERM or Ctrl-C the server finishes what is in flight. A second signal ends it at once."""

    def stop(number: int, frame: object) -> None:
        if server.stopping:
            server.uploads.close()
            os._exit(128 + number)
        server.stop()

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
