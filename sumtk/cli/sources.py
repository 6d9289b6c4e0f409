"""Reading the inputs of generate and tune."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from sumtk.errors import SumtkError
from sumtk.options import option
from sumtk.reading.readers import ReadOptions, count_lines, read_column
from sumtk.reading.tag_files import read_tags, side_files
from sumtk.summarizer import Summarizer
from sumtk.text.source import Source


@dataclass(frozen=True)
class SourceReading(ReadOptions):
    source_field: str | None = option(None, "The input's field in a table: a name, or a number from 1.")


def count_sources(path: Path | None, reading: SourceReading) -> int | None:
    """For the progress bar: how many inputs there are, if that is cheap to find out."""
    return count_lines(path, reading.encoding)


def read_sources(path: Path | None, reading: SourceReading, summarizer: Summarizer) -> Iterator[Source]:
    pipeline = summarizer.pipeline
    texts = read_column(path, "source", reading.source_field, reading)
    if pipeline.tags != "files" or not summarizer.reads_tags:
        yield from map(pipeline.encode, texts)
    elif path is None or not side_files(path):
        logging.getLogger("sumtk").warning(
            "The model was trained with tags, and the input has no INPUT.pos or INPUT.ner. It goes by TF and IDF."
        )
        yield from map(pipeline.encode, texts)
    else:
        for number, (text, tags) in enumerate(zip_longest(texts, read_tags(path, reading.encoding)), 1):
            if text is None or tags is None:
                raise SumtkError(f"{path} and its tag files differ in length, from line {number}. Tag every source.")
            try:
                yield pipeline.encode(text, tags)
            except SumtkError as error:
                raise SumtkError(f"{path}, line {number}: {error}") from error
