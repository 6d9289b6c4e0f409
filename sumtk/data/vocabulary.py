"""Words numbered by frequency."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from sumtk.core.errors import SumtkError
from sumtk.data.segmenter import Segmenter
from sumtk.text.tokens import SENTENCE_MARKS, UNKNOWN

PAD, UNK, BOS, EOS = range(4)
FIRST_WORD = 4
FILE = "vocabulary.txt"


class Vocabulary:
    """`words` take the ids from FIRST_WORD on. Counts are of the training split: both sides, and targets alone."""

    def __init__(
        self,
        words: Sequence[str],
        counts: Sequence[int] | None = None,
        target_counts: Sequence[int] | None = None,
        tags: Mapping[str, Sequence[str]] | None = None,
        segmenter: Segmenter | None = None,
    ) -> None:
        self.words = list(words)
        self.counts = list(counts or [1] * len(words))
        self.target_counts = list(target_counts or self.counts)
        self.tags = {name: list(values) for name, values in (tags or {}).items()}
        self.segmenter = segmenter or Segmenter()

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    @classmethod
    def count(cls, counts: Counter[str], target_counts: Counter[str], size: int | None = None) -> "Vocabulary":
        words = sorted(counts.keys() - {UNKNOWN}, key=lambda word: (-counts[word], word))
        words = words[: size and size - FIRST_WORD]
        return cls(words, [counts[word] for word in words], [target_counts[word] for word in words])

    @cached_property
    def ids(self) -> dict[str, int]:
        words = {word: index for index, word in enumerate(self.words, FIRST_WORD)}
        return {UNKNOWN: UNK, **self.segmenter.control_units, **words}

    @cached_property
    def spellings(self) -> list[str]:
        return ["", UNKNOWN, "", "", *self.words]

    @cached_property
    def by_target_frequency(self) -> list[int]:
        """Every id: the special ones, then words from the most frequent in targets to the least."""
        order = sorted(range(len(self.words)), key=lambda index: -self.target_counts[index])
        return [*range(FIRST_WORD), *(index + FIRST_WORD for index in order)]

    @cached_property
    def sentence_marks(self) -> list[int]:
        return [self.ids[mark] for mark in SENTENCE_MARKS if mark in self.ids]

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256("\n".join(self.words).encode()).hexdigest()[:16]

    def spell(self, ids: Iterable[int], units: Sequence[str], source: Sequence[str]) -> tuple[list[str], Sequence[int]]:
        """The words that extended `ids` spell, and where each starts. EOS and padding are left out.

        `units` is the source in the model's units, and `source` the same in words.
        """
        size = len(self)
        written = [self.spellings[at] if at < size else units[at - size] for at in ids if at not in (PAD, BOS, EOS)]
        return self.segmenter.join(written, source)

    def for_model(self, size: int, segmenter: Segmenter, min_count: int = 1) -> "Vocabulary":
        """The `size` most frequent of the units that `segmenter` makes of the training words, special ids included.

        A unit that occurs under `min_count` times is left out, so the model can only copy it.
        """
        if segmenter.own_vocabulary:
            return segmenter.own_vocabulary
        counts: Counter[str] = Counter()
        target_counts: Counter[str] = Counter()
        for word, count, target_count in zip(self.words, self.counts, self.target_counts, strict=True):
            if not count:  # it occurs only in validation or test
                continue
            for unit in segmenter.split(word):
                counts[unit] += count
                target_counts[unit] += target_count
        frequent = {unit: count for unit, count in counts.items() if count >= min_count or unit in SENTENCE_MARKS}
        kept = self.count(Counter(frequent), target_counts, size)
        return Vocabulary(kept.words, kept.counts, kept.target_counts, self.tags, segmenter)

    def save(self, folder: Path) -> None:
        self.segmenter.save(folder)
        if self.segmenter.own_vocabulary:
            return
        with (folder / FILE).open("w", encoding="utf-8", newline="\n") as file:
            rows = zip(self.words, self.counts, self.target_counts, strict=True)
            file.writelines(f"{word} {count} {target_count}\n" for word, count, target_count in rows)

    @classmethod
    def load(
        cls, folder: Path, expected_hash: str, cure: str, tags: Mapping[str, Sequence[str]], segmenter: Segmenter
    ) -> "Vocabulary":
        if segmenter.own_vocabulary:
            if segmenter.own_vocabulary.hash != expected_hash:
                raise SumtkError(f"{folder} has another tokenizer than its weights were made with. {cure}")
            return segmenter.own_vocabulary
        mismatch = SumtkError(f"{folder / FILE} is not the vocabulary that the rest of {folder} was made with. {cure}")
        try:
            cells = (folder / FILE).read_text(encoding="utf-8").split()
            vocabulary = cls(cells[::3], list(map(int, cells[1::3])), list(map(int, cells[2::3])), tags, segmenter)
        except ValueError as error:
            raise mismatch from error
        if vocabulary.hash != expected_hash:
            raise mismatch
        return vocabulary
