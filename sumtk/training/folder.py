"""A run's folder: the best and last models, the state that resuming needs, and kept models."""

import pickle
import shutil
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from sumtk.checkpoint import Checkpoint
from sumtk.errors import SumtkError
from sumtk.files import atomic_file
from sumtk.model_header import HEADER

FORMAT = 1


class RunFolder:
    """`trainer.pt` has its own copy of the weights, so one rename moves the whole run forward."""

    def __init__(self, path: Path) -> None:
        self.path, self.best, self.last = path, path / "best", path / "last"
        self.state, self.log = self.last / "trainer.pt", path / "log.jsonl"

    def kept(self) -> list[Path]:
        return sorted(folder.parent for folder in self.path.glob(f"update-*/{HEADER}"))

    def models(self) -> list[Path]:
        return [folder for folder in (self.last, self.best, *self.kept()) if (folder / HEADER).exists()]

    def claim(self) -> AbstractContextManager[object]:
        """Keep other runs out, which a folder with no model yet would not."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            return FileLock(self.path / "run.lock").acquire(blocking=False)
        except Timeout as error:
            raise SumtkError(f"Another run is training in {self.path}. Name another --save-dir.") from error

    def clear(self) -> None:
        """Remove what a run wrote here, and nothing else."""
        self.state.unlink(missing_ok=True)
        for folder in self.models():
            shutil.rmtree(folder)
        self.log.unlink(missing_ok=True)

    def save_model(self, checkpoint: Checkpoint, folder: Path) -> None:
        (checkpoint.update if (folder / HEADER).exists() else checkpoint.save)(folder)

    def keep(self, checkpoint: Checkpoint, update: int, count: int) -> None:
        checkpoint.save(self.path / f"update-{update:09d}")
        for folder in self.kept()[:-count]:
            shutil.rmtree(folder)

    def save_last(self, checkpoint: Checkpoint, state: dict[str, Any]) -> None:
        def write_state(folder: Path) -> None:
            try:
                with atomic_file(folder / self.state.name) as path, path.open("wb") as file:
                    torch.save({"format": FORMAT, **state}, file)
            except (OSError, RuntimeError) as error:
                raise SumtkError(
                    f"Could not write {self.state}. Is the disk full? Make room, then --resume."
                ) from error

        if self.state.exists():
            checkpoint.update(self.last)
            write_state(self.last)
        else:
            checkpoint.save(self.last, also=write_state)

    def load_state(self) -> dict[str, Any]:
        try:
            state: dict[str, Any] = torch.load(self.state, map_location="cpu", weights_only=True)
            newer = state["format"] > FORMAT
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError) as error:
            raise SumtkError(
                f"{self.state} is cut short, or holds more than tensors and numbers. To go on from the weights alone, "
                f"train into another folder with --init-from {self.last}."
            ) from error
        if newer:
            raise SumtkError(f"{self.state} has format {state['format']}, newer than this sumtk reads. Upgrade sumtk.")
        return state
