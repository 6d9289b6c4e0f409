"""What `preprocess` notices about a corpus and tells its user."""

import dataclasses
import logging
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import regex

from sumtk.data.preprocessing.tokenizing import SplitCounts
from sumtk.documents.pairs import Pair
from sumtk.text.alphabet import is_foreign
from sumtk.text.pipeline import Pipeline

log = logging.getLogger("sumtk")


def examine(pipeline: Pipeline, sample: Sequence[Pair], name: str, has_bpe: bool, may_choose: bool) -> Pipeline:
    """Note the text's script and whether it came masked. Replace a tokenizer that does not suit it, or else warn."""
    texts = [(pair.source if isinstance(pair.source, str) else " ".join(pair.source))[:2000] for pair in sample]
    text = "\n".join(texts)

    def count(pattern: str) -> int:
        return len(regex.findall(pattern, text))

    apart = count(r" [,.](?!\S)")
    attached = count(r"\p{L},(?!\S)|\p{Ll}{3}\.(?!\S)")
    if pipeline.raw and apart > 4 * attached and 2 * apart >= len(sample):
        log.warning("%s looks tokenized already. If it is, use --tokenizer none: tokenizing twice alters it.", name)
    if not pipeline.raw and attached > 4 * apart and 2 * attached >= len(sample):
        log.warning("%s looks like raw text, and --tokenizer none leaves punctuation stuck to its words.", name)
    letters = count(r"\p{L}")
    han = count(r"\p{Han}")
    latin = count(r"\p{Latin}")
    if not pipeline.raw and 2 * count(r"\p{Han}(?=\p{Han}{5})") > letters / 2:
        log.warning("%s looks like unsegmented Chinese. Use --tokenizer char.", name)
    takes_phrases = pipeline.tokenizer in ("moses", "ptb") and 2 * count(r"\p{Line_Break=SA}") > letters
    if takes_phrases and not has_bpe and may_choose:
        log.info("%s has no spaces between its words, so it gets --tokenizer char.", name)
        pipeline = dataclasses.replace(pipeline, tokenizer="char")
    elif takes_phrases and not has_bpe:
        cure = "Use --bpe-merges or --tokenizer char."
        log.warning("%s has no spaces between its words, so each phrase is one token. %s", name, cure)
    return dataclasses.replace(
        pipeline,
        script="han" if 2 * han > letters else "other" if 2 * latin < letters or is_foreign(texts) else "latin",
        arrived_masked=not pipeline.raw and count("#") > count(r"\d"),
    )


def describe(split: str, counts: SplitCounts) -> None:
    dropped = counts.dropped.total()
    line = f"{split}: {counts.rows:,} pairs read, {counts.rows - dropped:,} kept, {dropped:,} dropped"
    if dropped:
        line += " (" + ", ".join(f"{count:,} {reason}" for reason, count in counts.dropped.items()) + ")"
    if counts.lines > counts.rows - dropped:
        line += f"; {counts.lines:,} lines, one for each reference"
    if counts.events["empty"]:
        line += f"; {counts.events['empty']:,} with an empty side keep their place"
    if counts.lines:
        sides = zip(("source", "target"), counts.longest, strict=True)
        lengths = (f"{side}s {counts.events[side + ' words'] / counts.lines:.1f} (longest {n:,})" for side, n in sides)
        line += ". Mean length in tokens: " + ", ".join(lengths)
    log.info("%s.", line)
    if counts.first_unbracketed:
        before, after = (textwrap.shorten(text, 200, placeholder=" ...") for text in counts.first_unbracketed)
        log.warning(
            f"{split}: {counts.events['unbracketed']:,} of {counts.lines:,} references have bracketed text that their "
            f"source lacks. A model would learn to make such text up, so it is taken out: {before!r} becomes "
            f"{after!r}. --keep-brackets leaves it in."
        )


def report_overlap(split_counts: Mapping[str, SplitCounts]) -> None:
    hashes = {split: np.frombuffer(counts.hashes, np.uint64).reshape(-1, 2).T for split, counts in split_counts.items()}
    train = [np.sort(column) for column in hashes["train"]]
    for split, (sources, pairs) in hashes.items():
        if repeats := np.count_nonzero(np.diff(train[1] if split == "train" else np.sort(pairs)) == 0):
            log.info("%s: %s of its pairs repeat an earlier one, and are kept.", split, f"{repeats:,}")
        if split == "train":
            continue
        same_source, same_pair = (
            np.count_nonzero(known[np.searchsorted(known, own) % len(known)] == own)
            for known, own in zip(train, (sources, pairs), strict=True)
        )
        if same_source:
            message = "%s overlaps train: %s of its %s sources are also there, %s with the same summary."
            log.warning(message, split, f"{same_source:,}", f"{len(sources):,}", f"{same_pair:,}")
