"""`sumtk.train`."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sumtk.apps.api.binarizing import binarize_pairs
from sumtk.apps.api.calling import Data, PathLike, as_given, as_path, plain, public_call
from sumtk.core.errors import SumtkError
from sumtk.core.registry import import_user_dir
from sumtk.training.settings.resolving import declarations, read_config

# Runs in two threads would draw from torch's one generator, and neither could be repeated.
_one_at_a_time = threading.RLock()


def train(
    data_dir: Data = "data-bin",
    *,
    arch: str | None = None,
    preset: str | None = None,
    config: PathLike | Mapping[str, Any] | None = None,
    save_dir: PathLike = "checkpoints",
    resume: bool = False,
    overwrite: bool = False,
    init_from: PathLike | None = None,
    user_dir: PathLike | None = None,
    **options: Any,
) -> Path:
    """Train a model, and return the run's folder, which `Summarizer.load` takes.

    `data_dir` is a binarized corpus, or a list of (text, summary). `options` are the flags of `sumtk train`, as in
    `max_epoch=4` or `copy=False`. They win over those of `config`, a TOML file or its contents as a dict.
    """
    from sumtk.training import start

    run = as_path(save_dir, "save_dir")
    first_model = None if init_from is None else as_path(init_from, "init_from")
    for name, value in (("resume", resume), ("overwrite", overwrite)):
        if value not in (True, False, None):
            raise SumtkError(f"{name} must be True or False, not {value!r}.")
    with _one_at_a_time, public_call():
        if user_dir is not None:
            import_user_dir(as_path(user_dir, "user_dir"))
        known = ["arch", "preset", *declarations()]
        given = _configured(config) | as_given("train", {"arch": arch, "preset": preset, **options}, known)
        for name in ("arch", "preset"):
            if not isinstance(given.get(name, ""), str):
                raise SumtkError(f"{name} must be one name, not {given[name]!r}.")
        with _corpus(data_dir, first_model) as corpus:
            start.train(corpus, run, given, resume, overwrite, first_model)
    return run


def _configured(config: PathLike | Mapping[str, Any] | None) -> dict[str, Any]:
    if isinstance(config, Mapping):
        return {str(key).replace("-", "_"): plain(value) for key, value in config.items()}
    return {} if config is None else read_config(as_path(config, "config"))


@contextmanager
def _corpus(data: Data, like: Path | None) -> Iterator[Path]:
    """The same pairs always give the same corpus, so a run on a list can be resumed although none is kept."""
    if isinstance(data, str | os.PathLike):
        yield Path(data)
        return
    with TemporaryDirectory(prefix="sumtk-", ignore_cleanup_errors=True) as folder:
        binarize_pairs(data, Path(folder, "data-bin"), like)
        yield Path(folder, "data-bin")
