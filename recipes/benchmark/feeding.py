"""Pairs a second that one thread makes into training batches, on synthetic text with Gigaword's lengths.

The model knows 20,000 of the corpus's 50,000 words, so that there are words to copy. The time is the process's CPU
time for one epoch, from the corpus on disk to tensors on the CPU. It leaves out planning the epoch.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import torch
from workload import BATCH, SOURCE, TARGET, zipf_lines

from sumtk.apps.cli.main import main as sumtk
from sumtk.data.batch import Batcher
from sumtk.data.corpus import Corpus
from sumtk.data.segmenter import Segmenter
from sumtk.training.batches import SplitBatches
from sumtk.training.settings.options import TrainOptions
from sumtk.training.world import World

KNOWN_WORDS = 20_000
HEADS = {"Softmax": {"copies": False}, "Copying": {"copies": True}}
HEADS["Copying, shortlist 2000"] = {"copies": True, "shortlist": 2000}


def make_corpus(folder: Path, pairs: int) -> Corpus:
    random = np.random.default_rng(1)
    for name, count in (("train", pairs), ("valid", 10)):
        for suffix, mean in (("src", SOURCE), ("tgt", TARGET)):
            lengths = random.integers(mean // 2, mean * 3 // 2 + 1, count)
            (folder / f"{name}.{suffix}").write_text(zipf_lines(lengths, random))
    splits = "--train", folder / "train", "--valid", folder / "valid"
    for command in (
        ["preprocess", *splits, "--tokenizer", "none", "--min-count", 1, "--destdir", folder / "text"],
        ["binarize", folder / "text", "--destdir", folder / "data-bin"],
    ):
        try:
            sumtk(list(map(str, command)))
        except SystemExit as stop:
            if stop.code:
                raise
    return Corpus(folder / "data-bin")


def rate(make: Callable[[np.ndarray], object], plan: list[np.ndarray], repeats: int) -> float:
    make(plan[0])
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        for indices in plan:
            make(indices)
        seconds.append(time.process_time() - start)
    return sum(map(len, plan)) / median(seconds)


def row(corpus: Corpus, head: str, repeats: int) -> str:
    batcher = Batcher(corpus.vocabulary.for_model(KNOWN_WORDS, Segmenter()), **HEADS[head])
    options = TrainOptions(batch_size=BATCH)
    data = SplitBatches(corpus.splits["train"], "train", batcher, options, World(torch.device("cpu")))
    plan = data.plan(1)
    from_ids = rate(data.batch, plan, repeats)
    from_words = rate(lambda indices: data.make(data.examples(indices)), plan[:100], repeats)
    return f"| {head} | {from_ids:,.0f} | {from_words:,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        corpus = make_corpus(Path(folder), given.pairs)
        print(f"| Head, batch {BATCH} | From ids, pairs/s | Through words, pairs/s |\n|---|---:|---:|")
        for head in HEADS:
            print(row(corpus, head, given.repeats), flush=True)


if __name__ == "__main__":
    main()
