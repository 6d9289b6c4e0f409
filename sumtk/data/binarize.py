"""Writing a binarized corpus from a text folder."""

import hashlib
import itertools
import logging
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from sumtk.data.corpus import FORMAT, HEADER
from sumtk.data.ragged import RaggedArray, write_rows
from sumtk.data.vocabulary import Vocabulary
from sumtk.errors import SumtkError
from sumtk.files import atomic_folder, write_header
from sumtk.progress import progress
from sumtk.reading.lines import MAX_ROW, read_lines
from sumtk.reading.tag_files import KINDS
from sumtk.sentences import number_sentences
from sumtk.text.folder import RAW_VALIDATION, TextFolder
from sumtk.text.tokens import SENTENCE_MARKS, SENTENCE_START

log = logging.getLogger("sumtk")
_CONTENTS = r"pipeline\.json|bpe\.codes|vocabulary\.txt|valid\.raw\.jsonl|.*\.(ids|offsets)"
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

    counts, target_counts = count(text.path / "train.src"), count(text.path / "train.tgt")
    for mark in SENTENCE_MARKS:
        del counts[mark]
    counts.update(target_counts)
    for split in set(text.splits) - {"train"}:  # their words keep an identity, with a count of 0
        for path in (text.path / f"{split}.src", *_target_files(text.path, split)):
            counts.update(dict.fromkeys(count(path), 0))
    return Vocabulary.count(counts, target_counts)


def _write_sources(path: Path, folder: Path, word_id: Callable[[str], int]) -> None:
    with write_rows(folder, path.name) as append, write_rows(folder, f"{path.name}.starts") as append_starts:
        for tokens in _lines(path, "writing"):
            starts = []
            if SENTENCE_MARKS[0] in tokens or SENTENCE_MARKS[1] in tokens:
                marked = SENTENCE_START in tokens
                tokens, numbers = number_sentences(tokens)
                starts = [at for at, number in enumerate(numbers) if marked and (not at or number != numbers[at - 1])]
            append(map(word_id, tokens))
            append_starts(starts)


def _write(path: Path, folder: Path, token_id: Callable[[str], int]) -> RaggedArray:
    with write_rows(folder, path.name) as append:
        for tokens in _lines(path, "writing"):
            append(map(token_id, tokens))
    return RaggedArray(folder, path.name)


def _carry_raw_validation(text: TextFolder, folder: Path) -> None:
    if RAW_VALIDATION not in text.checksums:
        return
    if edited := text.edited("valid"):
        log.warning(
            "%s was edited after preprocess, so %s may not match it and is left out. Validation will score the tokens.",
            text.path / edited[0],
            RAW_VALIDATION,
        )
        return
    shutil.copyfile(text.path / RAW_VALIDATION, folder / RAW_VALIDATION)


def binarize(text_dir: Path, destdir: Path) -> None:
    text = TextFolder.open(text_dir)
    with atomic_folder(destdir, HEADER, _CONTENTS) as folder:
        vocabulary = _count_words(text)
        kinds = [kind for kind in KINDS if (text.path / f"train.src.{kind}").exists()]
        tags = {kind: defaultdict[str, int](itertools.count().__next__) for kind in kinds}
        splits = {}
        for split in text.splits:
            source_file, target_files = text.path / f"{split}.src", _target_files(text.path, split)
            _write_sources(source_file, folder, vocabulary.ids.__getitem__)
            sources = RaggedArray(folder, source_file.name)
            for path in target_files:
                if (lines := len(_write(path, folder, vocabulary.ids.__getitem__))) != len(sources):
                    raise SumtkError(
                        f"{source_file} has {len(sources)} lines but {path} has {lines}. Run sumtk preprocess again."
                    )
            for kind in kinds:
                path = text.path / f"{split}.src.{kind}"
                if not np.array_equal(_write(path, folder, tags[kind].__getitem__).offsets, sources.offsets):
                    raise SumtkError(f"{path} lacks a tag for each token of {source_file}. Run sumtk preprocess again.")
            splits[split] = {"pairs": len(sources), "references": len(target_files)}
            log.info("%s: %s pairs, %s source tokens", split, f"{len(sources):,}", f"{len(sources.ids):,}")

        arrays, digest = sorted(folder.iterdir()), hashlib.sha256(vocabulary.hash.encode())
        for path in arrays:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        vocabulary.save(folder)
        text.pipeline.save(folder)
        _carry_raw_validation(text, folder)
        header = {
            "splits": splits,
            "tags": {kind: list(ids) for kind, ids in tags.items()},
            "thresholded": text.thresholded,
            "like": text.like,
            "protocol": text.pipeline.protocol,
            "vocabulary_hash": vocabulary.hash,
            "hash": digest.hexdigest()[:16],
            "sizes": {path.name: path.stat().st_size for path in arrays},
        }
        write_header(folder / HEADER, FORMAT, header)
    log.info("Wrote %s, with %s distinct training words.", destdir, f"{np.count_nonzero(vocabulary.counts):,}")
