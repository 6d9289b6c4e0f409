"""Letting transformers read a model's files, as data: it gets a folder on this machine, and runs no code from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sumtk.core.errors import SumtkError, is_out_of_memory
from sumtk.core.hub import TOKENIZER, Location
from sumtk.core.hub_cache import unloadable

AS_DATA = {"local_files_only": True, "trust_remote_code": False}
VOCABULARIES = (TOKENIZER, "*.model", "*.spm", "vocab.json", "vocab.txt")
_SMALL_FILES = ("*.json", "*.jinja", "merges.txt", *VOCABULARIES)


@contextmanager
def quietly() -> Iterator[None]:
    """Its warnings speak of arguments that sumtk's users never gave."""
    from transformers import logging

    verbosity = logging.get_verbosity()
    has_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except SumtkError:
        raise
    except Exception as error:  # transformers has errors of every class for files that it cannot use
        if is_out_of_memory(error):
            raise
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which sumtk never runs"
        elif "weights_only" in str(error):
            cause = "its weights are cut short, or hold more than tensors"
        raise unloadable(name, f"{cause}.", "Give {flag} another model, or serve it for --endpoint.") from error


def fetch_small_files(location: Location) -> None:
    with quietly():
        for pattern in _SMALL_FILES:
            location.fetch(pattern)


def load_tokenizer(location: Location) -> Any:
    from transformers import AutoTokenizer

    fetch_small_files(location)
    with reading(location.name):
        return AutoTokenizer.from_pretrained(location.folder, **AS_DATA)
