"""The default briefs of meetings and conversations by ROUGE, beside lead and LexRank, and how far --focus steers them.

FOLDER has qmsum_SPLIT.jsonl.gz and dialogsum_SPLIT.jsonl.gz. A row has `text`, with a line for each turn, and
`summary` or a list of `references`. QMSum's has its `specific_queries` too. Briefs are kept in WORK, so a run that
was stopped goes on.
"""

import argparse
import gzip
import json
from bisect import bisect_right
from itertools import accumulate, zip_longest
from pathlib import Path

import numpy as np

import sumtk
from sumtk import Summarizer
from sumtk.documents.reading import text_document

RESAMPLES = 2000


class Briefs:
    def __init__(self, work: Path) -> None:
        work.mkdir(parents=True, exist_ok=True)
        self.work = work
        self.summarizer = Summarizer.default()

    def of(self, name: str, text: str, focus: str | None = None) -> dict:
        path = self.work / f"{name}.json"
        if not path.exists():
            record = self.summarizer.brief(text, focus=focus).record()
            path.with_suffix(".part").write_text(json.dumps(record))
            path.with_suffix(".part").replace(path)
        return json.loads(path.read_text())


def rows_of(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def with_interval(values: np.ndarray) -> str:
    means = np.random.default_rng(0).choice(values, (RESAMPLES, len(values))).mean(1)
    return "{:.1f} ({:.1f} to {:.1f})".format(values.mean(), *np.percentile(means, [2.5, 97.5]))


def rouge_1(summaries: list[str], rows: list[dict]) -> np.ndarray:
    pairs = zip(summaries, rows, strict=True)
    scores = (
        sumtk.score([summary], [row.get("references") or [row["summary"]]], "cnndm", resamples=0, warn=False)
        for summary, row in pairs
    )
    return np.array([each["rouge1"].f1 for each in scores])


def compare(name: str, rows: list[dict], briefs: Briefs) -> None:
    """A baseline gets the words of the brief, and its last sentence is cut to them."""
    ours = [briefs.of(f"{name}-{number}", row["text"])["summary"] for number, row in enumerate(rows)]
    lengths = [len(summary.split()) for summary in ours]
    scores = rouge_1(ours, rows)
    cells = [name, str(len(rows)), f"{np.mean(lengths):.0f}", f"{scores.mean():.1f}"]
    for baseline in map(Summarizer.baseline, ("lead", "lexrank")):
        summaries = [as_long_as(baseline, row["text"], words) for row, words in zip(rows, lengths, strict=True)]
        theirs = rouge_1(summaries, rows)
        cells += [f"{theirs.mean():.1f}", with_interval(scores - theirs)]
    print("|", " | ".join(cells), "|", flush=True)


def as_long_as(baseline: Summarizer, text: str, words: int) -> str:
    room = words
    while len((summary := baseline.summarize(text, max_words=room)).split()) < words and room < len(text.split()):
        room += 10
    return " ".join(summary.split()[:words])


def share_in_marked_turns(record: dict, text: str, spans: list[list[str]]) -> float:
    """Of its sentences, by their closest evidence."""

    def letters(part: str) -> int:  # reading changes the spacing, but not these
        return sum(map(str.isalnum, part))

    read = text_document(text, "").text
    ends = list(accumulate(map(letters, text.split("\n"))))
    turns = [bisect_right(ends, letters(read[: each["evidence"][0]["start"]])) for each in record["sentences"]]
    return float(np.mean([any(int(first) <= turn <= int(last) for first, last in spans) for turn in turns]))


def focus(name: str, rows: list[dict], briefs: Briefs, count: int) -> None:
    """Each meeting's first query, then each one's second."""
    by_meeting = [[(number, *each) for each in enumerate(row["specific_queries"])] for number, row in enumerate(rows)]
    queries = [each for same_rank in zip_longest(*by_meeting) for each in same_rank if each][:count]
    shares = []
    for number, rank, query in queries:
        text = rows[number]["text"]
        records = briefs.of(f"{name}-{number}", text), briefs.of(f"{name}-{number}-{rank}", text, query["query"])
        shares.append([100 * share_in_marked_turns(each, text, query["relevant_text_span"]) for each in records])
    without, within = np.array(shares).T
    print(f"\nPer cent of sentences whose evidence is in the marked turns, over {len(queries)} queries:")
    print(f"{with_interval(within)} with --focus, and {with_interval(without)} without.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, default=Path("runs/briefs"))
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--meetings", type=int, default=35)
    parser.add_argument("--conversations", type=int, default=100)
    parser.add_argument("--queries", type=int, default=40)
    given = parser.parse_args()
    briefs = Briefs(given.work)
    meetings, conversations = (f"{corpus}_{given.split}" for corpus in ("qmsum", "dialogsum"))
    rows = rows_of(given.folder / f"{meetings}.jsonl.gz")[: given.meetings]
    print("| Set | Texts | Words | Brief | Lead | Gain | LexRank | Gain |\n|---|" + "---:|" * 7)
    compare(conversations, rows_of(given.folder / f"{conversations}.jsonl.gz")[: given.conversations], briefs)
    compare(meetings, rows, briefs)
    focus(meetings, rows, briefs, given.queries)


if __name__ == "__main__":
    main()
