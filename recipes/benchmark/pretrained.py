"""A pretrained model on a CPU: sumtk, CTranslate2 and transformers in turn, on the same work. Needs Linux.

CTranslate2 is tried with each number of threads, and needs `pip install ctranslate2`.
"""

import argparse
import csv
import json
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from tools import SUMTK, last_json, run, table

HERE = Path(__file__).resolve().parent
WORKER = HERE / "pretrained_worker.py"
PAIRS = 48  # three batches, which are trained on twice; the first time warms up
TOOLS = ("ctranslate2", "sumtk", "sumtk-float32", "transformers")
Measure = Callable[[], dict[str, float]]


def read_articles(path: Path) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        texts = [row["article"] for row in csv.DictReader(file)] if path.suffix == ".csv" else list(file)
    return [" ".join(text.split()) for text in texts]


def search(tool: str, threads: int, batch: int, given: argparse.Namespace) -> dict[str, float]:
    finished = run(sys.executable, WORKER, tool, given.model, batch, given.pieces, OMP_NUM_THREADS=str(threads))
    return last_json(finished)[0] | {"memory": finished.memory}


def searches(given: argparse.Namespace) -> dict[str, dict[str, Measure]]:
    Path("texts.json").write_text(json.dumps(read_articles(given.articles)[: given.count]))
    if "ctranslate2" in given.tools and not Path("ct2").exists():
        converter = "ctranslate2.converters.transformers"
        run(sys.executable, "-m", converter, "--model", given.model, "--quantization", "int8", "--output_dir", "ct2")
    run(*SUMTK, "generate", "--pretrained", given.model, "--device", "cpu", "--input", os.devnull)  # it converts
    cores = len(os.sched_getaffinity(0))
    runs = [
        (tool, threads)
        for tool in given.tools
        for threads in ((given.peer_threads or range(cores, 0, -1)) if tool == "ctranslate2" else [cores])
    ]
    return {
        f"Batch {batch}, texts a minute": {
            f"{tool}, {threads} threads": partial(search, tool, threads, batch, given) for tool, threads in runs
        }
        for batch in given.batches
    }


def train_sumtk(model: str) -> dict[str, float]:
    finished = run(
        *SUMTK, "train", "--arch", "t5", "--pretrained", model, "--batch-size", 16, "--max-epoch", 2, "--device", "cpu",
        "--validate-interval", 10**6, "--valid-summaries", 0, "--save-dir", "timed", "--overwrite",
    )  # fmt: skip
    entries = map(json.loads, Path("timed/log.jsonl").read_text().splitlines())
    rates = [entry["tokens_per_second"] for entry in entries if entry["event"] == "train"]
    return {"rate": rates[-1], "memory": finished.memory}


def train_transformers(model: str) -> dict[str, float]:
    finished = run(sys.executable, WORKER, "train", model)
    return {"rate": last_json(finished)[0]["rate"], "memory": finished.memory}


def fine_tuning(given: argparse.Namespace) -> dict[str, dict[str, Measure]]:
    for suffix in (".src", ".tgt"):
        lines = Path(f"{given.fine_tuning}{suffix}").read_text(encoding="utf-8").splitlines(keepends=True)
        Path(f"train{suffix}").write_text("".join(lines[:PAIRS]), encoding="utf-8")
        Path(f"one{suffix}").write_text(lines[PAIRS], encoding="utf-8")
    for folder in ("text", "data-bin"):
        shutil.rmtree(folder, ignore_errors=True)
    run(*SUMTK, "preprocess", "--train", "train", "--valid", "one", "--tokenizer", "verbatim")
    run(*SUMTK, "binarize")
    tools = {"transformers": partial(train_transformers, given.model), "sumtk": partial(train_sumtk, given.model)}
    return {"Fine-tuning, target tokens/s": tools}


def main() -> None:
    def absolute(path: str) -> Path:
        return Path(path).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--articles", type=absolute, help="a text on each line, or a CSV with the column article")
    task.add_argument("--fine-tuning", type=absolute, help="train a T5 instead: the prefix of a .src and a .tgt file")
    parser.add_argument("--model", help="by default facebook/bart-large-cnn, and google/flan-t5-small to fine-tune")
    parser.add_argument("--count", type=int, default=8, help="of the articles")
    parser.add_argument("--pieces", type=int, default=70, help="the length of every summary")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS[:2], help="the first is the baseline")
    parser.add_argument("--peer-threads", type=int, nargs="+", help="by default, each number up to that of the cores")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path("runs/benchmark-pretrained"), help="one for each model")
    given = parser.parse_args()
    given.model = given.model or ("google/flan-t5-small" if given.fine_tuning else "facebook/bart-large-cnn")
    given.work.mkdir(parents=True, exist_ok=True)
    os.chdir(given.work)
    works = fine_tuning(given) if given.fine_tuning else searches(given)

    seen: dict[str, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    for repeat in range(given.repeats):
        print(f"round {repeat + 1}", file=sys.stderr, flush=True)
        for work, tools in works.items():
            for name, measure in tools.items():
                seen[work][name].append(measure())

    rows = [["Work", "Tool", "Median", "Range", "Against the first at its best", "Peak MB"]]
    for work, by_tool in seen.items():
        rates = {name: [each["rate"] for each in results] for name, results in by_tool.items()}
        first = next(iter(rates)).partition(",")[0]
        baseline = max(median(own) for name, own in rates.items() if name.partition(",")[0] == first)
        for name, own in rates.items():
            figures = f"{median(own):.1f}", f"{min(own):.1f} to {max(own):.1f}", f"{median(own) / baseline:.2f}x"
            rows.append([work, name, *figures, f"{median(each['memory'] for each in by_tool[name]):,.0f}"])
    table(*rows)


if __name__ == "__main__":
    main()
