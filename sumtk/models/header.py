"""Finding a model's folder, and checking its header and its files, which needs no torch."""

import os
import re
import shlex
from pathlib import Path
from typing import Any

from sumtk.core.checksums import check_keys, verify_file, verify_header
from sumtk.core.errors import SumtkError
from sumtk.core.files import read_header
from sumtk.core.hub import model_within
from sumtk.core.schema import Table

FORMAT = 2
HEADER = "model.json"
EXPORT_HEADER = "export.json"  # an ONNX export has this instead
WEIGHTS = "model.safetensors"
CONTENTS = r"model\.safetensors|vocabulary\.txt|pipeline\.json|bpe\.codes|pretrained"  # beside the header
# While a run replaces its weights, the header also accepts the checksum of the old ones, under this key.
OUTGOING = "outgoing_weights"
CURE = "Copy the folder again, or take another of the run's models."
_SHAPE = {
    "arch": str,
    "options": dict,
    "max_source_len": int,
    "search": dict,
    "training": dict,
    "tags": Table(str, [str]),
    "vocabulary_hash": str,
    "corpus_vocabulary_hash": str,
}


def model_folder(path: Path) -> Path:
    """`path` itself or, if it is a run's folder, the run's best model, or its last before any validation."""
    return next((folder for folder in (path, path / "best", path / "last") if (folder / HEADER).exists()), path)


def is_export(path: str | Path) -> bool:
    return (Path(path) / EXPORT_HEADER).is_file() and not (model_folder(Path(path)) / HEADER).exists()


def _files_at(path: Path, root: Path) -> list[Path]:
    """The files at `path` or below it. Each must be an ordinary file that lies within `root`."""
    if path.is_dir() and not path.is_symlink():
        return [file for child in sorted(path.iterdir()) for file in _files_at(child, root)]
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
        raise SumtkError(
            f"{path} is a link that leads out of {root}. If you trust it, use a copy without links, as cp -rL makes."
        )
    if not path.is_file():
        raise SumtkError(f"{path} is not an ordinary file. {CURE}")
    return [path]


def stored_files(folder: Path) -> list[Path]:
    """The files that loading the model may read. Links that lead out of the folder are refused."""
    entries = [path for path in sorted(folder.iterdir()) if path.name == HEADER or re.fullmatch(CONTENTS, path.name)]
    return [file for entry in entries for file in _files_at(entry, folder)]


def read_unverified_header(path: Path) -> dict[str, Any]:
    """The header, with its keys checked but not its checksums."""
    folder = model_folder(path)
    if is_export(path):
        raise SumtkError(f"{path} is an ONNX export, which can only summarize. Give the model that it was made from.")
    if (folder / HEADER).exists():
        _files_at(folder / HEADER, path)
        stored_files(folder)
    elif published := model_within(path):
        raise SumtkError(
            f"{path} is not a model that sumtk trained, but one from transformers. "
            f"To summarize with it, export it or fine-tune it, give --pretrained {shlex.quote(str(published))}"
        )
    header = read_header(folder / HEADER, FORMAT, "model", "Name a folder that sumtk train wrote.")
    check_keys(header, _SHAPE | ({OUTGOING: str} if OUTGOING in header else {}), folder / HEADER, CURE)
    if header["max_source_len"] < 1:
        raise SumtkError(f"{folder / HEADER} is damaged: max_source_len must be at least 1. {CURE}")
    return header


def verify_all_but_weights(folder: Path, header: dict[str, Any]) -> None:
    if "checksums" not in header:
        return
    verify_header(header, folder / HEADER, CURE)
    for name, checksum in header["checksums"].items():
        if name != WEIGHTS:
            _verify(folder, name, [checksum])
    for file in stored_files(folder):  # a tokenizer reads whatever it finds, but no hidden file
        name = file.relative_to(folder).as_posix()
        if name != HEADER and name not in header["checksums"] and not file.name.startswith("."):
            raise SumtkError(f"{file} was not stored with this model, and could change what it writes. Remove it.")


def _verify(folder: Path, name: str, allowed: list[str]) -> None:
    if (folder / name).exists():
        _files_at(folder / name, folder)
    verify_file(folder / name, allowed, CURE)


def verify_weights(folder: Path, header: dict[str, Any]) -> None:
    while "checksums" in header:
        try:
            _verify(folder, WEIGHTS, [header["checksums"].get(WEIGHTS, ""), header.get(OUTGOING, "")])
            return
        except SumtkError:
            latest = read_unverified_header(folder)
            if latest == header:
                raise
            header = latest  # a run has saved here in the meantime


def read_model_header(path: Path) -> dict[str, Any]:
    """The header of a model whose files are whole. The weights are left to whoever loads them."""
    header = read_unverified_header(path)
    verify_all_but_weights(model_folder(path), header)
    return header
