"""What `preprocess` notices about a corpus and tells its user."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence

import numpy as np
import regex

from sumtk.text.pairs import Pair
from sumtk.text.pipeline import Pipeline
from sumtk.text.tokenizing import Tally

log = logging.getLogger("sumtk")


def examine(pipeline: Pipeline, sample: Sequence[Pair], name: str) -> Pipeline:
    """Warn if the tokenizer does not suit the text, and note the text's script and whether it came masked."""
    text = "\n".join((pair.source if isinstance(pair.source, str) else " ".join(pair.source))[:2000] for pair in sample)

    def count(pattern: str) -> int:
        return len(regex.findall(pattern, text))

    apart, attached = count(r" [,.](?!\S)"), count(r"\p{L},(?!\S)|\p{Ll}{3}\.(?!\S)")
    if pipeline.raw and apart > 4 * attached and 2 * apart >= len(sample):
        log.warning("%s looks tokenized already. If it is, use --tokenizer none: tokenizing twice alters it.", name)
    if not pipeline.raw and attached > 4 * apart and 2 * attached >= len(sample):
        log.warning("%s looks like raw text, and --tokenizer none leaves punctuation stuck to its words.", name)
    letters, han, latin = count(r"\p{L}"), count(r"\p{Han}"), count(r"\p{Latin}")
    if not pipeline.raw and 2 * count(r"\p{Han}(?=\p{Han}{5})") > letters / 2:
        log.warning("%s looks like unsegmented Chinese. Use --tokenizer char.", name)
    return dataclasses.replace(
        pipeline,
        script="han" if 2 * han > letters else "other" if 2 * latin < letters else "latin",
        arrived_masked=not pipeline.raw and count("#") > count(r"\d"),
    )


def describe(split: str, tally: Tally) -> None:
    dropped = tally.dropped.total()
    line = f"{split}: {tally.rows:,} pairs read, {tally.rows - dropped:,} kept, {dropped:,} dropped"
    if dropped:
        line += " (" + ", ".join(f"{count:,} {reason}" for reason, count in tally.dropped.items()) + ")"
    if tally.lines > tally.rows - dropped:
        line += f"; {tally.lines:,} lines, one for each reference"
    if tally.events["empty"]:
        line += f"; {tally.events['empty']:,} with an empty side keep their place"
    if tally.lines:
        sides = zip(("source", "target"), tally.longest, strict=True)
        lengths = (f"{side}s {tally.events[side + ' words'] / tally.lines:.1f} (longest {n:,})" for side, n in sides)
        line += ". Mean words, none cut: " + ", ".join(lengths)
    log.info("%s.", line)


def report_overlap(tallies: Mapping[str, Tally]) -> None:
    hashes = {split: np.frombuffer(tally.hashes, np.uint64).reshape(-1, 2).T for split, tally in tallies.items()}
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
