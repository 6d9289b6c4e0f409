"""A corpus as its text was written, for models that were pretrained on such text."""

import dataclasses
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sumtk.core.errors import SumtkError
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.binarize import binarize
from sumtk.data.corpus import Corpus
from sumtk.data.preprocessing.preprocess import PreprocessOptions, write_text_folder
from sumtk.documents.pairs import Pair
from sumtk.models.header import model_folder
from sumtk.text.pipeline import Pipeline

log = logging.getLogger("sumtk")
_STRAYS = 0.01  # of the sources. Even Gigaword, which comes masked, has a digit here and there


@dataclasses.dataclass(frozen=True)
class _RawSplit:
    """An `Origin` of pairs."""

    corpus: Corpus
    source: str  # the split's name
    format: str = "list"

    def pairs(self, tags: bool = False, quiet: bool = False) -> Iterator[Pair]:
        for number, record in enumerate(self.corpus.raw_pairs(self.source), 1):
            yield Pair(number, record["source"], record["references"])


@contextmanager
def corpus_for(arch: str, corpus: Corpus, start: Path | None) -> Iterator[Corpus]:
    """`corpus`, or a temporary one of its pairs as written. The model `start` goes on with the text that it knows."""
    if not ARCHITECTURES[arch].reads_text_as_written:
        yield corpus
        return
    pipeline = Pipeline.load(model_folder(start)) if start else _verbatim(corpus.pipeline)
    if pipeline != corpus.pipeline and pipeline.verbatim and {"train", "valid"} <= corpus.raw_splits:
        log.info("%s learns from the text as it was written, and not from the tokens of %s.", arch, corpus.name)
        with TemporaryDirectory(prefix="sumtk-", ignore_cleanup_errors=True) as folder:
            yield _prepare(corpus, pipeline, Path(folder))
        return
    if not start and _is_altered(corpus):
        flags = "--tokenizer verbatim" if corpus.pipeline.raw else "--tokenizer none --no-lowercase --no-mask-digits"
        raise SumtkError(
            f"{arch} needs text as it was written, and {corpus.name} has only tokens that were made from it. "
            f"Run sumtk preprocess again with {flags} and no --bpe-merges, then sumtk binarize."
        )
    yield corpus


def _verbatim(pipeline: Pipeline) -> Pipeline:
    return Pipeline(
        "verbatim", pipeline.language, lowercase=False, mask_digits=False, split_sentences=pipeline.split_sentences
    )


def _is_altered(corpus: Corpus) -> bool:
    """Text that came as tokens, already lowercased and masked, has lost nothing in preprocess."""
    pipeline = corpus.pipeline
    if pipeline.finishes or pipeline.codes or corpus.thresholded:
        return True
    unchanged = dataclasses.replace(pipeline, lowercase=False, mask_digits=False)
    sources = (pipeline.sentences(record["source"]) for record in corpus.raw_validation() or ())
    changed = [pipeline.words(*source) != unchanged.words(*source) for source in sources]
    return sum(changed) > _STRAYS * len(changed)


def _prepare(corpus: Corpus, pipeline: Pipeline, folder: Path) -> Corpus:
    """The same pairs always give the same corpus, so a run can be resumed although none is kept."""
    # Train's brackets are dealt with already. Validation's loss has to lack them where it did.
    keep_brackets = not any("unbracketed" in record for record in corpus.raw_pairs("valid"))
    options = PreprocessOptions(min_count=1, keep_brackets=keep_brackets, workers=1)

    def said_by_preprocess_already(record: logging.LogRecord) -> bool:
        return False

    log.addFilter(said_by_preprocess_already)
    try:
        splits = {split: _RawSplit(corpus, split) for split in ("train", "valid")}
        write_text_folder(splits, folder / "text", pipeline, options)
        binarize(folder / "text", folder / "data-bin")
    finally:
        log.removeFilter(said_by_preprocess_already)
    return Corpus(folder / "data-bin", corpus.name)
