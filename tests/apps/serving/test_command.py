import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from sumtk import SumtkError


def test_sigterm_finishes_what_is_in_flight(trained, monkeypatch):
    monkeypatch.setenv("SUMTK_TOKEN", "sesame")
    command = [sys.executable, "-m", "sumtk", "serve", trained, "--port=0", "--batch-size=1", "--min-len=20"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr.readline().startswith("Running on ")
            address = re.fullmatch(r"Ready at (http://127.0.0.1:\d+)/\n", server.stderr.readline())[1]
            with httpx.Client(base_url=address, timeout=300, trust_env=False) as client, ThreadPoolExecutor() as pool:
                assert client.post("/summarize", json={"texts": ["a"]}).status_code == 401
                client.headers["Authorization"] = "Bearer sesame"
                in_flight = pool.submit(client.post, "/summarize", json={"texts": ["zebra ab cd ef ."] * 30})
                while not client.get("/health").json()["waiting"]:
                    assert not in_flight.done()
                server.send_signal(signal.SIGTERM)
                assert [len(each["summary"].split()) for each in in_flight.result().json()["results"]] == [20] * 30
            out, log = server.communicate(timeout=120)
        finally:
            server.kill()
    assert server.returncode == 0 and not out and "zebra" not in log and "sesame" not in log
    assert log.index("Finishing the requests in flight") < log.index("200 texts=30") < log.index("Stopped.")


def test_with_no_model_it_serves_checkpoints_or_else_what_summarize_uses(sumtk, monkeypatch):
    def refuse(choice):
        raise SumtkError(type(choice).__name__)

    monkeypatch.setattr("sumtk.apps.cli.serve.open_summarizer", refuse)
    assert "DefaultChoice" in sumtk("serve", "--port", 0, fails=True).err
    Path("checkpoints").mkdir()
    assert "ModelChoice" in sumtk("serve", "--port", 0, fails=True).err


def test_serving_needs_no_torch():
    script = "import sys, sumtk.apps.cli.serve, sumtk.apps.serving.server; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_mistakes_are_named_before_the_model_is_loaded(sumtk, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Give another --port" in sumtk("serve", "--port", taken.getsockname()[1], fails=True).err
    assert "--port must be at most 65535" in sumtk("serve", "--port", 70000, fails=True).err
    assert "ASCII" in sumtk("serve", "--token", "two words", fails=True).err
    monkeypatch.setenv("SUMTK_TOKEN", "")
    assert "The token is empty" in sumtk("serve", fails=True).err


@pytest.mark.parametrize("host", ["0.0.0.0", "0", "::"])
def test_other_machines_are_let_in_only_with_a_token_or_on_purpose(sumtk, host):
    assert "add --public" in sumtk("serve", "missing", "--host", host, "--port", 0, fails=True).err


@pytest.mark.parametrize("flags", ["--host 0.0.0.0 --public", "--host 0.0.0.0 --token a", "--host localhost"])
def test_an_address_that_is_allowed_gets_as_far_as_the_model(sumtk, flags):
    assert "missing" in sumtk("serve", "missing", "--port", 0, *flags.split(), fails=True).err


def test_public_and_a_token_contradict_each_other(sumtk):
    assert "Leave out either" in sumtk("serve", "--public", "--token", "a", fails=True).err
