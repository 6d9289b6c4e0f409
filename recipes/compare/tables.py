"""The tables that run.sh reads and prints. Usage: tables.py articles|pairs|verdicts ARGUMENT..."""

import csv
import itertools
import json
import sys
from pathlib import Path

from sacremoses import MosesTokenizer


def lines_of(path: str | Path) -> list[str]:
    return Path(path).read_text(encoding="utf-8").split("\n")[:-1]


def articles(table: str, count: str) -> None:
    tokenizer = MosesTokenizer("en")
    with Path(table).open(encoding="utf-8-sig", newline="") as file:
        for row in itertools.islice(csv.DictReader(file), int(count)):
            tokenized = tokenizer.tokenize(row["article"], escape=False, return_str=True).lower()
            print(json.dumps({"article": row["article"], "highlights": row["highlights"], "tokenized": tokenized}))


def pairs(table: str, summaries: str) -> None:
    for row, summary in zip(lines_of(table), lines_of(summaries), strict=True):
        print(json.dumps({"source": json.loads(row)["article"], "summary": summary}))


def verdicts(*folders: str) -> None:
    print("| System | Sentences that pass the checker | Summaries in which all do |\n|---|---:|---:|")
    for folder in map(Path, folders):
        summaries = [json.loads(line)["sentences"] for line in lines_of(folder / "checked.jsonl")]
        passes = [[sentence["verdict"] in ("supported", "quoted") for sentence in own] for own in summaries]
        sentences = f"{sum(map(sum, passes))} of {sum(map(len, passes))}"
        whole = sum(bool(own) and all(own) for own in passes)
        print(f"| {folder.name} | {sentences} | {whole} of {len(summaries)} |")


if __name__ == "__main__":
    {"articles": articles, "pairs": pairs, "verdicts": verdicts}[sys.argv[1]](*sys.argv[2:])
