"""A published T5 or BART on a CPU: an int8 export that is made on first use, and then runs without torch."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from sumtk.core.converted import converted, entry_of
from sumtk.core.errors import SumtkError
from sumtk.core.hub import version_of
from sumtk.engines.onnx.engine import OnnxEngine
from sumtk.engines.onnx.folder import Export, read_checked_header
from sumtk.models.pretrained.generation import published_search
from sumtk.models.pretrained.published import Published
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
    folder = _conversion(name, revision)
    try:
        header = read_checked_header(folder)
    except SumtkError:
        log.warning("The converted model in %s is damaged, and is made again.", folder)
        shutil.rmtree(folder, ignore_errors=True)
        folder = _conversion(name, revision)
        header = read_checked_header(folder)
    export = Export.of(folder, header, prompt)
    text = cast(WholeTextSegmenter, export.vocabulary.segmenter)
    search = published_search(text, export.search["max_source_len"])  # today's, not those of when it was converted
    engine = OnnxEngine(folder, replace(export, search=search), may_be_overwritten=False)
    log.info("Running on cpu, in int8.")
    return NeuralBackend(engine, export.pipeline, search)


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
