"""A run's folder: the best and last models, the state that resuming needs, and kept models."""

import dataclasses
import logging
import pickle
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from sumtk.core.errors import SumtkError, is_out_of_memory
from sumtk.core.files import atomic_file, is_unfinished, own_files, remove_own_files, tidy, write_error
from sumtk.core.schema import Table, check_shape
from sumtk.core.staging import remove_abandoned
from sumtk.models.checkpoint import Checkpoint
from sumtk.models.header import CONTENTS, HEADER
from sumtk.training.schedule import TrainState

log = logging.getLogger("sumtk")
FORMAT = 3
_STATE = "trainer.pt"
_CONTENTS = CONTENTS + r"|trainer\.pt"
_MODEL_FOLDER = r"best|last|update-\d{9,}"
_OUR_LOG = rb'\{"event": "(start|train|valid|end)", "update": '
# What zipfile and torch raise for bytes that are not what they should be.
_UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, struct.error, pickle.UnpicklingError),
    *(RuntimeError, EOFError, OSError, LookupError, TypeError, ValueError, OverflowError),
)


def _state_shape(format_number: int) -> dict[str, Any]:
    state = {field.name: field.type for field in dataclasses.fields(TrainState)}
    if format_number < 3:
        del state["seconds_used"], state["has_full_sources"]
    if format_number == 1:
        del state["batches"]
    return {
        "format": int,
        "standing": state,
        "settings": Table(str, object),
        "corpus_hash": str,
        "log_size": int,
        "weights": Table(str, torch.Tensor),
        "optimizers": [dict],
        "scaler": dict,
    }


def _with_our_names(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.name == HEADER or re.fullmatch(_CONTENTS, path.name)]


class RunFolder:
    """`trainer.pt` has its own copy of the weights that train, so one rename moves the whole run forward."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.best = path / "best"
        self.last = path / "last"
        self.state = self.last / _STATE
        self.log = path / "log.jsonl"
        self._lock = path / "run.lock"
        self.cure = f"To go on from the weights alone, train into another --save-dir with --init-from {self.last}."

    def _model_folders(self) -> list[Path]:
        return sorted(path for path in self.path.glob("*") if re.fullmatch(_MODEL_FOLDER, path.name))

    def models(self) -> list[Path]:
        return [folder for folder in self._model_folders() if (folder / HEADER).exists()]

    def kept(self) -> list[Path]:
        return [folder for folder in self.models() if folder not in (self.best, self.last)]

    def can_resume(self) -> bool:
        return self.state.exists() and not is_unfinished(self.last, HEADER)

    def stamp(self) -> list[tuple[Path, int]]:
        """Changes whenever a run saves here."""
        files = [self.state, *(folder / HEADER for folder in self.models())]
        return [(path, path.stat().st_mtime_ns) for path in files if path.exists()]

    def refuse_links(self) -> None:
        """A run that came from elsewhere must not make this one write outside its folder."""
        paths = [self.log, self._lock]
        for folder in self._model_folders():
            paths.append(folder)
            paths += _with_our_names(folder)
            paths += folder.glob("pretrained/**/*")
        for path in paths:
            if path.is_symlink() or (path.exists() and not (path.is_file() or path.is_dir())):
                raise SumtkError(
                    f"{path} is a link or a special file, and train would write through it. "
                    "Put a copy in its place, or name another --save-dir."
                )

    def refuse_others_files(self, resuming: bool) -> None:
        """Refuse a folder in which the run would replace a file that sumtk did not write."""
        if not self._log_is_ours():
            raise SumtkError(
                f"{self.log} would be replaced, but is not a run's log. Move it, or name another --save-dir."
            )
        for folder in self._model_folders():
            if resuming and folder == self.last:  # loading it will tell what is wrong
                continue
            if folder.is_dir() and own_files(folder, HEADER, _CONTENTS):
                continue
            in_the_way = _with_our_names(folder) if folder.is_dir() else [folder]
            if in_the_way:
                raise SumtkError(
                    f"{in_the_way[0]} would be replaced, but {folder} is not one of sumtk's models, or is damaged. "
                    f"Move {folder} away, or name another --save-dir."
                )

    def _log_is_ours(self) -> bool:
        if not self.log.exists():
            return True
        with self.log.open("rb") as file:
            start = file.read(100)
        return not start or re.match(_OUR_LOG, start) is not None

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Keep other runs out, which a folder with no model yet would not."""
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self._lock).acquire(blocking=False))
            except Timeout as error:
                raise SumtkError(f"Another run is training in {self.path}. Name another --save-dir.") from error
            except (OSError, NotImplementedError) as error:
                log.warning("Cannot lock %s (%s), so nothing keeps a second run out of it.", self.path, error)
            yield

    def tidy(self) -> None:
        """Remove what a killed run was in the middle of writing or removing."""
        remove_abandoned(self.path)
        for folder in self._model_folders():
            tidy(folder, HEADER, _CONTENTS)

    def clear(self) -> None:
        """Remove what a run wrote here, and nothing else."""
        self.state.unlink(missing_ok=True)
        for folder in self.models():
            remove_own_files(folder, HEADER, _CONTENTS)
        self.log.unlink(missing_ok=True)

    def keep(self, checkpoint: Checkpoint, update: int, count: int) -> None:
        checkpoint.update(self.path / f"update-{update:09d}")
        for folder in self.kept()[:-count]:
            remove_own_files(folder, HEADER, _CONTENTS)

    def save_last(self, checkpoint: Checkpoint, state: dict[str, Any]) -> None:
        if self.state.exists():
            checkpoint.update(self.last)
            with atomic_file(self.state) as path:
                self._write_state(path, state)
        else:
            checkpoint.save_in_run(self.last, also=lambda folder: self._write_state(folder / _STATE, state))

    def _write_state(self, path: Path, state: dict[str, Any]) -> None:
        try:
            with path.open("wb") as file:
                torch.save({"format": FORMAT, **state}, file)
        except (OSError, RuntimeError) as error:
            cause = error if isinstance(error, OSError) else error.__context__  # torch hides it behind its own
            if not isinstance(cause, OSError):
                raise
            raise write_error(self.state, cause) from error

    def load_state(self) -> dict[str, Any]:
        with self.state.open("rb") as file:
            try:
                # torch writes a zip archive with a CRC for each record, but never checks them.
                if name := zipfile.ZipFile(file).testzip():
                    raise SumtkError(f"{self.state} is damaged: the checksum of its record {name} differs. {self.cure}")
                file.seek(0)
                state: dict[str, Any] = torch.load(file, map_location="cpu", weights_only=True)
                newer = state["format"] > FORMAT
            except _UNREADABLE as error:
                if is_out_of_memory(error):
                    raise
                raise SumtkError(
                    f"{self.state} is cut short, or holds more than tensors and numbers. {self.cure}"
                ) from error
        if newer:
            raise SumtkError(f"{self.state} has format {state['format']}, newer than this sumtk reads. Upgrade sumtk.")
        check_shape(state, _state_shape(state["format"]), self.state, self.cure)
        return state
