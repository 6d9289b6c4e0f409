"""The peak memory of `generate` with a published model on a CPU, on the batches that take the most. Needs Linux.

Every summary is made as long as the model's search allows. More `--batches` show whether memory grows in a long job.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

from pretrained import read_articles
from tools import SUMTK, run, table

LIMITS = """
import sys
from sumtk import Summarizer

options = Summarizer.from_pretrained(sys.argv[1], device="cpu").options({})
print(options.batch_size, options.max_tokens, options.max_source_len, options.max_len)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path, help="a text on each line, or a CSV with the column article")
    parser.add_argument("--model", default="facebook/bart-large-cnn")
    parser.add_argument("--precisions", nargs="+", default=["int8", "float32"])
    parser.add_argument("--batches", type=int, default=1)
    given = parser.parse_args()
    limits = run(SUMTK[0], "-c", LIMITS, given.model).output.splitlines()[-1]
    batch_size, max_tokens, longest, written = map(int, limits.split())
    words = itertools.cycle(" ".join(read_articles(given.articles)).split())

    rows = [["Texts in a batch", "Tokens in each", "Precision", "Peak MB"]]
    with tempfile.TemporaryDirectory() as folder:
        texts = Path(folder, "texts.txt")
        for length in sorted({min(longest, max_tokens // batch_size), longest}):
            count = min(batch_size, max_tokens // length)
            lines = (" ".join(itertools.islice(words, length)) + "\n" for _ in range(count * given.batches))
            texts.write_text("".join(lines), encoding="utf-8")
            search = "--long", "cut", "--max-source-len", length, "--min-len", written
            for precision in given.precisions:
                model = "--pretrained", given.model, "--device", "cpu", "--precision", precision
                finished = run(*SUMTK, "generate", *model, *search, "--input", texts)
                rows.append([str(count), str(length), precision, f"{finished.memory:,.0f}"])
    table(*rows)


if __name__ == "__main__":
    main()
