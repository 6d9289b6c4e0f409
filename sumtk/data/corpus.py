"""Reading a binarized corpus."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sumtk.core.checksums import check_keys, verify_file, verify_header
from sumtk.core.errors import SumtkError
from sumtk.core.files import read_header
from sumtk.core.schema import NAME, OrNull, Table
from sumtk.data.example import Example
from sumtk.data.ragged import RaggedArray
from sumtk.data.segmenter import Segmenter
from sumtk.data.vocabulary import Vocabulary
from sumtk.text.folder import RAW_PAIRS
from sumtk.text.pipeline import Pipeline
from sumtk.text.sentences import number_sentences

FORMAT = 3
HEADER = "corpus.json"
_CURE = "Run sumtk binarize again."
_SHAPE = {
    "splits": Table(NAME, {"pairs": int, "references": int}),
    "tags": Table(NAME, [str]),
    "thresholded": bool,
    "like": OrNull(str),
    "protocol": str,
    "vocabulary_hash": str,
    "hash": str,
    "sizes": Table(NAME, int),
}


def corpus_hash(vocabulary_hash: str, arrays: Iterable[Path]) -> str:
    """What a run knows its corpus by. It is the same for the same text in every format."""
    digest = hashlib.sha256(vocabulary_hash.encode(errors="replace"))
    for path in sorted(arrays):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


class Split:
    def __init__(self, folder: Path, name: str, pairs: int, references: int, vocabulary: Vocabulary) -> None:
        def open_rows(suffix: str, ids_below: int) -> RaggedArray:
            rows = RaggedArray(folder, f"{name}.{suffix}")
            if not rows.is_sound(pairs, ids_below):
                raise SumtkError(f"The arrays {folder / name}.{suffix} do not fit {HEADER}. {_CURE}")
            return rows

        self.sources = open_rows("src", len(vocabulary))
        self.targets = open_rows("tgt", len(vocabulary))
        self.starts = open_rows("src.starts", int(self.sources.lengths.max(initial=0)))
        self._more_targets = [open_rows(f"tgt.{number}", len(vocabulary)) for number in range(1, references)]
        self.tags = {kind: open_rows(f"src.{kind}", len(values)) for kind, values in vocabulary.tags.items()}
        self.vocabulary = vocabulary
        for kind, rows in self.tags.items():
            if not np.array_equal(rows.offsets, self.sources.offsets):
                raise SumtkError(f"The arrays {folder / name}.src.{kind} lack a tag for each token. {_CURE}")

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: int) -> Example:
        source = self._spell(self.sources[index])
        if starts := self.starts[index]:
            sentences = [bisect_right(starts, position) - 1 for position in range(len(source))]
        else:
            sentences = number_sentences(source)[1]
        tags = {kind: [self.vocabulary.tags[kind][tag] for tag in rows[index]] for kind, rows in self.tags.items()}
        return Example(source, sentences, self._spell(self.targets[index]), tags)

    def references(self, index: int) -> list[list[str]]:
        more = (rows[index] for rows in self._more_targets)
        return [self._spell(ids) for ids in (self.targets[index], *filter(None, more))]

    def _spell(self, ids: list[int]) -> list[str]:
        return list(map(self.vocabulary.spellings.__getitem__, ids))


def _verify_files(folder: Path, header: dict[str, Any]) -> None:
    for name, size in header["sizes"].items():
        if not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise SumtkError(f"{folder / name} is missing, is cut short or belongs to another corpus. {_CURE}")
    if "checksums" in header:
        for name, checksum in header["checksums"].items():
            verify_file(folder / name, [checksum], _CURE)
    elif corpus_hash(header["vocabulary_hash"], [folder / name for name in header["sizes"]]) != header["hash"]:
        raise SumtkError(f"An array of {folder} is damaged: the hash in {HEADER} differs. {_CURE}")


class Corpus:
    def __init__(self, folder: Path, name: Path | None = None) -> None:
        """`name` is what messages call it, if not its folder."""
        header = read_header(folder / HEADER, FORMAT, "binarized corpus", "Make it with sumtk binarize.")
        check_keys(header, _SHAPE | ({"min_count": int} if header["format"] > 2 else {}), folder / HEADER, _CURE)
        if "train" not in header["splits"]:
            raise SumtkError(f"{folder / HEADER} is damaged: it lacks the key splits.train. {_CURE}")
        verify_header(header, folder / HEADER, _CURE)
        self.vocabulary = Vocabulary.load(folder, header["vocabulary_hash"], _CURE, header["tags"], Segmenter())
        _verify_files(folder, header)
        self.folder = folder
        self.name = name or folder
        self.hash: str = header["hash"]
        self.thresholded: bool = header["thresholded"]  # its text folder was of a format that lost the rare words
        self.min_count: int = header.get("min_count", 1)
        self.like: str | None = header["like"]
        self.pipeline = Pipeline.load(folder)
        self.splits = {
            part: Split(folder, part, split["pairs"], split["references"], self.vocabulary)
            for part, split in header["splits"].items()
        }
        self.raw_splits = {split for split, file in RAW_PAIRS.items() if file in header.get("checksums", {})}

    def raw_pairs(self, split: str) -> Iterator[dict[str, Any]]:
        """The `source` and `references` of each pair as written, for one of `raw_splits`."""
        with (self.folder / RAW_PAIRS[split]).open("rb") as file:
            yield from map(json.loads, file)

    def raw_validation(self) -> list[dict[str, Any]] | None:
        return list(self.raw_pairs("valid")) if "valid" in self.raw_splits else None
