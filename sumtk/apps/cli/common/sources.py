"""From the texts that a command has read to a model's tokens."""

import logging
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from sumtk.core.errors import SumtkError
from sumtk.documents.fields import Request
from sumtk.documents.markup_watch import MarkupWatch
from sumtk.documents.options import ReadOptions
from sumtk.documents.readers import Value
from sumtk.documents.tag_files import read_tags, side_files
from sumtk.summarizing import Summarizer
from sumtk.text.source import Source


def encode_sources(
    texts: Iterable[Value], path: Path | None, reading: ReadOptions, summarizer: Summarizer
) -> Iterator[Source]:
    """The tokens of the texts that were read from `path`, with the tags that lie beside it if the model reads any."""
    pipeline = summarizer.pipeline
    texts = _watched(texts, MarkupWatch(Request(path, (), reading)))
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


def _watched(texts: Iterable[Value], watch: MarkupWatch) -> Iterator[Value]:
    for number, text in enumerate(texts, 1):
        watch.look(number, [text])
        yield text
