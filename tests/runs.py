"""Looking at training runs, and starting them as real processes."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

SMALL = ["--embed-dim", 8, "--hidden-dim", 8, "--layers", 1, "--batch-size", 8, "--patience", 0, "--device", "cpu"]


def fault(kind, *updates):
    """The flags of a criterion that causes that kind of fault in those updates."""
    plug_in = ["--user-dir", Path(__file__).parent / "training/faulty", "--criterion", "fault", "--fault", kind]
    return plug_in + [part for update in updates for part in ("--fault-updates", update)]


def weights(run, model="last"):
    return load_file(Path(run) / model / "model.safetensors")


def assert_identical(first, second, model="last"):
    torch.testing.assert_close(weights(first, model), weights(second, model), atol=0, rtol=0)


def assert_writes_what_it_wrote(sumtk, folder, name, *model):
    """For a model in one of the folders of tests/stored."""
    search = "--beam", 2, "--max-len", 6, "--format", "jsonl"
    found = sumtk("generate", *model, "--input", folder / "input.src", *search).out
    expected = (folder / f"expected/{name}.jsonl").read_text()
    for now, then in zip(*(map(json.loads, text.splitlines()) for text in (found, expected)), strict=True):
        assert (now["summary"], now["score"]) == (then["summary"], pytest.approx(then["score"], abs=1e-4))


def events(run, kind):
    path = Path(run) / "log.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [entry for entry in map(json.loads, lines) if entry["event"] == kind]


def launch(*arguments, processes=1, **settings):
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        processes,
    ]
    command = [sys.executable, *(torchrun if processes > 1 else []), "-m", "sumtk", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(list(map(str, command)), text=True, **(pipes | settings))


def finish(process, fails=False):
    """Wait for the process, and give its stderr."""
    try:
        errors = process.communicate(timeout=300)[1]
    finally:
        process.kill()
    assert (process.returncode != 0) == fails, errors
    return errors


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)
