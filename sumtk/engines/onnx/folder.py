"""The folder of an ONNX export: its header, and everything in it but the network."""

import dataclasses
from pathlib import Path
from typing import Any

from sumtk.core.checksums import check_keys, checksum_folder, verify_file, verify_header, write_checked_header
from sumtk.core.errors import SumtkError
from sumtk.core.files import read_header
from sumtk.core.options import fields
from sumtk.data.segmenter import Segmenter
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.absent import stored_search
from sumtk.models.header import EXPORT_HEADER
from sumtk.models.search_options import SearchOptions
from sumtk.text.pipeline import Pipeline

FORMAT = 3
_FIRST_FORMAT = 2  # as the models of the first release that could export
WEIGHTS = "weights.data"
_CURE = "Copy the folder again, or export the model again."
_SHAPE = {
    "arch": str,
    "precision": str,
    "copies": bool,
    "prefix": [int],
    "search": dict,
    "vocabulary_hash": str,
    "pieces": dict,
}


@dataclasses.dataclass(frozen=True)
class Export:
    arch: str
    precision: str
    copies: bool
    prefix: list[int]  # what the decoder reads before it first chooses
    search: dict[str, Any]  # the defaults of generate, with max_source_len and perhaps long
    vocabulary: Vocabulary
    pipeline: Pipeline
    pieces: dict[str, Any]  # for T5 and BART, the arguments of their segmenter. Otherwise empty

    def save(self, folder: Path) -> None:
        """The graphs must be in `folder` already, to get their checksums."""
        self.vocabulary.save(folder)
        self.pipeline.save(folder)
        header = {name: getattr(self, name) for name in _SHAPE if name != "vocabulary_hash"}
        header["vocabulary_hash"] = self.vocabulary.hash
        write_checked_header(folder / EXPORT_HEADER, FORMAT, header, checksum_folder(folder))

    @classmethod
    def load(cls, folder: Path) -> "Export":
        return cls.of(folder, read_checked_header(folder))

    @classmethod
    def of(cls, folder: Path, header: dict[str, Any], prompt: str | None = None) -> "Export":
        """`prompt` takes the place of the one that a T5 or BART was exported with."""
        if prompt is not None:
            header = header | {"pieces": header["pieces"] | {"prompt": prompt}}
        pipeline = Pipeline.load(folder)
        segmenter = _piece_segmenter(folder, header["pieces"], pipeline) if header["pieces"] else Segmenter()
        vocabulary = Vocabulary.load(folder, header["vocabulary_hash"], _CURE, {}, segmenter)
        stored = {name: header[name] for name in _SHAPE if name != "vocabulary_hash"}
        stored["search"] = stored_search(header["search"])
        return cls(vocabulary=vocabulary, pipeline=pipeline, **stored)


def read_checked_header(folder: Path) -> dict[str, Any]:
    path = folder / EXPORT_HEADER
    header = read_header(path, FORMAT, "model", "Name a folder that sumtk export wrote.")
    if header["format"] < _FIRST_FORMAT:
        raise SumtkError(f"{path} is damaged: no export has the format {header['format']}. {_CURE}")
    check_keys(header, _SHAPE, path, _CURE)
    verify_header(header, path, _CURE)
    for name in header["search"].keys() - fields(SearchOptions).keys() - {"max_source_len", "long"}:
        raise SumtkError(f"{path} has the unknown key search.{name}. Upgrade sumtk.")
    for name, checksum in header["checksums"].items():
        verify_file(folder / name, [checksum], _CURE)
    return header


def _piece_segmenter(folder: Path, stored: dict[str, Any], pipeline: Pipeline) -> Segmenter:
    from sumtk.models.pretrained.pieces import Controls
    from sumtk.models.pretrained.published import Published
    from sumtk.models.pretrained.segmenter import WholeTextSegmenter

    controls = Controls(**stored["controls"])
    segmenter = WholeTextSegmenter(
        Published.load(folder), stored["rows"], controls, stored["positions"], stored["prompt"], keep_capitals=True
    )
    segmenter.pipeline = pipeline
    return segmenter
