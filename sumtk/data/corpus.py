"""Reading a binarized corpus."""

import json
from bisect import bisect_right
from pathlib import Path
from typing import Any

from sumtk.data.example import Example
from sumtk.data.ragged import RaggedArray
from sumtk.data.segmenter import Segmenter
from sumtk.data.vocabulary import Vocabulary
from sumtk.errors import SumtkError
from sumtk.files import read_header
from sumtk.sentences import number_sentences
from sumtk.text.folder import RAW_VALIDATION
from sumtk.text.pipeline import Pipeline

FORMAT = 1
HEADER = "corpus.json"
_CURE = "Make it with sumtk binarize."


class Split:
    def __init__(self, folder: Path, name: str, references: int, vocabulary: Vocabulary) -> None:
        self.sources, self.targets = RaggedArray(folder, f"{name}.src"), RaggedArray(folder, f"{name}.tgt")
        self._starts = RaggedArray(folder, f"{name}.src.starts")
        self._more_targets = [RaggedArray(folder, f"{name}.tgt.{number}") for number in range(1, references)]
        self._tags = {kind: RaggedArray(folder, f"{name}.src.{kind}") for kind in vocabulary.tags}
        self._vocabulary = vocabulary

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: int) -> Example:
        source = self._spell(self.sources[index])
        if starts := self._starts[index]:
            sentences = [bisect_right(starts, position) - 1 for position in range(len(source))]
        else:
            sentences = number_sentences(source)[1]
        tags = {kind: [self._vocabulary.tags[kind][tag] for tag in rows[index]] for kind, rows in self._tags.items()}
        return Example(source, sentences, self._spell(self.targets[index]), tags)

    def references(self, index: int) -> list[list[str]]:
        more = (rows[index] for rows in self._more_targets)
        return [self._spell(ids) for ids in (self.targets[index], *filter(None, more))]

    def _spell(self, ids: list[int]) -> list[str]:
        return list(map(self._vocabulary.spellings.__getitem__, ids))


class Corpus:
    def __init__(self, folder: Path) -> None:
        header = read_header(folder / HEADER, FORMAT, "binarized corpus", _CURE)
        for name, size in header["sizes"].items():
            if (folder / name).stat().st_size != size:
                raise SumtkError(
                    f"{folder / name} is cut short or belongs to another corpus. Run sumtk binarize again."
                )
        self.folder = folder
        self.hash: str = header["hash"]
        self.thresholded: bool = header["thresholded"]
        self.like: str | None = header["like"]
        self.pipeline = Pipeline.load(folder)
        self.vocabulary = Vocabulary.load(
            folder, header["vocabulary_hash"], "Run sumtk binarize again.", header["tags"], Segmenter()
        )
        self.splits = {
            name: Split(folder, name, split["references"], self.vocabulary) for name, split in header["splits"].items()
        }

    def raw_validation(self) -> list[dict[str, Any]] | None:
        """The `source`, `references` and `tags` of each validation pair as written, if the corpus has them."""
        path = self.folder / RAW_VALIDATION
        if not path.exists():
            return None
        with path.open("rb") as file:
            return [json.loads(line) for line in file]
