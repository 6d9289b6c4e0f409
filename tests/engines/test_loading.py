"""What a loaded model takes from its process and its machine, and what it goes on needing."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import places
import pytest
import torch
from published import tiny_published

from sumtk import Summarizer
from sumtk.apps.cli.main import main
from sumtk.engines.onnx import network

TEXT = "the firm said that its price rose in the first half of the year, and that it would go on rising"
OVERWRITING = f"""
import sys
from pathlib import Path
from sumtk import Summarizer

folder, precision = Path(sys.argv[1]), sys.argv[2]
before = Summarizer.load(folder, precision=precision).records([{TEXT!r}])
live = Summarizer.load(folder, precision=precision)
for fill in (b"1", b""):
    for path in filter(Path.is_file, folder.rglob("*")):
        path.write_bytes(fill * path.stat().st_size)
    assert live.records([{TEXT!r}]) == before
"""
WATCHING_THE_IMPORT = f"""
import os, sys

class Watch:
    def find_spec(self, name, *rest):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)  # before the library can start

sys.meta_path.insert(0, Watch())
from sumtk import Summarizer
Summarizer.load(sys.argv[1], precision=sys.argv[2]).summarize({TEXT!r})
"""


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """BART's table of embeddings is large enough to lie in the file of weights."""
    pytest.importorskip("onnxruntime")
    folder = tmp_path_factory.mktemp("loading") / "export"
    with pytest.raises(SystemExit, match="0"):
        main(["export", "--pretrained", tiny_published("bart"), "--to", "onnx", "--output", str(folder)])
    return folder


def python(script, *arguments, **how):
    return subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)], text=True, **how)


@pytest.mark.parametrize("kind", ["model", "export"])
def test_what_is_loaded_outlives_its_files(kind, request, tmp_path):
    folder = request.getfixturevalue("export" if kind == "export" else "trained")
    python(OVERWRITING, shutil.copytree(folder, tmp_path / "live"), "float32")


def test_an_export_leaves_no_copy_and_needs_no_temporary_folder(export, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    usual = Summarizer.load(export)
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    live = shutil.copytree(export, tmp_path / "live")
    in_memory = Summarizer.load(live)
    weights = live / "weights.data"
    with weights.open("r+b") as file:
        file.write(bytes(weights.stat().st_size))
    assert in_memory.records([TEXT]) == usual.records([TEXT])


def test_telemetry_is_off_before_onnx_runtime_is_imported(export, trained):
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert python(WATCHING_THE_IMPORT, export, "float32", env=environment) == "1\n"
    assert python(WATCHING_THE_IMPORT, trained, "int8", env=environment) == "1\n"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no taskset here")
def test_an_export_takes_only_its_own_cores(export, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        network = Summarizer.load(export).backend.engine._network
    finally:
        os.sched_setaffinity(0, allowed)
    assert network._decoder.get_session_options().intra_op_num_threads == 1


def test_loading_and_summarizing_leave_torchs_generator(export):
    before = torch.get_rng_state()
    stored = [path.parent for path in sorted(places.STORED.glob("format-2/models/*/model.json"))]
    for folder in [export, *(each for each in stored if each.name != "lm")]:
        Summarizer.load(folder).summarize(TEXT, max_len=3)
        assert torch.equal(torch.get_rng_state(), before), folder.name
    for kind in ("t5", "bart"):
        Summarizer.from_pretrained(Path(tiny_published(kind))).summarize(TEXT, max_len=3)
        assert torch.equal(torch.get_rng_state(), before), kind


@pytest.mark.parametrize(("quota", "threads"), [("max 100000", 0), ("-1", 0), ("300000 100000", 3), ("300000", 3)])
def test_a_containers_quota_sets_the_threads(tmp_path, monkeypatch, quota, threads):
    (tmp_path / "quota").write_text(quota + "\n")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setattr(network, "_QUOTAS", [tmp_path / "quota"])
    monkeypatch.setattr("joblib.cpu_count", lambda only_physical_cores: 3)
    assert network.usable_threads() == threads
