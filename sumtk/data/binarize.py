"""Writing a binarized corpus from a text folder."""

import itertools
import logging
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from sumtk.core.checksums import checksum_folder, verify_file, write_checked_header
from sumtk.core.errors import SumtkError
from sumtk.core.files import atomic_folder
from sumtk.core.progress import progress
from sumtk.data.corpus import FORMAT, HEADER, corpus_hash
from sumtk.data.ragged import RaggedArray, write_rows
from sumtk.data.vocabulary import Vocabulary
from sumtk.documents.lines import MAX_ROW, read_lines
from sumtk.text.folder import CURE, RAW_PAIRS, TextFolder
from sumtk.text.sentences import number_sentences
from sumtk.text.tags import KINDS
from sumtk.text.tokens import SENTENCE_END, SENTENCE_MARKS, SENTENCE_START

log = logging.getLogger("sumtk")
_CONTENTS = r"pipeline\.json|bpe\.codes|vocabulary\.txt|(train|valid)\.raw\.jsonl|.*\.(ids|offsets)"
_LINES_PER_REPORT = 2000


def _lines(path: Path, verb: str) -> Iterator[list[str]]:
    with progress(f"{verb} {path.name}", None, "lines") as advance:
        for number, line in enumerate(read_lines(path, limit=MAX_ROW), 1):
            yield line.split()
            if number % _LINES_PER_REPORT == 0:
                advance(_LINES_PER_REPORT)


def _target_files(text: Path, split: str) -> list[Path]:
    more = (text / f"{split}.tgt.{number}" for number in itertools.count(1))
    return [text / f"{split}.tgt", *itertools.takewhile(Path.exists, more)]


def _count_words(text: TextFolder) -> Vocabulary:
    def count(path: Path) -> Counter[str]:
        return Counter(itertools.chain.from_iterable(_lines(path, "counting")))

    counts = count(text.path / "train.src")
    target_counts = count(text.path / "train.tgt")
    for mark in SENTENCE_MARKS:
        del counts[mark]
    counts.update(target_counts)
    for split in set(text.splits) - {"train"}:  # their words keep an identity, with a count of 0
        for path in (text.path / f"{split}.src", *_target_files(text.path, split)):
            counts.update(dict.fromkeys(count(path), 0))
    return Vocabulary.count(counts, target_counts)


def _without_marks(tokens: list[str]) -> tuple[list[str], list[int]]:
    """A source's words, and where each of its marked sentences starts."""
    if SENTENCE_START not in tokens and SENTENCE_END not in tokens:
        return tokens, []
    words, numbers = number_sentences(tokens)
    if SENTENCE_START not in tokens:
        return words, []
    return words, [at for at, number in enumerate(numbers) if at == 0 or number != numbers[at - 1]]


def _write_sources(path: Path, folder: Path, word_id: Callable[[str], int]) -> RaggedArray:
    with write_rows(folder, path.name) as append, write_rows(folder, f"{path.name}.starts") as append_starts:
        for tokens in _lines(path, "writing"):
            words, starts = _without_marks(tokens)
            append(map(word_id, words))
            append_starts(starts)
    return RaggedArray(folder, path.name)


def _write(path: Path, folder: Path, token_id: Callable[[str], int]) -> RaggedArray:
    with write_rows(folder, path.name) as append:
        for tokens in _lines(path, "writing"):
            append(map(token_id, tokens))
    return RaggedArray(folder, path.name)


def _write_split(
    text: TextFolder, split: str, folder: Path, vocabulary: Vocabulary, tags: Mapping[str, Mapping[str, int]]
) -> dict[str, int]:
    """Gives the split's entry in the header."""
    source_file = text.path / f"{split}.src"
    target_files = _target_files(text.path, split)
    sources = _write_sources(source_file, folder, vocabulary.ids.__getitem__)
    for path in target_files:
        lines = len(_write(path, folder, vocabulary.ids.__getitem__))
        if lines != len(sources):
            raise SumtkError(f"{source_file} has {len(sources)} lines but {path} has {lines}. {CURE}")
    for kind, ids in tags.items():
        path = text.path / f"{split}.src.{kind}"
        if not np.array_equal(_write(path, folder, ids.__getitem__).offsets, sources.offsets):
            raise SumtkError(f"{path} lacks a tag for each token of {source_file}. {CURE}")
    log.info("%s: %s pairs, %s source tokens", split, f"{len(sources):,}", f"{len(sources.ids):,}")
    return {"pairs": len(sources), "references": len(target_files)}


def _carry_raw_pairs(text: TextFolder, split: str, folder: Path, was_edited: bool) -> None:
    name = RAW_PAIRS[split]
    if name not in text.checksums:
        return
    if was_edited:
        effect = "Validation will score tokens" if split == "valid" else "t5 and bart cannot learn from this corpus"
        log.warning("%s is left out, since it may not match the edited pairs. %s.", text.path / name, effect)
        return
    verify_file(text.path / name, [text.checksums[name]], CURE)
    shutil.copyfile(text.path / name, folder / name)


@contextmanager
def _unchanged(text: TextFolder) -> Iterator[None]:
    """Refuse the block's work if another command replaces the text meanwhile, whatever error that may have caused."""
    try:
        yield
    finally:
        if TextFolder.open(text.path).checksums != text.checksums:
            raise SumtkError(f"{text.path} was replaced while it was being read. Run sumtk binarize again.")


def binarize(text_dir: Path, destdir: Path) -> None:
    text = TextFolder.open(text_dir)
    with atomic_folder(destdir, HEADER, _CONTENTS) as folder, _unchanged(text):
        edited = {split: text.edited(split) for split in text.splits}
        if names := ", ".join(itertools.chain(*edited.values())):
            log.warning("Changed since preprocess: %s. If you did not edit that, run sumtk preprocess again.", names)
        vocabulary = _count_words(text)
        kinds = [kind for kind in KINDS if (text.path / f"train.src.{kind}").exists()]
        tags = {kind: defaultdict[str, int](itertools.count().__next__) for kind in kinds}
        splits = {split: _write_split(text, split, folder, vocabulary, tags) for split in text.splits}
        arrays = sorted(folder.iterdir())
        vocabulary.save(folder)
        text.pipeline.save(folder)
        for split in RAW_PAIRS:
            _carry_raw_pairs(text, split, folder, bool(edited.get(split)))
        header = {
            "splits": splits,
            "tags": {kind: list(ids) for kind, ids in tags.items()},
            "thresholded": text.thresholded,
            "min_count": text.min_count,
            "like": text.like,
            "protocol": text.pipeline.protocol,
            "vocabulary_hash": vocabulary.hash,
            "hash": corpus_hash(vocabulary.hash, arrays),
            "sizes": {path.name: path.stat().st_size for path in arrays},
        }
        write_checked_header(folder / HEADER, FORMAT, header, checksum_folder(folder))
    counts = np.array(vocabulary.counts)
    log.info("Wrote %s, with %s distinct training words.", destdir, f"{np.count_nonzero(counts):,}")
    if rare := np.count_nonzero((counts > 0) & (counts < text.min_count)):
        message = "%s of those occur under %d times (--min-count), so a new model can write them only by copying."
        log.info(message, f"{rare:,}", text.min_count)
