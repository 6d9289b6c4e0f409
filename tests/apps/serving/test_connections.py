"""Clients that send nothing, or read nothing, cost the server a bounded time and a bounded number of files."""

import json
import queue
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest

from sumtk import Summarizer

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
# The lead baseline's reply has each text twice.
BODY = json.dumps({"texts": ["w" * 100_000] * 30, "options": {"max_chars": 100_000}}).encode()
LARGE = b"POST /summarize HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (len(BODY), BODY)


def connect(port):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65_536)
    connection.settimeout(30)
    connection.connect(("127.0.0.1", port))
    return connection


def read_to_the_end(connection, pause=0):
    received = bytearray()
    with suppress(ConnectionError):
        while chunk := connection.recv(65_536):
            received += chunk
            time.sleep(pause)
    return bytes(received)


@pytest.fixture
def impatient(serve, monkeypatch):
    for name in ("_FIRST_REQUEST_SECONDS", "_IDLE_SECONDS"):
        monkeypatch.setattr(f"sumtk.apps.serving.connections.{name}", 1)
    return serve


@pytest.mark.parametrize("sent", [b"", b"POST /summ", HEALTH + b"GET /hea"])
def test_a_connection_with_no_whole_request_is_closed(impatient, sent):
    with connect(impatient().base_url.port) as connection:
        connection.sendall(sent)
        assert read_to_the_end(connection).count(b"200 OK") == sent.count(HEALTH)


def test_headers_that_trickle_in_do_not_put_off_the_deadline(impatient):
    with connect(impatient().base_url.port) as connection, pytest.raises(ConnectionError):
        connection.sendall(HEALTH + b"GET /health HTTP/1.1\r\n")
        for _ in range(300):
            connection.sendall(b"A: b\r\n")
            time.sleep(0.1)


def test_the_model_may_take_longer_than_a_client_may(impatient, parrot):
    client = impatient()
    search = parrot.search
    parrot.search = lambda *arguments: time.sleep(1.5) or search(*arguments)
    assert client.post("/summarize", json={"texts": ["a"]}).json()["results"][0]["summary"] == "indeed a"


def test_a_reply_is_dropped_if_it_is_not_read_and_not_if_it_is_read_slowly(serve, monkeypatch):
    monkeypatch.setattr("sumtk.apps.serving.connections._IDLE_SECONDS", 1)
    from sumtk.apps.serving.connections import _Connection

    ended = queue.SimpleQueue()
    lost = _Connection.connection_lost
    monkeypatch.setattr(_Connection, "connection_lost", lambda self, error: (ended.put(self.client), lost(self, error)))
    port = serve(Summarizer.baseline("lead"), max_body_bytes=len(BODY)).base_url.port
    with connect(port) as idle, connect(port) as slow:
        for connection in (idle, slow):
            connection.sendall(LARGE)
            connection.recv(1, socket.MSG_PEEK)
        assert read_to_the_end(slow, pause=0.02).endswith(b"]}]}")
        while ended.get(timeout=60) != idle.getsockname():  # reading sooner would keep it alive
            pass
        assert not read_to_the_end(idle).endswith(b"]}]}")


@contextmanager
def process(files):
    serve = [sys.executable, "-m", "sumtk", "serve", "--baseline=lead", "--port=0", f"--max-body-bytes={len(BODY)}"]
    command = ["sh", "-c", f'ulimit -n {files}; exec "$@"', "-", *serve]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, int(re.search(r":(\d+)/", server.stderr.readline())[1])
        finally:
            server.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_sigterm_ends_the_server_whatever_its_clients_leave_undone():
    with process(256) as (server, port), connect(port) as unread, connect(port) as piped, connect(port):
        unread.sendall(LARGE)
        piped.sendall(LARGE + HEALTH)
        for connection in (unread, piped):
            connection.recv(1, socket.MSG_PEEK)
        server.send_signal(signal.SIGTERM)
        assert server.wait(30) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="sets ulimit")
@pytest.mark.parametrize("files", [24, 256])  # with the first they do run out
def test_silent_connections_neither_keep_others_out_nor_fill_the_log(files):
    with process(files) as (server, port), ExitStack() as silent:
        for _ in range(files + 20):
            silent.enter_context(connect(port))
        assert httpx.get(f"http://127.0.0.1:{port}/health", timeout=25, trust_env=False).status_code == 200
        server.terminate()
        assert len(server.communicate(timeout=30)[1].splitlines()) <= 3
