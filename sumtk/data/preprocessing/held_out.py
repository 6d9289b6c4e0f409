"""Seeded validation and test splits, drawn from the pairs of another."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sumtk.core.errors import SumtkError
from sumtk.data.preprocessing.origins import Origin
from sumtk.documents.pairs import Pair
from sumtk.text.cleaning import clean
from sumtk.text.tokens import SENTENCE_END, SENTENCE_START

_MOST_HELD_OUT = 2000


def _whole(pair: Pair) -> bool:
    sides = [pair.source] if isinstance(pair.source, str) else pair.source, pair.references
    return all(any(text.strip() for text in side) for side in sides)


class Draw:
    """Chooses among the pairs with two sides. The drawn ones are in `drawn` once `rest` has been read through."""

    def __init__(self, origin: Origin, valid: int | None, test_size: float, seed: int, from_train: bool) -> None:
        count = sum(1 for pair in origin.pairs(quiet=True) if _whole(pair))
        if test_size > 1 and test_size % 1:
            raise SumtkError(f"--test-size takes a whole number of pairs or a share below 1, not {test_size}.")
        test = math.ceil(test_size * count if test_size < 1 else test_size)
        if valid is None:
            valid = max(1, min(_MOST_HELD_OUT, count // 20) if from_train else count - test)
        left_for_train = 1 if from_train else 0
        if valid + test + left_for_train > count:
            raise SumtkError(
                f"{origin.source} has {count:,} usable pairs, too few to set aside {valid:,} for validation"
                + (f" and {test:,} for test" if test else "")
                + ". Give more pairs, a --valid file, or a smaller --valid-size or --test-size."
            )
        # Floyd's algorithm on random(), the one method whose sequence Python promises to keep.
        generator = random.Random(seed)
        chosen: dict[int, float] = {}
        for last in range(count - valid - test, count):
            index = int(generator.random() * (last + 1))
            chosen[last if index in chosen else index] = generator.random()
        ranked = sorted(chosen, key=chosen.__getitem__)
        self._splits = {index: "test" if rank < test else "valid" for rank, index in enumerate(ranked)}
        self.drawn: Mapping[str, list[Pair]] = {split: [] for split in (["valid", "test"] if test else ["valid"])}

    def rest(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        index = -1
        for pair in pairs:
            whole = _whole(pair)
            if whole:
                index += 1
            if whole and index in self._splits:
                self.drawn[self._splits[index]].append(pair)
            else:
                yield pair


def write_originals(prefix: Path, pairs: Sequence[Pair]) -> None:
    """Drawn pairs as they were given, a line each, since `generate` and `score` have no other way to them."""

    def write(suffix: str, lines: Iterable[str]) -> None:
        Path(f"{prefix}.{suffix}").write_bytes("".join(clean(line) + "\n" for line in lines).encode())

    def marked(reference: str) -> str:
        sentences = [line for line in reference.split("\n") if line.strip()]
        return " ".join(f"{SENTENCE_START} {s} {SENTENCE_END}" for s in sentences) if len(sentences) > 1 else reference

    write("src", (pair.source if isinstance(pair.source, str) else " ".join(pair.source) for pair in pairs))
    for number in range(max((len(pair.references) for pair in pairs), default=1)):
        references = (marked(pair.references[number]) if number < len(pair.references) else "" for pair in pairs)
        write(f"tgt.{number}" if number else "tgt", references)
    if pairs and pairs[0].tags:
        for kind in pairs[0].tags:
            write(f"src.{kind}", (" ".join((pair.tags or {})[kind]) for pair in pairs))
