"""The functions inside somebody else's process: a script, its threads, or a notebook."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from runs import assert_identical

from sumtk.training.world import _tf32


def test_a_script_without_a_guard_runs_once_and_keeps_its_state(tmp_path):
    untuned = {name: value for name, value in os.environ.items() if not name.startswith(("THP_", "KMP_", "TORCHIND"))}
    command = [sys.executable, Path(__file__).with_name("guest.py")]
    result = subprocess.run(command, cwd=tmp_path, env=untuned, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (0, "started\n"), result.stderr[-3000:]
    assert_identical(tmp_path / "first", tmp_path / "main")
    assert_identical(tmp_path / "second", tmp_path / "main")


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize("users_choice", ["medium", "highest", "by the newer flag"])
def test_the_tf32_flags_of_a_gpu_run_are_put_back(users_choice, allowed):
    backends = torch.backends

    def flags():
        kinds = backends.cuda.matmul, backends.mkldnn.matmul, backends.cudnn.conv, backends.cudnn.rnn
        return [kind.fp32_precision for kind in kinds]

    with _tf32(False):  # which undoes this test's own choice
        if users_choice == "by the newer flag":
            backends.cuda.matmul.fp32_precision = "tf32"
        else:
            torch.set_float32_matmul_precision(users_choice)
        before = flags()
        with _tf32(allowed):
            assert backends.cuda.matmul.allow_tf32 == allowed
        assert flags() == before
        assert users_choice == "by the newer flag" or torch.get_float32_matmul_precision() == users_choice


def test_a_notebook_gets_one_bar_for_a_call_unless_the_log_is_turned_down(tmp_path, monkeypatch):
    pytest.importorskip("ipykernel")
    from jupyter_client.manager import start_new_kernel

    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    manager, client = start_new_kernel(startup_timeout=300, cwd=tmp_path)

    def outputs(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=300)
        assert reply["content"]["status"] == "ok", reply["content"]
        return [each for each in messages if "display_data" in each["msg_type"]]

    try:
        first, *later = outputs("import logging, sumtk; sumtk.preprocess([('a b', 'a')] * 30, tokenizer='none')")
        assert first["msg_type"] == "display_data" and {each["msg_type"] for each in later} == {"update_display_data"}
        assert first["content"]["data"]["text/plain"].startswith("Tokenizing train: 0 pairs")
        assert '<progress value="1.000">' in later[-1]["content"]["data"]["text/html"]
        assert not outputs("logging.getLogger('sumtk').setLevel(logging.WARNING); sumtk.binarize()")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
