"""From users' pairs to a text folder, in one streaming pass, and a second for BPE."""

import dataclasses
import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from sumtk.core.errors import SumtkError
from sumtk.core.files import atomic_folder
from sumtk.core.options import option
from sumtk.core.progress import progress
from sumtk.data.preprocessing import notices
from sumtk.data.preprocessing.held_out import Draw, write_originals
from sumtk.data.preprocessing.origins import Origin
from sumtk.data.preprocessing.parallel import all_cores, chunks, ordered_map
from sumtk.data.preprocessing.rewriting import Rewriting
from sumtk.data.preprocessing.tokenizing import SplitCounts, Tokenizing
from sumtk.documents.lines import or_stdin
from sumtk.documents.markup_watch import MarkupWatch
from sumtk.documents.options import ReadOptions
from sumtk.documents.pairs import Pair
from sumtk.documents.tables.fields import Request
from sumtk.documents.tag_files import side_files
from sumtk.text import bpe
from sumtk.text.cleaning import clean
from sumtk.text.finishing import habits
from sumtk.text.finishing.casing import usual_forms
from sumtk.text.folder import HEADER, TextFolder
from sumtk.text.pipeline import Pipeline
from sumtk.text.tags import spacy_model
from sumtk.text.tokenizers import moses_tokenizer

log = logging.getLogger("sumtk")
_CONTENTS = (
    r"pipeline\.json|bpe\.codes|(train|valid)\.raw\.jsonl|(train|valid|test|test\.raw)\.(src|tgt)(\.(\d+|pos|ner))?"
)
_SAMPLE_PAIRS = 500
_FEWEST_THOUSANDS = 5  # fewer may be numbers that stand side by side


@dataclass(frozen=True)
class PreprocessOptions:
    min_count: int = option(5, "A new model can write a token seen fewer times in train only by copying it.", min=1)
    bpe_merges: int | None = option(None, "Learn this many BPE merges from train, and cut words into pieces.", min=1)
    min_source_len: int = option(1, "Drop pairs whose source has fewer words. A --test file keeps them all.", min=1)
    gigaword_filter: bool = option(False, "Keep only train and valid pairs that pass Rush et al.'s headline filter.")
    keep_brackets: bool = option(
        False, "Keep bracketed text, such as a ticker, in a train reference whose source lacks it."
    )
    valid_size: int | None = option(
        None, "Draw this many validation pairs from --valid or, without it, from train (5%, up to 2,000).", min=1
    )
    test_size: float | None = option(
        None, "Draw this many test pairs, or below 1 this share, from --valid or, without it, from train.", min=1e-9
    )
    seed: int = option(1, "The seed for drawing pairs.", min=0, max=math.inf)
    workers: int | None = option(None, "Processes to use. All cores by default.", min=1)
    only_source: bool = option(False, "Take texts without summaries, for train --arch lm. Use it with --like.")


def write_text_folder(
    inputs: Mapping[str, Origin],
    destination: Path,
    pipeline: Pipeline,
    options: PreprocessOptions,
    like: str | None = None,
    may_choose_tokenizer: bool = False,
) -> None:
    """Write the text folder. With `like`, a model's vocabulary hash, `pipeline` is that model's and stays as it is."""
    workers = options.workers or all_cores()
    if options.only_source:
        pipeline = dataclasses.replace(pipeline, tags=None)  # those of the model in `like` are for its sources
    _check(inputs, destination, pipeline)
    with atomic_folder(destination, HEADER, _CONTENTS) as folder:
        split_counts: dict[str, SplitCounts] = {}
        for split, origin, pairs, drawn in _splits(inputs, options, pipeline.tags == "files"):
            rest = iter(pairs)
            sample = list(islice(rest, _SAMPLE_PAIRS))
            if split == "train":
                has_bpe = bool(options.bpe_merges or pipeline.codes)
                examined = notices.examine(pipeline, sample, str(origin.source), has_bpe, may_choose_tokenizer)
                words_only = dataclasses.replace(pipeline, tokenizer=examined.tokenizer, codes="")
            work = Tokenizing(
                words_only,
                split,
                str(origin.source),
                keep_all=split == "test" or options.only_source,
                min_source_len=options.min_source_len,
                gigaword_filter=options.gigaword_filter,
                keep_brackets=options.keep_brackets or options.only_source,
                observes=like is None and pipeline.finishes and not options.only_source,
                keeps_raw=pipeline.finishes and not options.only_source,
                counts_words=bool(options.bpe_merges),
            )
            if split == "test" and drawn:
                every = [*sample, *rest]
                sample = [p for p in every if len(words_only.encode(p.source).tokens) >= options.min_source_len]
                write_originals(folder / "test.raw", sample)
                if short := len(every) - len(sample):
                    log.info("test: %s of the drawn pairs are dropped by --min-source-len.", f"{short:,}")
            if options.only_source:
                split_counts[split] = _tokenize_texts(work, chain(sample, rest), folder, workers)
                continue
            split_counts[split] = _tokenize(work, chain(sample, rest), folder, workers)
            notices.describe(split, split_counts[split])
            if not split_counts[split].lines:
                raise SumtkError(f"No {split} pair is left of {origin.source}. Check its fields, and any filter.")
        if not options.only_source:
            notices.report_overlap(split_counts)

        if like is None:
            pipeline = _learn(examined, split_counts["train"], options.bpe_merges)
        if pipeline.codes:
            for split, counts in split_counts.items():
                source = folder / f"{split}.src"
                Rewriting(pipeline).rewrite(source, list(side_files(source).values()), counts.lines, workers)
                for target in sorted(folder.glob(f"{split}.tgt*")):
                    Rewriting(pipeline).rewrite(target, [], counts.lines, workers)
        TextFolder(folder, pipeline, tuple(split_counts), 1 if like else options.min_count, like).save()
    log.info("Wrote the folder %s.", destination)


def _check(inputs: Mapping[str, Origin], destination: Path, pipeline: Pipeline) -> None:
    """Refuse what can be refused before any work, and load the libraries once, before the workers fork."""
    paths = {split: origin.source for split, origin in inputs.items() if isinstance(origin.source, Path)}
    if pipeline.tags == "files" and len(paths) < len(inputs):
        raise SumtkError("--tags files reads files that lie beside the sources, and a list has none. Give paths.")
    for path in paths.values():
        if path.resolve().is_relative_to(destination.resolve()):
            raise SumtkError(f"{path} is inside {destination}, which would be replaced. Use another --destdir.")
        if pipeline.tags == "files":
            _check_tag_files(path, paths["train"])
    if pipeline.tags == "spacy":
        spacy_model(pipeline.language)
    if pipeline.tokenizer in ("moses", "ptb"):
        moses_tokenizer(pipeline.language)


def _check_tag_files(source: Path, train: Path) -> None:
    kinds = side_files(source).keys()
    wanted = side_files(train).keys()
    if kinds != wanted:
        kind = min(kinds ^ wanted)
        lacking = source if kind in wanted else train
        raise SumtkError(f"{lacking}.{kind} does not exist. Give every split the same kinds of tags.")


def _splits(
    inputs: Mapping[str, Origin], options: PreprocessOptions, tags: bool
) -> Iterator[tuple[str, Origin, Iterable[Pair], bool]]:
    """Each split's name, origin and pairs, and whether they were drawn. Read each through before the next."""
    train = inputs["train"]
    pool = inputs.get("valid", train)
    draw = None
    if "valid" not in inputs or options.valid_size or options.test_size:
        draw = Draw(pool, options.valid_size, options.test_size or 0, options.seed, from_train="valid" not in inputs)
    if draw and "valid" not in inputs:
        yield "train", train, draw.rest(_read(train, tags)), False
    else:
        yield "train", train, _read(train, tags), False
        if draw:
            deque(draw.rest(_read(pool, tags)), maxlen=0)
        else:
            yield "valid", pool, _read(pool, tags), False
    if draw:
        for split, pairs in draw.drawn.items():
            log.info("%s: %s pairs drawn from %s with seed %d.", split, f"{len(pairs):,}", pool.source, options.seed)
            yield split, pool, pairs, True
    if "test" in inputs:
        yield "test", inputs["test"], _read(inputs["test"], tags), False


def _read(origin: Origin, tags: bool) -> Iterator[Pair]:
    watch = MarkupWatch(Request(or_stdin(Path(origin.source)), (), ReadOptions()))
    for pair in origin.pairs(tags):
        watch.look(pair.number, (pair.source, *pair.references))
        yield pair


def _size(pair: Pair) -> int:
    return 50 + (len(pair.source) if isinstance(pair.source, str) else sum(map(len, pair.source)))


def _tokenize(work: Tokenizing, pairs: Iterable[Pair], folder: Path, workers: int) -> SplitCounts:
    pipeline = work.pipeline
    total = SplitCounts()
    parts = chunks(pairs, _size, 50_000 if pipeline.raw or pipeline.tags else 500_000)
    files: dict[str, BinaryIO] = {}
    with ExitStack() as stack:
        advance = stack.enter_context(progress(f"Tokenizing {work.split}", None, "pairs"))
        for blocks, counts in ordered_map(work, enumerate(parts), workers):
            for suffix in blocks.keys() - files.keys():  # a further reference may first appear late in the file
                files[suffix] = stack.enter_context((folder / f"{work.split}.{suffix}").open("wb"))
                files[suffix].write(b"\n" * total.lines)
            for suffix, file in files.items():
                file.write(blocks.get(suffix, b"\n" * counts.lines))
            total.add(counts)
            advance(counts.rows)
    return total


def _tokenize_texts(work: Tokenizing, texts: Iterable[Pair], folder: Path, workers: int) -> SplitCounts:
    """Texts without pairs are stored as the targets of empty sources, since targets are what a model learns."""
    blank = 0

    def targets() -> Iterator[Pair]:
        nonlocal blank
        for text in texts:
            if clean(text.references[0]):
                yield text._replace(source="")
            else:
                blank += 1

    counts = _tokenize(work, targets(), folder, workers)
    if not counts.lines:
        raise SumtkError(f"{work.origin} has no {work.split} text. Check the file, and its field.")
    words = counts.events["target words"] / counts.lines
    log.info(f"{work.split}: {counts.lines:,} texts kept, {blank:,} blank ones dropped. Mean words: {words:.1f}.")
    return counts


def _learn(pipeline: Pipeline, train: SplitCounts, merges: int | None) -> Pipeline:
    codes = ""
    if merges:
        log.info("Learning %s BPE merges.", f"{merges:,}")
        codes = bpe.learn_codes(train.words, merges)
        if (found := bpe.count_merges(codes)) < merges:
            outcome = "" if found else " Words are left whole."
            log.warning(
                "The training text offers only %s of the %s BPE merges.%s", f"{found:,}", f"{merges:,}", outcome
            )
    spaced = train.events["spaced thousands"]
    return dataclasses.replace(
        pipeline,
        codes=codes,
        multi_sentence=2 * train.events["multi-sentence"] > train.lines,
        casing=usual_forms(train.forms),
        habits=habits.settle(train.habits),
        spaced_thousands=spaced >= _FEWEST_THOUSANDS and spaced > train.events["other thousands"],
    )
