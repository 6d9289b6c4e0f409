"""Finding a model's folder and reading its header, which needs no torch."""

from pathlib import Path
from typing import Any

from sumtk.files import read_header

FORMAT = 1
HEADER = "model.json"


def model_folder(path: Path) -> Path:
    """`path` itself or, if it is a run's folder, the run's best model, or its last before any validation."""
    return next((folder for folder in (path, path / "best", path / "last") if (folder / HEADER).exists()), path)


def read_model_header(path: Path) -> dict[str, Any]:
    return read_header(model_folder(path) / HEADER, FORMAT, "model", "Name a folder that sumtk train wrote.")
