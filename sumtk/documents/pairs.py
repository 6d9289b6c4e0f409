"""From what a user names as a split to its pairs of source and references."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from sumtk.core.errors import SumtkError
from sumtk.core.options import option
from sumtk.documents.chunks import chunks_at
from sumtk.documents.folders import Documents
from sumtk.documents.lines import STDIN, or_stdin, plain_or_gzipped, read_lines
from sumtk.documents.options import ReadOptions
from sumtk.documents.readers import format_of, read_prose, read_records
from sumtk.documents.tables.fields import Request, Wanted
from sumtk.documents.tables.formats import TABLES
from sumtk.documents.tag_files import read_tags, side_files

_USUAL_SUFFIXES = (("src", "tgt"), ("source", "target"), ("article", "title"))


@dataclass(frozen=True)
class InputOptions(ReadOptions):
    source_suffix: str = option("src", "What marks the source's file among line-aligned files.")
    target_suffix: str = option("tgt", "What marks the target's file.")
    source_field: str | None = option(None, "A table's field of sources: a name, or a number from 1.")
    target_field: tuple[str, ...] = option((), "A table's field of summaries. Repeat it for several references.")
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
    shares_fields: bool = False  # other splits' files are asked for the same fields

    @classmethod
    def find(cls, path: Path, options: InputOptions, shares_fields: bool = False) -> "Input":
        own = (options.source_suffix.lstrip("."), options.target_suffix.lstrip("."))
        suffixes = _USUAL_SUFFIXES if own == _USUAL_SUFFIXES[0] else (own,)
        if path != STDIN and not path.is_file():
            for source_suffix, target_suffix in suffixes:
                if Path(f"{path}.{source_suffix}").is_dir():
                    return cls.find(Path(f"{path}.{source_suffix}"), options)
                if source := plain_or_gzipped(Path(f"{path}.{source_suffix}")):
                    return cls(source, _targets(Path(f"{path}.{target_suffix}")), options)
            if not (path.exists() or chunks_at(path)):
                raise SumtkError(f"Neither {path} nor {path}.{own[0]} exists. Check the path, or give --source-suffix.")
        table = cls(path, (), options, shares_fields)
        if table.format not in ("lines", "documents"):
            return table
        name = path.name.removesuffix(".gz")
        for source_suffix, target_suffix in suffixes:
            if found := re.fullmatch(rf"(.*[._-]|){re.escape(source_suffix)}([._-].*|)", name):
                return cls(path, _targets(path.with_name(found[1] + target_suffix + found[2])), options)
        if name == "input.txt" and (references := _duc_references(path.parent)):
            return cls(path, references, options)
        if table.format == "documents":
            raise SumtkError(
                f"{path} has texts but no summaries. Put the documents in a folder NAME.{own[0]}, and a summary of "
                f"each under the same name in a folder NAME.{own[1]}. Or give --only-source."
            )
        raise SumtkError(
            f"{path} is not a table ({TABLES}), and its name does not lead to a file of summaries. Give a table's "
            "--input-format, or the parts in which the two names differ as --source-suffix and --target-suffix."
        )

    @property
    def format(self) -> str:
        return "lines" if self.targets else format_of(self._request(self.source, quiet=True))

    def pairs(self, tags: bool = False, quiet: bool = False) -> Iterator[Pair]:
        if self.targets:
            pairs = self._from_lines(quiet)
        elif self.source != STDIN and (self.source.is_file() or self.source.is_dir() or chunks_at(self.source)):
            pairs = self._from_table(quiet)
        else:
            pairs = iter(self._piped)
        if not tags:
            return pairs
        if not (paths := side_files(self.source)):
            raise SumtkError(f"--tags files needs {self.source}.pos or {self.source}.ner, and neither exists.")
        found = read_tags(self.source, self.options.encoding)
        tagged = _aligned([self.source, next(iter(paths.values()))], [pairs, found])
        return (pair._replace(tags=own) for pair, own in tagged)

    def _request(self, path: Path, quiet: bool) -> Request:
        options = self.options
        source = Wanted("source", "--source-field", () if options.source_field is None else (options.source_field,))
        target = Wanted("target", "--target-field", options.target_field, several=True)
        return Request(or_stdin(path), (source, target), options, quiet, self.shares_fields)

    def _from_lines(self, quiet: bool) -> Iterator[Pair]:
        paths = [self.source, *self.targets]
        if all(path.is_dir() for path in paths):
            _require_same_names(*paths)
        readers = [self._texts(path, quiet) for path in paths]
        for number, lines in enumerate(_aligned(paths, readers), 1):
            yield Pair(number, lines[0], lines[1:])

    def _texts(self, path: Path, quiet: bool) -> Iterator[str]:
        if not path.is_dir():
            return read_prose(self._request(path, quiet), read_lines(path, self.options.encoding))
        documents = (outcome.document for outcome in Documents.at(path, quiet).read(self.options.encoding, quiet))
        return (document.prose().text if path == self.source else document.text for document in documents)

    def _from_table(self, quiet: bool) -> Iterator[Pair]:
        for number, ([source], targets) in enumerate(read_records(self._request(self.source, quiet)), 1):
            references = []
            for target in targets:
                if isinstance(target, str):
                    references.append(target)
                elif self.options.target_sentences:
                    references.append("\n".join(target))
                else:
                    references += target
            yield Pair(number, source, references)

    @cached_property
    def _piped(self) -> list[Pair]:
        """A pipe can be read only once, and drawing a split takes two passes."""
        return list(self._from_table(quiet=False))


def _require_same_names(*folders: Path) -> None:
    stems = [[id.removesuffix(".gz").rpartition(".")[0] for id in Documents.at(each, True).paths] for each in folders]
    for source, target in zip_longest(*stems, fillvalue=""):
        if source != target:
            raise SumtkError(
                f"{folders[0]} and {folders[1]} differ at {min(filter(None, (source, target)))!r}. "
                "Give each document one summary, with the same name before its suffix."
            )


def _duc_references(folder: Path) -> tuple[Path, ...]:
    paths = [*folder.glob("task1_ref*.txt"), *folder.glob("task1_ref*.txt.gz")]
    names = sorted({path.name.removesuffix(".gz") for path in paths})
    return tuple(filter(None, (plain_or_gzipped(folder / name) for name in names)))


def _targets(path: Path) -> tuple[Path, ...]:
    """The file itself and its numbered fellows: P.tgt, P.tgt.0, P.tgt.1..."""
    if path.is_dir():
        return (path,)
    names = (
        each.name[len(path.name) + 1 :].removesuffix(".gz") for each in path.parent.glob(glob.escape(path.name) + ".*")
    )
    numbers = sorted({name for name in names if name.isdecimal()}, key=int)
    found = tuple(filter(None, map(plain_or_gzipped, [path, *(Path(f"{path}.{number}") for number in numbers)])))
    if not found:
        raise SumtkError(f"Neither {path} nor {path}.0 exists. Put the summaries there, or give --target-suffix.")
    return found


def _aligned(paths: Sequence[Path], readers: Sequence[Iterator[Any]]) -> Iterator[tuple[Any, ...]]:
    """Blank lines past the end of the shortest file are an editor's, and are left out."""
    rows = zip_longest(*readers)
    for done, items in enumerate(rows):
        if None not in items:
            yield items
            continue
        counts = [done] * len(paths)
        has_text = False
        for row in chain([items], rows):
            counts = [count + (item is not None) for count, item in zip(counts, row, strict=True)]
            has_text = has_text or any(item.strip() if isinstance(item, str) else item is not None for item in row)
        if has_text:
            other = next(index for index, count in enumerate(counts) if count != counts[0])
            raise SumtkError(
                f"{paths[0]} has {counts[0]:,} lines but {paths[other]} has {counts[other]:,}. "
                "Line N of one must belong with line N of the other."
            )
