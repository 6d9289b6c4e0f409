"""The text folder, which `preprocess` writes and `binarize` reads."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from sumtk.core.checksums import check_keys, checksum, checksum_folder, verify_file, verify_header, write_checked_header
from sumtk.core.errors import SumtkError
from sumtk.core.files import read_header
from sumtk.core.schema import NAME, OrNull
from sumtk.text.pipeline import Pipeline

FORMAT = 3
HEADER = "text.json"
RAW_PAIRS = {"train": "train.raw.jsonl", "valid": "valid.raw.jsonl"}  # those that were kept, as they were written
CURE = "Run sumtk preprocess again."
_SHAPE = {"splits": [NAME], "like": OrNull(str)}
_SPLIT_FILE = r"\.(src|tgt)(\.(\d+|pos|ner))?"  # after the split's name. Users may edit these


@dataclass(frozen=True)
class TextFolder:
    path: Path
    pipeline: Pipeline
    splits: tuple[str, ...]
    min_count: int = 1  # of the words that a new model's vocabulary may have
    like: str | None = None  # the vocabulary hash of the model that the text was prepared for
    checksums: dict[str, str] = field(default_factory=dict)  # as preprocess left the files; format 1 has none
    thresholded: bool = False  # before format 3, --min-count replaced the rare words of train by <unk>

    @classmethod
    def open(cls, path: Path) -> "TextFolder":
        header = read_header(path / HEADER, FORMAT, "text folder", "Write one with sumtk preprocess.")
        rare_words = {"min_count": int} if header["format"] > 2 else {"thresholded": bool}
        check_keys(header, _SHAPE | rare_words, path / HEADER, CURE)
        if "train" not in header["splits"]:
            raise SumtkError(f"{path / HEADER} is damaged: splits lacks train. {CURE}")
        verify_header(header, path / HEADER, CURE)
        checksums = header.get("checksums", {})
        for name, expected in checksums.items():
            if name not in RAW_PAIRS.values() and not re.fullmatch(".*" + _SPLIT_FILE, name):
                verify_file(path / name, [expected], CURE)
        stored = {name: header[name] for name in ("like", *rare_words)}
        return cls(path, Pipeline.load(path), tuple(header["splits"]), checksums=checksums, **stored)

    def edited(self, split: str) -> list[str]:
        """The names of the split's files that were changed, added or removed since preprocess."""
        if not self.checksums:
            return []
        pattern = re.compile(re.escape(split) + _SPLIT_FILE)
        then = {name: value for name, value in self.checksums.items() if pattern.fullmatch(name)}
        now = {path.name: checksum(path) for path in self.path.iterdir() if pattern.fullmatch(path.name)}
        return sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))

    def save(self) -> None:
        """Describe the splits' files, which are already in `path`."""
        self.pipeline.save(self.path)
        content = {"splits": self.splits, "min_count": self.min_count, "like": self.like}
        checksums = checksum_folder(self.path)
        checksums.pop(HEADER, None)
        write_checked_header(self.path / HEADER, FORMAT, content, checksums)
