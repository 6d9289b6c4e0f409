"""A pretrained T5 on a CPU: sumtk, transformers and CTranslate2 in turn, on the same work. Needs Linux.

It needs the extras pretrained and onnx, and `pip install ctranslate2`, without which that peer is left out.
"""

import argparse
import importlib.util
import json
import os
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

from tools import SUMTK, last_json, run, table

HERE = Path(__file__).resolve().parent
WORKER = HERE / "pretrained_worker.py"
PAIRS = 48  # three batches, which are trained on twice; the first time warms up
ENGINES = {  # the worker's arguments: the tool, its model's folder, the precision
    "transformers, float32": ("transformers", None, "float32"),
    "CTranslate2, float32": ("ctranslate2", "ct2", "float32"),
    "CTranslate2, int8": ("ctranslate2", "ct2", "int8"),
    "sumtk, float32": ("sumtk", None, "float32"),
    "sumtk, int8": ("sumtk", None, "int8"),
    "sumtk, ONNX, float32": ("sumtk", "onnx-float32", "float32"),
    "sumtk, ONNX, int8": ("sumtk", "onnx-int8", "int8"),
}


def prepare(model: str, pairs: Path | None, with_ctranslate2: bool) -> None:
    if pairs is None:
        run(sys.executable, HERE.parent / "synthetic_news.py", "news", 200)
        pairs = Path("news/train")
    for suffix in (".src", ".tgt"):
        lines = Path(f"{pairs}{suffix}").read_text(encoding="utf-8").splitlines(keepends=True)
        Path(f"train{suffix}").write_text("".join(lines[:PAIRS]), encoding="utf-8")
        Path(f"one{suffix}").write_text(lines[PAIRS], encoding="utf-8")
    for folder in ("text", "data-bin"):
        shutil.rmtree(folder, ignore_errors=True)
    run(*SUMTK, "preprocess", "--train", "train", "--valid", "one", "--tokenizer", "verbatim")
    run(*SUMTK, "binarize")
    for precision in ("float32", "int8"):
        if not Path(output := f"onnx-{precision}").exists():
            run(*SUMTK, "export", "--pretrained", model, "--to", "onnx", "--precision", precision, "--output", output)
    if with_ctranslate2 and not Path("ct2").exists():
        run(sys.executable, "-m", "ctranslate2.converters.transformers", "--model", model, "--output_dir", "ct2")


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google/flan-t5-small")
    parser.add_argument("--pairs", type=Path, help="the prefix of a .src and a .tgt file; by default synthetic news")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path("runs/benchmark-pretrained"), help="one for each model")
    given = parser.parse_args()
    pairs = given.pairs and given.pairs.resolve()
    given.work.mkdir(parents=True, exist_ok=True)
    os.chdir(given.work)
    with_ctranslate2 = importlib.util.find_spec("ctranslate2") is not None
    prepare(given.model, pairs, with_ctranslate2)

    seen: dict[str, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    for repeat in range(given.repeats):
        print(f"round {repeat + 1}", file=sys.stderr, flush=True)
        for name, (tool, folder, precision) in ENGINES.items():
            if tool != "ctranslate2" or with_ctranslate2:
                finished = run(sys.executable, WORKER, tool, given.model, folder or "", precision)
                for result in last_json(finished):
                    work = f"Beam 4, batch {result['batch']}, sentences/s"
                    seen[work][name].append(result | {"memory": finished.memory})
        seen["Fine-tuning, target tokens/s"]["transformers, float32"].append(train_transformers(given.model))
        seen["Fine-tuning, target tokens/s"]["sumtk, float32"].append(train_sumtk(given.model))

    rows = [["Work", "Tool", "Median", "Range", "Against transformers", "Peak MB"]]
    for work, by_tool in seen.items():
        baseline = median(each["rate"] for each in by_tool["transformers, float32"])
        for name, results in by_tool.items():
            rates = [each["rate"] for each in results]
            figures = (
                f"{median(rates):.1f}",
                f"{min(rates):.1f} to {max(rates):.1f}",
                f"{median(rates) / baseline:.2f}x",
            )
            rows.append([work, name, *figures, f"{median(each['memory'] for each in results):,.0f}"])
    table(*rows)


if __name__ == "__main__":
    main()
