"""Against a server that others wrote: `transformers serve`, with a real chat model."""

import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from sumtk import Summarizer

TEXTS = ["The Corby ferry came back into service on Monday, after two years of repairs.", "Rain closed 12 roads."]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def url(chat_model, tmp_path):
    pytest.importorskip("openai", reason="transformers serve needs it")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", chat_model, "--device", "cpu"]
    command += ["--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    with (tmp_path / "log").open("w") as log, psutil.Popen(command, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 180
            while not is_listening(port):
                assert server.poll() is None and time.monotonic() < deadline, (tmp_path / "log").read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in (*server.children(recursive=True), server):  # a child runs the model
                    process.kill()


def test_a_real_server_writes_what_the_model_writes_in_process(url, chat_model):
    served = Summarizer.from_endpoint(url, str(chat_model)).records(TEXTS, max_len=10)
    assert served == Summarizer.from_pretrained(chat_model, device="cpu").records(TEXTS, max_len=10)
    assert "ferry" in served[0]["summary"] and served[0]["summary_truncated"]
