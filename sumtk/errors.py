"""The error that stands for a user's mistake."""

from importlib import import_module
from typing import Any


class SumtkError(Exception):
    """Something the user can mend. The message names the cause and the cure, and is shown without a traceback."""


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in ("out of memory", "allocate memory"))


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a library that only one of the package's extras installs."""
    try:
        return import_module(module)
    except ImportError as error:
        cure = f'run pip install ".[{extra}]" in the sumtk checkout'
        raise SumtkError(f"{purpose} needs {module.split('.')[0]}, from the '{extra}' extra: {cure}.") from error
