"""From the texts that a command has read to requests for their summaries."""

import logging
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from sumtk.core.errors import SumtkError
from sumtk.documents.markup_watch import MarkupWatch
from sumtk.documents.options import ReadOptions
from sumtk.documents.tables import fields
from sumtk.documents.tag_files import read_tags, side_files
from sumtk.summarizing import Summarizer
from sumtk.summarizing.backend import Request


def with_tags(
    requests: Iterable[Request], path: Path | None, reading: ReadOptions, summarizer: Summarizer
) -> Iterator[Request]:
    """The `requests` for the texts of `path`, with the tags that lie beside it if the model reads any."""
    watch = MarkupWatch(fields.Request(path, (), reading))
    tags = None
    if summarizer.backend.reads_tags and path and side_files(path):
        tags = read_tags(path, reading.encoding)
    elif summarizer.backend.reads_tags:
        logging.getLogger("sumtk").warning(
            "The model was trained with tags, and the input has no INPUT.pos or INPUT.ner. It goes by TF and IDF."
        )
    for number, (request, own) in enumerate(zip_longest(requests, tags or ()), 1):
        if request is None or (tags and own is None):
            raise SumtkError(f"{path} and its tag files differ in length, from line {number}. Tag every source.")
        watch.look(number, [request.text])
        yield request._replace(tags=own, name=f"{path}, line {number}") if tags else request
