"""The cache of models that were converted for speed. An entry is whole or absent, whatever happens to its writer."""

import json
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from sumtk.core import staging
from sumtk.core.errors import SumtkError

log = logging.getLogger("sumtk")
_LONGEST_NAME = 60  # of the readable part of an entry's name


def cache_folder() -> Path:
    if named := os.environ.get("SUMTK_CACHE"):
        return Path(named).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "sumtk").expanduser().absolute()


def entry_of(name: str, identity: Any) -> Path:
    """Where the conversion lies, if it has been made."""
    readable = re.sub(r"[^\w.]+", "-", name, flags=re.ASCII)[-_LONGEST_NAME:].strip("-.")
    return cache_folder() / f"{readable or 'model'}-{_digest(name)[:8]}-{_digest(identity)}"


def _digest(value: Any) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())


def converted(name: str, identity: Any, make: Callable[[Path], None], alone: bool = False) -> Path:
    """The folder of a converted model. If there is none yet, `make` is given an empty one to fill.

    `identity` is JSON, and must hold all that the result depends on: the weights' revision, and a number that goes up
    when the conversion changes. One model is converted at a time, so two processes do not each take the memory for it.
    A new conversion that is `alone` replaces any others of this name.
    """
    entry = entry_of(name, identity)
    if entry.is_dir():
        return entry
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with staging.one_at_a_time(entry.parent):
            if not entry.is_dir():
                _make(name, entry, make)
                if alone:
                    _remove_others(entry)
    except OSError as error:
        raise SumtkError(
            f"Could not write the converted model '{name}' into {entry.parent}: {error.strerror or error}. "
            "Set SUMTK_CACHE to a folder that you can write to, and that has room."
        ) from error
    return entry


def _make(name: str, entry: Path, make: Callable[[Path], None]) -> None:
    with staging.staging(entry.parent) as staged:
        log.info("Converting %s for this CPU. That is done once, and kept in %s.", name, entry)
        staged.mkdir()
        make(staged)
        for path in (*staged.rglob("*"), staged):
            staging.flush(path)
        try:
            staged.rename(entry)
        except OSError:
            if not entry.is_dir():  # where there are no locks, another process may have finished first
                raise
    staging.flush(entry.parent)


def _remove_others(entry: Path) -> None:
    for other in set(entry.parent.glob(entry.name.rpartition("-")[0] + "-*")) - {entry}:
        with suppress(OSError), staging.staging(entry.parent) as doomed:  # moved first, so that no half is ever found
            other.rename(doomed)
