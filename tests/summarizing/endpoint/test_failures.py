"""Servers that are busy, slow, broken or gone."""

import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest
from stand_in import DROP, GREETING, STALL, Response, StandIn, completion, error

from sumtk import Summarizer
from sumtk.core.errors import SumtkError
from sumtk.summarizing.endpoint import backend

TEXTS = [f"Item {number}." for number in range(12)]
TROUBLES = {
    "429": error(429),
    "503": error(503),
    "stall": STALL,
    "drop": DROP,
    "error under 200": error(200),
    "abort": completion("Half a", 50, "abort"),
}
each_trouble = pytest.mark.parametrize("trouble", TROUBLES.values(), ids=TROUBLES.keys())


def opened(server, trouble=None, **how):
    return Summarizer.from_endpoint(server.url, "stand-in", timeout=0.4 if trouble is STALL else 30, **how)


@each_trouble
def test_a_passing_trouble_is_tried_again(trouble):
    with StandIn(lambda asked: trouble if asked.attempt == 1 and "1" in asked.text else asked.text) as server:
        assert opened(server, trouble).summarize(TEXTS) == TEXTS


@each_trouble
def test_a_text_that_always_fails_costs_the_others_nothing(trouble):
    with StandIn(lambda asked: trouble if asked.text == TEXTS[0] else asked.text) as server:
        records = opened(server, trouble, concurrency=1).records(TEXTS)
    assert [each["summary"] for each in records] == ["", *TEXTS[1:]]
    assert server.url.removesuffix("/v1") in records[0]["error"]
    assert 3 <= server.texts.count(TEXTS[0]) <= 6


def test_retry_after_is_heeded():
    times = []

    def answer(asked):
        times.append(time.monotonic())
        return error(429, retry_after="0.3") if asked.attempt == 1 else asked.text

    with StandIn(answer) as server:
        assert opened(server).summarize("A text.") == "A text."
    assert times[1] - times[0] >= 0.3


def test_requests_that_overflow_a_server_together_get_through_alone():
    def answer(asked):
        crowded = server.at_once > 1
        time.sleep(0.01)
        return error(500, "Context size has been exceeded.") if crowded or server.at_once > 1 else asked.text

    with StandIn(answer) as server:
        assert opened(server).summarize(TEXTS) == TEXTS


def test_waiting_in_a_servers_queue_is_no_stall():
    slot = threading.Lock()

    def answer(asked):
        with slot:
            time.sleep(0.15)
        return asked.text

    with StandIn(answer) as server:
        summarizer = Summarizer.from_endpoint(server.url, "stand-in", timeout=1, concurrency=12)
        assert summarizer.summarize(TEXTS) == TEXTS
    assert len(server.asked) == len(TEXTS)


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (error(401), "SUMTK_API_KEY"),
        (error(404, "model 'x' not found"), "model 'x' not found"),
        (error(400, "No such model"), "No such model"),
        (Response(b"<html>Welcome</html>"), "OpenAI-compatible"),
        (error(500), "500"),
        (STALL, "--timeout"),
    ],
)
def test_a_server_that_answers_nothing_ends_the_run_early(response, said):
    with StandIn(lambda asked: response) as server, pytest.raises(SumtkError, match=said):
        opened(server, response).records([f"Item {number}." for number in range(500)])
    assert len(set(server.texts)) <= 8


def test_a_server_that_is_not_there_is_told_at_once(sumtk):
    with StandIn() as server:
        pass
    Path("in.txt").write_text("A text.\n")
    assert "cannot be reached" in sumtk("generate", *server.flags, "--input", "in.txt", fails=True).err


def test_a_server_that_goes_down_leaves_what_it_wrote_and_may_come_back(monkeypatch):
    texts = [f"Item {number:03}." for number in range(300)]
    with StandIn(lambda asked: asked.text if len(server.asked) <= 40 else DROP) as server:
        summarizer = opened(server, concurrency=1)
        records = summarizer.records(texts)
        assert [each["summary"] for each in records] == texts[:40] + [""] * 260
        assert all("dropped the connection" in each["error"] for each in records[40:])
        assert len(set(server.texts)) == 41
        server.answer = lambda asked: "Back."
        monkeypatch.setattr(backend, "_SECONDS_TO_REST", 0)
        assert summarizer.summarize("A text.") == "Back."


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
def test_ctrl_c_stops_a_run_that_is_waiting_and_resume_goes_on(sumtk):
    lines = [f"Item {number:02}." for number in range(50)]
    Path("in.txt").write_text("\n".join(lines) + "\n")
    waiting = threading.Event()

    def answer(asked):
        if asked.message != GREETING and asked.text < lines[32]:
            return asked.text
        waiting.set()
        return STALL

    with StandIn(answer) as server:
        arguments = ["generate", *server.flags, "--input", "in.txt", "--output", "out.txt", "--resume"]
        heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a job in the background ignores it
        command = [sys.executable, "-m", "sumtk", *arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heeding) as process:
            try:
                assert waiting.wait(60)
                process.send_signal(signal.SIGINT)
                assert process.wait(20) == 130 and b"Traceback" not in process.stderr.read()
            finally:
                process.kill()
        server.answer = lambda asked: asked.text
        sumtk(*arguments)
    assert Path("out.txt").read_text().splitlines() == lines
    assert server.texts.count(lines[0]) == 1
