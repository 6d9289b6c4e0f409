"""The checker's time and memory on one core: on articles, beside the measure of sumtk 0.2.0, and on long documents.

Each figure is of a whole command, with its start. The files are JSON Lines, gzipped, with `text` and `summary`.
People wrote those summaries, so hardly a sentence is a copy, which would need no model.
"""

import argparse
import gzip
import json
import re
import tempfile
from contextlib import chdir
from itertools import islice
from pathlib import Path

from tools import SUMTK, run, table

from sumtk.text.sentences import split_sentences

SENTENCES = 10


def read(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def row(title: str, *command: object) -> list[str]:
    finished = run(*command, "--device", "cpu", OMP_NUM_THREADS="1")
    return [title, f"{finished.seconds:.1f}", f"{finished.memory:,.0f}"]


def on_articles(articles: list[dict[str, str]], release: str | None) -> list[list[str]]:
    for name, field in (("src", "text"), ("hyp", "summary")):
        Path(name).write_text("".join(" ".join(each[field].split()) + "\n" for each in articles), encoding="utf-8")
    words = sum(len(each["text"].split()) for each in articles) // len(articles)
    title = f"{len(articles)} articles of {words} words"
    score = "score", "--source", "src", "--hyp", "hyp", "--measure", "faithfulness"
    return [row(title, *SUMTK, *score), *([row(f"{title}, 0.2.0", release, *score)] if release else [])]


def on_long(documents: list[dict[str, str]], words: int) -> list[str]:
    text = "\n\n".join(each["text"] for each in documents)
    *_, last = islice(re.finditer(r"\S+", text), words)
    sentences = (sentence for each in documents for sentence in split_sentences(each["summary"]))
    Path("source.txt").write_text(text[: last.end()], encoding="utf-8")
    Path("summary.txt").write_text(" ".join(islice(sentences, SENTENCES)), encoding="utf-8")
    title = f"{SENTENCES} sentences against {len(text[: last.end()].split()):,} words"
    return row(title, *SUMTK, "check", "--source", "source.txt", "--summary", "summary.txt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path)
    parser.add_argument("long", type=Path, help="long documents, which are joined")
    parser.add_argument("--count", type=int, default=4, help="of the articles")
    parser.add_argument("--words", type=int, nargs="*", default=[12_000, 120_000])
    parser.add_argument("--release", metavar="PROGRAM", help="the full path of the sumtk command of version 0.2.0")
    given = parser.parse_args()
    articles = read(given.articles)[: given.count]
    documents = read(given.long)
    run(SUMTK[0], "-c", "import sumtk; sumtk.check('The port shut on Monday.', 'It shut.')")  # converts the models
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        rows = on_articles(articles, given.release) if articles else []
        rows += [on_long(documents, words) for words in given.words]
    table(["Job", "Seconds", "Peak MB"], *rows)


if __name__ == "__main__":
    main()
