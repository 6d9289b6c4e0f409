"""A T5 or BART in int8: an export that is made on first use, and then runs without torch."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from sumtk.core.checksums import checksum
from sumtk.core.converted import converted, entry_of
from sumtk.core.errors import SumtkError
from sumtk.core.hub import version_of
from sumtk.engines.onnx.engine import OnnxEngine
from sumtk.engines.onnx.folder import Export, read_checked_header
from sumtk.models.header import model_folder, read_unverified_header, stored_files
from sumtk.models.pretrained.generation import published_search
from sumtk.models.pretrained.published import FAMILIES, Published
from sumtk.models.pretrained.segmenter import WholeTextSegmenter
from sumtk.models.runtime.gpus import is_cpu
from sumtk.summarizing.neural.backend import NeuralBackend

log = logging.getLogger("sumtk")
CONVERSION = 2  # goes up when a new export of T5 or BART would be better than one that users have cached


def is_converted(device: str, precision: str | None) -> bool:
    if precision == "int8":
        return device in ("auto", "cpu")
    return precision is None and is_cpu(device)


def identity_of(name: str, revision: str | None) -> dict[str, Any]:
    return {"weights": version_of(name, revision), "int8": CONVERSION}


def load_converted(name: str, prompt: str | None, revision: str | None) -> NeuralBackend:
    folder, export = _whole(partial(_conversion, name, revision), prompt)
    text = cast(WholeTextSegmenter, export.vocabulary.segmenter)
    search = published_search(text, export.search["max_source_len"])  # today's, not those of when it was converted
    return _backend(folder, replace(export, search=search))


def is_tuned(path: str) -> bool:
    """Whether it is a T5 or BART that sumtk trained."""
    return read_unverified_header(Path(path))["arch"] in FAMILIES


def load_tuned(path: str) -> NeuralBackend:
    stored = model_folder(Path(path)).resolve()
    identity = {"files": [checksum(file) for file in stored_files(stored)], "int8": CONVERSION}

    def convert(folder: Path) -> None:
        from sumtk.summarizing.neural.loading import write_int8

        write_int8(Path(path), folder)

    return _backend(*_whole(partial(converted, str(stored), identity, convert, alone=True), None))


def _whole(find_or_make: Callable[[], Path], prompt: str | None) -> tuple[Path, Export]:
    folder = find_or_make()
    try:
        header = read_checked_header(folder)
    except SumtkError:
        log.warning("The converted model in %s is damaged, and is made again.", folder)
        shutil.rmtree(folder, ignore_errors=True)
        folder = find_or_make()
        header = read_checked_header(folder)
    return folder, Export.of(folder, header, prompt)


def _backend(folder: Path, export: Export) -> NeuralBackend:
    engine = OnnxEngine(folder, export, may_be_overwritten=False)
    log.info("Running on cpu, in int8.")
    return NeuralBackend(engine, export.pipeline, export.search)


def _conversion(name: str, revision: str | None) -> Path:
    own = Path(name).expanduser()
    is_folder = bool(name) and own.is_dir()
    key = str(own.resolve()) if is_folder else name
    if (entry := entry_of(key, identity_of(name, revision))).is_dir():
        return entry

    published = Published.fetch(name, revision)  # before the cache is locked, since a download can take long

    def convert(folder: Path) -> None:
        from sumtk.engines.onnx.export.published import write_published

        write_published(published, None, "int8", folder)

    # The hub may just have named a later commit. A folder's earlier weights are gone, so their conversion can go too.
    return converted(key, identity_of(name, published.origin.revision), convert, alone=is_folder)
