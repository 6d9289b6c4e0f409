"""The files of part-of-speech and entity tags that may lie next to a source file."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from sumtk.core.errors import SumtkError
from sumtk.documents.lines import MAX_ROW, plain_or_gzipped, read_lines
from sumtk.text.tags import KINDS


def side_files(source: Path) -> dict[str, Path]:
    """The tag files that exist next to a source file: SOURCE.pos and SOURCE.ner."""
    paths = {kind: plain_or_gzipped(source.parent / f"{source.name.removesuffix('.gz')}.{kind}") for kind in KINDS}
    return {kind: path for kind, path in paths.items() if path}


def read_tags(source: Path, encoding: str = "utf-8") -> Iterator[dict[str, list[str]]]:
    """For each line or row of `source`, the tags in its side files."""
    paths = side_files(source)
    for number, lines in enumerate(zip_longest(*(read_lines(p, encoding, limit=MAX_ROW) for p in paths.values())), 1):
        if None in lines:
            raise SumtkError(f"{list(paths.values())[lines.index(None)]} has no line {number}. Tag every source.")
        yield {kind: line.split() for kind, line in zip(paths, lines, strict=True)}
