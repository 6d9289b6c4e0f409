"""sumtk and OpenNMT-py, each behind the same three measurements. Every one runs in a fresh process."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from workload import BATCH, BEAM, LAYERS, OUTPUT, SOURCE_LENGTHS, WIDTH, WORDS

DECODE = Path(__file__).resolve().with_name("decode.py")
SUMTK = [sys.executable, "-m", "sumtk"]


class Finished(NamedTuple):
    output: str
    seconds: float
    memory: float  # the peak resident set of its largest process, in MB


def run(*command: object, **environment: str) -> Finished:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        output.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{output.read()[-2000:]}")
        return Finished(output.read(), seconds, usage.ru_maxrss / 1024)


@contextmanager
def serving(folder: Path, *arguments: object) -> Iterator[tuple[int, int]]:
    """`sumtk serve` on the CPU, run in `folder`, with its log there. Gives its port and its process id."""
    log = folder / "server.log"
    with log.open("w") as file:
        command = [*SUMTK, "serve", *map(str, arguments), "--port=0", "--device=cpu"]
        process = subprocess.Popen(command, stderr=file, cwd=folder)
    try:
        while not (ready := re.search(r"Ready at http://127.0.0.1:(\d+)/", log.read_text())):
            if process.poll() is not None:
                sys.exit(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield int(ready[1]), process.pid
    finally:
        process.terminate()
        process.wait()


def table(*rows: list[str]) -> None:
    """Print Markdown. The first row is the header."""
    print(*(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])), "", sep="\n")


def last_json(finished: Finished) -> list[dict[str, float]]:
    return json.loads(re.findall(r"^\[\{.*", finished.output, re.MULTILINE)[-1])


class Sumtk:
    def __init__(self, arch: str, device: str, epochs: int, precision: str = "float32", onnx: bool = False) -> None:
        self.arch = arch
        self.name = ", ".join([arch, *(["ONNX"] if onnx else []), *([] if precision == "float32" else [precision])])
        self.trains = self.name == arch
        self.device = device
        self.precision = precision
        self.updates = epochs * len(SOURCE_LENGTHS)
        if not Path(arch).exists():
            self._prepare("words", "--tokenizer", "none", "--min-count", 1)
            untrained = "--dropout", 0.2, "--max-update", 0, "--search-defaults", "paper"
            run(*SUMTK, "train", "words-bin", "--arch", arch, *untrained, "--save-dir", arch)
        self._prepare("train", "--like", arch)
        self.model = f"{arch}-onnx-{precision}" if onnx else arch
        if not Path(self.model).exists():
            run(*SUMTK, "export", arch, "--to", "onnx", "--precision", precision, "--output", self.model)

    def _prepare(self, name: str, *flags: object) -> None:
        if not Path(f"{name}-bin").exists():
            run(*SUMTK, "preprocess", "--train", name, "--valid", "one", "--destdir", f"{name}-text", *flags)
            run(*SUMTK, "binarize", f"{name}-text", "--destdir", f"{name}-bin")

    def train(self, shortlist: int = 0, graphs: bool = False) -> dict[str, float]:
        """The first epoch warms up, and on a GPU the second too, in which graphs are captured."""
        finished = run(
            *SUMTK, "train", "train-bin", "--init-from", self.arch, "--save-dir", "timed", "--overwrite",
            "--max-update", self.updates, "--validate-interval", 10**6, "--valid-summaries", 0,
            "--train-shortlist", shortlist, "--device", self.device, *(["--cuda-graphs"] if graphs else []),
        )  # fmt: skip
        entries = map(json.loads, Path("timed/log.jsonl").read_text().splitlines())
        rates = [entry["tokens_per_second"] for entry in entries if entry["event"] == "train"]
        rates = rates[2:] if self.device == "cuda" else rates[1:]
        return {"rate": len(rates) / sum(1 / rate for rate in rates), "memory": finished.memory}

    def decode(self, cases: list[dict[str, int]]) -> list[dict[str, float]]:
        return last_json(
            run(sys.executable, DECODE, "sumtk", self.model, self.device, self.precision, json.dumps(cases))
        )

    def launch(self) -> Finished:
        search = "--beam", BEAM, "--min-len", OUTPUT, "--max-len", OUTPUT
        running = "--device", self.device, "--precision", self.precision
        return run(*SUMTK, "generate", self.model, "--input", "one.src", *search, *running)


def install_opennmt(environment: Path) -> None:
    if (environment / "bin/onmt_train").exists():
        return
    import torch

    pip = environment / "bin/python", "-m", "pip", "install"
    needs = "configargparse ctranslate2<5 tensorboard pyonmttok<2 pyyaml sacrebleu rapidfuzz pyahocorasick"
    run(sys.executable, "-m", "venv", environment)
    run(*pip, f"torch=={torch.__version__.partition('+')[0]}", "numpy", "regex", "tqdm")
    run(*pip, *needs.split(), "fasttext-wheel", "six", "spacy")
    run(*pip, "--no-deps", "OpenNMT-py==3.5.1")  # it pins a much older torch


def run_opennmt(environment: Path, program: str, *arguments: object) -> Finished:
    return run(environment / "bin" / program, *arguments, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1")  # its own checkpoints


class OpenNMT:
    name = "OpenNMT-py"
    arch = "s2s"
    precision = "float32"

    def __init__(self, environment: Path, device: str, epochs: int) -> None:
        self.environment = environment
        self.device = device
        self.updates = epochs * len(SOURCE_LENGTHS)
        install_opennmt(environment)
        settings = {
            "data": {"corpus_1": {"path_src": "train.src", "path_tgt": "train.tgt"}},
            **{"src_vocab": "vocabulary", "src_vocab_size": WORDS, "tgt_vocab_size": WORDS, "save_model": "onmt"},
            **{"share_vocab": True, "share_embeddings": True, "share_decoder_embeddings": True},
            **{"encoder_type": "brnn", "decoder_type": "rnn", "global_attention": "mlp", "input_feed": 1},
            **{"layers": LAYERS, "hidden_size": WIDTH, "word_vec_size": WIDTH, "dropout": [0.2]},
            **{"optim": "adam", "learning_rate": 0.001, "max_grad_norm": 5, "batch_size": BATCH, "seed": 1},
            **{"num_workers": 0, "bucket_size": BATCH * len(SOURCE_LENGTHS)},
            **{"train_steps": self.updates, "report_every": len(SOURCE_LENGTHS)},
            **({"gpu_ranks": [0], "model_dtype": "fp16"} if device == "cuda" else {}),
        }
        Path("onmt.yaml").write_text(json.dumps(settings))
        self.model = f"onmt_step_{self.updates}.pt"

    def _run(self, program: str, *arguments: object) -> Finished:
        return run_opennmt(self.environment, program, *arguments)

    def train(self) -> dict[str, float]:
        finished = self._run("onmt_train", "-config", "onmt.yaml")
        rates = list(map(float, re.findall(r"/\s*(\d+) tok/s", finished.output)))[1:]
        return {"rate": len(rates) / sum(1 / rate for rate in rates), "memory": finished.memory}

    def decode(self, cases: list[dict[str, int]]) -> list[dict[str, float]]:
        return last_json(self._run("python", DECODE, "onmt", self.model, self.device, "float32", json.dumps(cases)))

    def launch(self) -> Finished:
        search = "-beam_size", BEAM, "-min_length", OUTPUT, "-max_length", OUTPUT, "-max_length_ratio", 0
        gpu = ["-gpu", 0] * (self.device == "cuda")
        return self._run("onmt_translate", "-model", self.model, "-src", "one.src", "-output", "out", *search, *gpu)
