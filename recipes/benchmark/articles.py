"""Training on articles of 400 words: sumtk, an older sumtk and OpenNMT-py in turn, on the same synthetic pairs."""

import argparse
import json
import os
import re
import sys
from functools import partial
from pathlib import Path
from statistics import harmonic_mean, median

import numpy as np
from tools import SUMTK, install_opennmt, run, run_opennmt, table
from workload import SPELLINGS, zipf_lines

CHECKOUT = Path(__file__).resolve().parents[2]
WORDS, BATCH, EMBED, HIDDEN, LAYERS, DROPOUT = 5000, 16, 64, 96, 2, 0.2
WARM_UP = 10  # updates, which are also the interval of the logs
STACKED = "--layers", LAYERS, "--hidden-dim", HIDDEN
SYSTEMS = {
    "cross_s2s": ("--arch", "cross_s2s", *STACKED, "--attention", "bilinear"),
    "cross_s2s+additive": ("--arch", "cross_s2s", *STACKED),
    "s2s": ("--arch", "s2s", *STACKED, "--attention", "bilinear"),
    "pointer_generator": ("--arch", "pointer_generator", "--hidden-dim", 64),
    "pointer_generator+coverage": ("--arch", "pointer_generator", "--hidden-dim", 64, "--criterion", "coverage"),
}


def write_pairs() -> None:
    """As in CNN/DailyMail, one source in seven is under 400 words, and summaries average 60."""
    random = np.random.default_rng(1)
    for split, count in (("train", 3200), ("valid", 1)):
        sources = random.integers(200, 1600, count).clip(max=400)
        Path(f"{split}.src").write_text(zipf_lines(sources, random))
        Path(f"{split}.tgt").write_text(zipf_lines(random.integers(30, 91, count), random))
    Path("vocabulary").write_text("".join(f"{word}\t{WORDS - rank}\n" for rank, word in enumerate(SPELLINGS[:WORDS])))


def train_sumtk(checkout: Path, corpus: str, system: str, updates: int) -> tuple[float, float]:
    """Target tokens a second, and the peak memory."""
    sumtk = partial(run, *SUMTK, PYTHONPATH=str(checkout))
    if not Path(corpus).exists():
        text = f"{corpus}-text"
        sumtk("preprocess", "--train", "train", "--valid", "valid", "--tokenizer", "none", "--destdir", text)
        sumtk("binarize", text, "--destdir", corpus)
    finished = sumtk(
        "train", corpus, *SYSTEMS[system], "--preset", "small", "--embed-dim", EMBED, "--vocab-size", WORDS,
        "--dropout", DROPOUT, "--batch-size", BATCH, "--max-update", updates, "--log-interval", WARM_UP,
        "--valid-summaries", 0, "--search-defaults", "paper", "--device", "cpu", "--save-dir", f"{corpus}-run",
        "--overwrite",
    )  # fmt: skip
    entries = map(json.loads, Path(f"{corpus}-run/log.jsonl").read_text().splitlines())
    rates = [entry["tokens_per_second"] for entry in entries if entry["event"] == "train"]
    return harmonic_mean(rates[1:]), finished.memory


def train_opennmt(environment: Path, updates: int) -> tuple[float, float]:
    """The network of `s2s` above, with copying."""
    install_opennmt(environment)
    settings = {
        "data": {"corpus_1": {"path_src": "train.src", "path_tgt": "train.tgt"}},
        **{"src_vocab": "vocabulary", "src_vocab_size": WORDS, "tgt_vocab_size": WORDS, "save_model": "onmt"},
        **{"share_vocab": True, "share_embeddings": True, "copy_attn": True, "reuse_copy_attn": True},
        **{"encoder_type": "brnn", "decoder_type": "rnn", "global_attention": "general", "input_feed": 1},
        **{"layers": LAYERS, "hidden_size": HIDDEN, "word_vec_size": EMBED, "dropout": [DROPOUT]},
        **{"optim": "adam", "learning_rate": 0.001, "max_grad_norm": 5, "batch_size": BATCH, "seed": 1},
        **{"num_workers": 0, "bucket_size": 100 * BATCH, "train_steps": updates, "report_every": WARM_UP},
    }
    Path("onmt.yaml").write_text(json.dumps(settings))
    finished = run_opennmt(environment, "onmt_train", "-config", "onmt.yaml")
    rates = list(map(float, re.findall(r"/\s*(\d+) tok/s", finished.output)))
    return harmonic_mean(rates[1:]), finished.memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--older", type=Path, help="a checkout of the sumtk to compare with")
    parser.add_argument("--systems", nargs="*", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--updates", type=int, default=50, help=f"of which the first {WARM_UP} are not timed")
    parser.add_argument("--work", type=Path, default=Path("runs/benchmark-articles"))
    parser.add_argument("--peer", type=Path, default=Path.home() / ".cache/sumtk/opennmt", help="its environment")
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    jobs = {} if given.no_peer else {("s2s", "OpenNMT-py"): partial(train_opennmt, given.peer.resolve())}
    for system in given.systems:
        if given.older:
            jobs[system, "The older sumtk"] = partial(train_sumtk, given.older.resolve(), "older", system)
        jobs[system, "sumtk"] = partial(train_sumtk, CHECKOUT, "corpus", system)
    given.work.mkdir(parents=True, exist_ok=True)
    os.chdir(given.work)
    write_pairs()

    seen: dict[tuple[str, str], list[tuple[float, float]]] = {name: [] for name in jobs}
    for repeat in range(given.repeats):
        for name, job in jobs.items():
            print(f"round {repeat + 1}: {', '.join(name)}", file=sys.stderr, flush=True)
            seen[name].append(job(given.updates))
    rows = [["Model", "Tool", "Target tokens/s", "Range", "Peak MB"]]
    for name, results in seen.items():
        rates, memories = zip(*results, strict=True)
        spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
        rows.append([*name, f"{median(rates):,.0f}", spread, f"{median(memories):,.0f}"])
    table(*rows)


if __name__ == "__main__":
    main()
