"""A short training and search for every architecture, with and without CUDA graphs, and a resumed run.

The text is synthetic, and the pretrained architectures start from the tests' tiny random models, so nothing is
downloaded. It shows that things work and agree; it times nothing. With `--device cpu`, the tests' stand-in takes the
place of CUDA's capture. Needs the dev extra.
"""

import argparse
import contextlib
import io
import json
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest

from sumtk.apps.cli.main import main as command_line
from sumtk.core.options import fields
from sumtk.core.registry import ARCHITECTURES

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests"))
from recording import count_graphs  # noqa: E402
from toys import tiny_flags  # noqa: E402

CRITERIA = ("self_critical", "adversarial")
GRAPHS = "--cuda-graphs"


def sumtk(*arguments: object) -> None:
    """In this process, which saves starting CUDA each time. The log is shown only after a failure."""
    log = io.StringIO()
    try:
        with contextlib.redirect_stderr(log):
            command_line(list(map(str, arguments)))
    except SystemExit as stop:
        if stop.code:
            raise RuntimeError(f"sumtk {' '.join(map(str, arguments))} failed:\n{log.getvalue()[-2000:]}") from None


class Trial:
    def __init__(self, device: str, updates: int, sources: int) -> None:
        self.device = device
        self.updates = updates
        self.replays = count_graphs(pytest.MonkeyPatch(), device)
        subprocess.run([sys.executable, ROOT / "recipes/synthetic_news.py", "news", "1000"], check=True)
        for suffix in ("src", "tgt"):
            lines = Path(f"news/valid.{suffix}").read_text().splitlines(keepends=True)
            Path(f"few.{suffix}").write_text("".join(lines[:sources]))
        sumtk("preprocess", "--train", "news/train", "--valid", "few", "--min-count", 1, "--workers", 1)
        sumtk("binarize")

    def replayed(self, *arguments: object) -> int:
        """Run a command, and say how many times it replayed a graph."""
        before = sum(self.replays)
        sumtk(*arguments, "--device", self.device)
        return sum(self.replays) - before

    def train(self, name: str, folder: str, updates: int, *more: object) -> int:
        if name in CRITERIA:
            model = ["--arch", "s2s", "--criterion", name, "--valid-summaries", 2]
        else:
            model = tiny_flags(name) if "pretrained" in fields(ARCHITECTURES[name].Options) else ["--arch", name]
        run = "--preset", "small", "--batch-size", 8, "--valid-summaries", 0, "--max-update", updates
        return self.replayed("train", *run, *model, "--save-dir", folder, "--overwrite", *more)

    def row(self, name: str) -> tuple[list[object], bool]:
        """Perplexities are not expected to be equal: with more padding, dropout draws other noise."""
        updates = min(self.updates, 3) if name in CRITERIA else self.updates  # they sample, which is slow
        self.train(name, "plain", updates)
        in_training = self.train(name, "graphs", updates, GRAPHS)
        perplexities = [f"{last_perplexity(folder):.1f}" for folder in ("plain", "graphs")]
        if name not in CRITERIA and not ARCHITECTURES[name].reads_source:
            return [*perplexities, in_training, "", ""], True

        search = "generate", "plain", "--input", "few.src", "--batch-size", 2, "--beam", 4, "--max-len", 10
        self.replayed(*search, "--output", "plain.txt")
        in_search = self.replayed(*search, "--output", "graphs.txt", GRAPHS)
        plain, graphs = (Path(each).read_text().splitlines() for each in ("plain.txt", "graphs.txt"))
        same = sum(first == second for first, second in zip(plain, graphs, strict=True))
        # Rounding differs with the padding, and may decide a near tie.
        return [*perplexities, in_training, f"{same} of {len(plain)}", in_search], same >= 0.8 * len(plain)

    def resumed(self, *more: object) -> tuple[list[object], bool]:
        same_schedule = "--lr-scheduler", "fixed", *more
        self.train("cross_s2s", "whole", self.updates, *same_schedule)
        self.train("cross_s2s", "halves", self.updates // 2, *same_schedule)
        self.replayed("train", "--resume", "--save-dir", "halves", "--max-update", self.updates)
        whole, halves = (Path(folder, "last/model.safetensors").read_bytes() for folder in ("whole", "halves"))
        return ["yes" if whole == halves else "no"], whole == halves


def last_perplexity(folder: str) -> float:
    entries = map(json.loads, Path(folder, "log.jsonl").read_text().splitlines())
    return [entry["perplexity"] for entry in entries if entry["event"] == "valid"][-1]


def table(heads: list[str], rows: dict[str, Callable[[], tuple[list[object], bool]]]) -> bool:
    """Print each row as soon as it is known, and say whether all passed. One that fails does not stop the rest."""
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    all_passed = True
    for name, make in rows.items():
        try:
            cells, passed = make()
        except Exception:
            traceback.print_exc()
            cells, passed = [], False
        print(f"| {name}{'' if passed else ' FAILED'} | {' | '.join(map(str, cells))} |", flush=True)
        all_passed &= passed
    print()
    return all_passed


def main() -> None:
    names = [*ARCHITECTURES.all(), *CRITERIA]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--updates", type=int, default=30)
    parser.add_argument("--sources", type=int, default=16, help="to validate on and to summarize")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        trial = Trial(given.device, given.updates, given.sources)
        runs = {"Plain": trial.resumed, "With graphs": partial(trial.resumed, GRAPHS)}
        resumes = table(["`cross_s2s`, resumed half way", "Byte-identical weights"], runs)
        heads = ["Model", "Perplexity", "With graphs", "Replays in training", "Same summaries", "Replays in search"]
        works = table(heads, {name: partial(trial.row, name) for name in given.only})
    sys.exit(0 if resumes and works else 1)


if __name__ == "__main__":
    main()
