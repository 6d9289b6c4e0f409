"""`sumtk.check`."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, overload

from sumtk.apps.api.calling import PathLike, as_given, public_call
from sumtk.core.options import build, fields, option
from sumtk.documents.document import Document
from sumtk.documents.folders import id_of
from sumtk.documents.reading import read_document
from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.source import as_document
from sumtk.scoring.checking.verdicts import summary_record
from sumtk.scoring.checking.weighing import THRESHOLD

Record = dict[str, Any]


@dataclass(frozen=True)
class CheckOptions:
    checker: str | None = option(
        None, "An entailment (NLI) classifier on the hub, or a folder, in place of sumtk's own checker."
    )
    threshold: float = option(THRESHOLD, "The least support that passes. A higher one marks more.", min=0, max=1)
    device: str = option("auto", "auto, cpu, cuda or cuda:N. sumtk's own checker takes a GPU only if it is named.")

    def open(self) -> Checker:
        return Checker.open(self.checker, self.device, self.threshold)


@overload
def check(source: PathLike | Document, summary: str, **options: Any) -> Record: ...


@overload
def check(source: PathLike | Document, summary: list[str], **options: Any) -> list[Record]: ...


def check(source: PathLike | Document, summary: str | list[str], **options: Any) -> Record | list[Record]:
    """Which sentences of a summary its source supports: the record of `sumtk check`, or a list for a list.

    A string is the source's text, and a `Path` a document to read. `options` are checker, threshold and device.
    """
    summaries = [summary] if isinstance(summary, str) else summary
    if not isinstance(summaries, list | tuple) or not all(isinstance(each, str) for each in summaries):
        raise TypeError("check() takes the text of a summary, or a list of such texts")
    given = as_given("check", options, fields(CheckOptions))
    with public_call():
        checked = _kept(build(CheckOptions, given)).check(_document(source), summaries)
    records = list(map(summary_record, checked))
    return records[0] if isinstance(summary, str) else records


@lru_cache(maxsize=1)
def _kept(options: CheckOptions) -> Checker:
    """So that calls in a loop load the models once."""
    return options.open()


def _document(source: Any) -> Document:
    if isinstance(source, Document):
        return source
    if isinstance(source, str):
        return as_document(source)
    if isinstance(source, os.PathLike):
        return read_document(Path(source), id_of(Path(Path(source).name)))
    raise TypeError(f"check() takes one source, as a text or a Path, not {type(source).__name__}")
