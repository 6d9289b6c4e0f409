"""How the CPU time of `--long chunks` grows with a document's length.

The model is a small untrained cross_s2s and the text is synthetic. Every piece's summary has the same length, so the
work does not depend on the weights. The time covers tokenizing, finding sentences, every round, and finishing.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from tools import table
from workload import SPELLINGS, zipf_lines

import sumtk

WIDTH, WORDS = 128, 4000
SEARCH = {"beam": 4, "min_len": 30, "max_len": 30, "max_source_len": 400, "long": "chunks", "max_words": 100}


def make_model(folder: Path) -> Path:
    pairs = [(" ".join(words) + ".",) * 2 for words in np.array_split(SPELLINGS[:WORDS], WORDS // 10)]
    sumtk.preprocess(train=pairs, valid=pairs[:1], min_count=1, workers=1, destdir=folder / "text")
    sumtk.binarize(folder / "text", destdir=folder / "data-bin")
    sizes = {"embed_dim": WIDTH, "hidden_dim": WIDTH, "layers": 1}
    sumtk.train(folder / "data-bin", **sizes, max_update=0, save_dir=folder / "model", device="cpu")
    return folder / "model"


def make_document(words: int) -> str:
    """Sentences of 10 to 30 words."""
    random = np.random.default_rng(words)
    sentences = zipf_lines(random.integers(10, 31, words // 20), random).splitlines()
    return " ".join(sentence.capitalize() + "." for sentence in sentences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, nargs="+", default=[20_000, 200_000], help="the documents' lengths")
    lengths = parser.parse_args().words
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        summarizer = sumtk.Summarizer.load(make_model(Path(folder)), device="cpu")
    summarizer.summarize(make_document(2000), **SEARCH)  # warms up

    rows = []
    for words in lengths:
        document = make_document(words)
        start = time.process_time()
        summarizer.summarize(document, **SEARCH)
        seconds = time.process_time() - start
        rows.append([f"{words:,}", f"{seconds:.1f}", f"{1e6 * seconds / words:.0f}"])
    table(["Words", "CPU seconds", "Microseconds a word"], *rows)


if __name__ == "__main__":
    main()
