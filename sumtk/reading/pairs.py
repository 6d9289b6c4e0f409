"""From what a user names as a split to its pairs of source and references."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from sumtk.errors import SumtkError
from sumtk.options import option
from sumtk.reading.fields import Role
from sumtk.reading.lines import read_lines
from sumtk.reading.readers import TABLES, ReadOptions, format_of, read_fields
from sumtk.reading.tag_files import read_tags, side_files

_USUAL_SUFFIXES = (("src", "tgt"), ("source", "target"), ("article", "title"))


@dataclass(frozen=True)
class InputOptions(ReadOptions):
    source_suffix: str = option("src", "What marks the source's file among line-aligned files.")
    target_suffix: str = option("tgt", "What marks the target's file.")
    source_field: str | None = option(None, "A table's field of sources: a name, or a number from 1.")
    target_field: str | None = option(None, "A table's field of summaries: a name, or a number from 1.")
    target_sentences: bool = option(False, "A list in the target field holds sentences, not references.")


class Pair(NamedTuple):
    number: int  # of its line or row, from 1
    source: str | list[str]
    references: Sequence[str]  # line breaks separate a reference's sentences
    tags: dict[str, list[str]] | None = None


@dataclass(frozen=True)
class Input:
    """One split's files: a table, or a source with its line-aligned targets."""

    source: Path
    targets: tuple[Path, ...]
    options: InputOptions

    @classmethod
    def find(cls, path: Path, options: InputOptions) -> "Input":
        own = (options.source_suffix.lstrip("."), options.target_suffix.lstrip("."))
        suffixes = _USUAL_SUFFIXES if own == _USUAL_SUFFIXES[0] else (own,)
        if not path.is_file():
            for source_suffix, target_suffix in suffixes:
                if source := _existing(Path(f"{path}.{source_suffix}")):
                    return cls(source, _targets(Path(f"{path}.{target_suffix}")), options)
        if not path.exists():
            raise SumtkError(f"Neither {path} nor {path}.{own[0]} exists. Check the path, or give --source-suffix.")
        if format_of(path, options.encoding) != "lines":
            return cls(path, (), options)
        name = path.name.removesuffix(".gz")
        for source_suffix, target_suffix in suffixes:
            if found := re.fullmatch(rf"(.*[._-]|){re.escape(source_suffix)}([._-].*|)", name):
                return cls(path, _targets(path.with_name(found[1] + target_suffix + found[2])), options)
        if name == "input.txt" and (references := sorted(path.parent.glob("task1_ref*.txt"))):
            return cls(path, tuple(references), options)
        raise SumtkError(
            f"{path} is not a table ({TABLES}), and its name does not lead to a file of "
            "summaries. Give the parts in which the two names differ as --source-suffix and --target-suffix."
        )

    def pairs(self, tags: bool = False, quiet: bool = False) -> Iterator[Pair]:
        options = self.options
        pairs = self._from_lines() if self.targets else self._from_table(quiet)
        if not tags:
            return pairs
        if not (paths := side_files(self.source)):
            raise SumtkError(f"--tags files needs {self.source}.pos or {self.source}.ner, and neither exists.")
        tagged = _aligned([self.source, next(iter(paths.values()))], [pairs, read_tags(self.source, options.encoding)])
        return (pair._replace(tags=found) for pair, found in tagged)

    def _from_lines(self) -> Iterator[Pair]:
        paths = [self.source, *self.targets]
        for number, lines in enumerate(_aligned(paths, [read_lines(p, self.options.encoding) for p in paths]), 1):
            yield Pair(number, lines[0], lines[1:])

    def _from_table(self, quiet: bool) -> Iterator[Pair]:
        options = self.options
        fields: dict[Role, str | None] = {"source": options.source_field, "target": options.target_field}
        rows = read_fields(options.request(self.source, fields, quiet))
        for number, (source, target) in enumerate(rows, 1):
            if isinstance(target, str):
                target = [target]
            yield Pair(number, source, ["\n".join(target)] if options.target_sentences else target)


def _existing(path: Path) -> Path | None:
    return next((each for each in (path, Path(f"{path}.gz")) if each.is_file()), None)


def _targets(path: Path) -> tuple[Path, ...]:
    """The file itself and its numbered fellows: P.tgt, P.tgt.0, P.tgt.1..."""
    names = (
        each.name[len(path.name) + 1 :].removesuffix(".gz") for each in path.parent.glob(glob.escape(path.name) + ".*")
    )
    numbers = sorted({name for name in names if name.isdecimal()}, key=int)
    found = tuple(filter(None, map(_existing, [path, *(Path(f"{path}.{number}") for number in numbers)])))
    if not found:
        raise SumtkError(f"Neither {path} nor {path}.0 exists. Put the summaries there, or give --target-suffix.")
    return found


def _aligned(paths: Sequence[Path], readers: Sequence[Iterator[Any]]) -> Iterator[tuple[Any, ...]]:
    for done, items in enumerate(zip_longest(*readers)):
        if None in items:
            counts = [
                done + (item is not None) + sum(1 for _ in rest) for item, rest in zip(items, readers, strict=True)
            ]
            other = next(index for index, count in enumerate(counts) if count != counts[0])
            blank = any(isinstance(item, str) and not item.strip() for item in items)
            raise SumtkError(
                f"{paths[0]} has {counts[0]:,} lines but {paths[other]} has {counts[other]:,}. "
                "Line N of one must belong with line N of the other"
                + (", and blank lines at the end count." if blank else ".")
            )
        yield items
