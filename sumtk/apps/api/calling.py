"""What the functions share: keywords as options, paths, errors, and leaving the process as it was."""

import difflib
import multiprocessing
import numbers
import os
import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError, is_out_of_memory
from sumtk.core.progress import shown_by_default

PathLike = str | os.PathLike[str]
Data = PathLike | Iterable[Any]  # a path, or the pairs themselves


class UnknownOption(SumtkError, TypeError):
    """A user's mistake, which Python's own functions report as a TypeError."""


def as_path(value: Any, name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise SumtkError(f"{name} must be a path, not {reprlib.repr(value)}.")
    return Path(value)


def as_given(function: str, keywords: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """The keywords as a command line would give them. None stands for a flag that is left out."""
    for name in keywords:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Its options are the flags of sumtk {function}."
            raise UnknownOption(f"{function}() has no option {name!r}. {hint}")
    return {name: plain(value) for name, value in keywords.items() if value is not None}


def plain(value: Any) -> Any:
    """Paths and NumPy's numbers as Python's own types, which can be checked and stored."""
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return value


@contextmanager
def _undoing_libraries() -> Iterator[None]:
    """When first used, joblib and torch each set a variable, and tqdm settles how processes start."""
    unset = [name for name in ("KMP_INIT_AT_FORK", "TORCHINDUCTOR_CACHE_DIR") if name not in os.environ]
    start_method = multiprocessing.get_start_method(allow_none=True)
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)
        if start_method is None:
            multiprocessing.set_start_method(None, force=True)


@contextmanager
def public_call() -> Iterator[None]:
    """Shows progress, and reports a file that cannot be read or written as the user's to mend."""
    try:
        with shown_by_default(), _undoing_libraries():
            yield
    except OSError as error:
        if is_out_of_memory(error) or not error.filename:
            raise
        raise SumtkError(f"{error.filename}: {error.strerror}.") from error
