"""The text folder, which `preprocess` writes and `binarize` reads."""

from dataclasses import dataclass
from pathlib import Path

from sumtk.files import read_header, write_header
from sumtk.text.pipeline import Pipeline

FORMAT = 1
HEADER = "text.json"


@dataclass(frozen=True)
class TextFolder:
    path: Path
    pipeline: Pipeline
    splits: tuple[str, ...]
    thresholded: bool = False  # --min-count made some word of train unknown
    like: str | None = None  # the vocabulary hash of the model that the text was prepared for

    @classmethod
    def open(cls, path: Path) -> "TextFolder":
        header = read_header(path / HEADER, FORMAT, "text folder", "Write one with sumtk preprocess.")
        return cls(path, Pipeline.load(path), tuple(header["splits"]), header["thresholded"], header["like"])

    def save(self) -> None:
        """Describe the splits' files, which are already in `path`."""
        self.pipeline.save(self.path)
        content = {"splits": self.splits, "thresholded": self.thresholded, "like": self.like}
        write_header(self.path / HEADER, FORMAT, content)
