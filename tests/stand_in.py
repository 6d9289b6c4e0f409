"""A stand-in for an OpenAI-compatible chat server, on a free port of this machine. It runs no model.

    with StandIn(lambda asked: "A summary.") as server:
        Summarizer.from_endpoint(server.url, "stand-in").summarize("A text.")
    server.texts  # ["A text."]

`answer` is given an `Asked`, and returns the reply's text, a `Response`, `STALL` or `DROP`. A token is a word.
"""

import json
import re
import socket
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL = object()  # no answer comes
DROP = object()  # the connection closes in the middle of the answer
GREETING = "Reply with the word OK."  # what sumtk sends to see whether a server works


@dataclass
class Asked:
    path: str
    headers: dict
    body: dict
    attempt: int  # 1, or more if the same message came before

    @property
    def message(self):
        return self.body["messages"][-1]["content"]

    @property
    def text(self):
        """The document in sumtk's own prompt, or else the whole message."""
        found = re.search(r"^<(document\d*)>\n(.*)\n</\1>$", self.message, re.S | re.M)
        return found[2] if found else self.message

    @property
    def instruction(self):
        return re.split(r"\n</document\d*>\n\n", self.message)[-1]

    @property
    def tokens(self):
        return len(self.message.split())


@dataclass
class Response:
    content: object  # JSON, or bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text, prompt_tokens=None, finish_reason="stop", **more):
    """Without `prompt_tokens` it has no usage. `more` goes into the message."""
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **more}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len((text or "").split())}
    return Response({"choices": [choice]} | ({} if prompt_tokens is None else {"usage": usage}))


def error(status, message="It went wrong.", **headers):
    return Response({"error": {"message": message}}, status, {k.replace("_", "-"): v for k, v in headers.items()})


def first_sentence(asked):
    return re.match(r".*?([.!?](?=\s|$)|$)", asked.text, re.S)[0]


class StandIn(ThreadingHTTPServer):
    """It states its `window` as vLLM does. `routes` has the JSON for any other GET, by its path."""

    request_queue_size = 256

    def __init__(self, answer=first_sentence, window=None, routes=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.routes = {"/v1/models": {"data": [{"id": "stand-in", "max_model_len": window}]}} | (routes or {})
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.flags = ("--endpoint", self.url, "--model", "stand-in")
        self.asked = []
        self.most_at_once = 0
        self.at_once = 0
        self.attempts = {}
        self.lock = threading.Lock()
        self.closed = threading.Event()

    @property
    def texts(self):
        return [each.text for each in self.asked if each.message != GREETING]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # the client has given up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        found = self.server.routes.get(self.path)
        self._send(error(404) if found is None else Response(found() if callable(found) else found))

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = Asked(self.path, {name.lower(): value for name, value in self.headers.items()}, body, 0)
        with server.lock:
            asked.attempt = server.attempts[asked.message] = server.attempts.get(asked.message, 0) + 1
            server.asked.append(asked)
            server.at_once += 1
            server.most_at_once = max(server.most_at_once, server.at_once)
        try:
            answer = server.answer(asked)
        finally:
            with server.lock:
                server.at_once -= 1
        if answer is STALL:
            server.closed.wait()
        elif answer is DROP:
            self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n{"choices": [')
            self.connection.shutdown(socket.SHUT_RDWR)
        else:
            self._send(completion(answer, asked.tokens) if isinstance(answer, str) else answer)

    def _send(self, response):
        content = response.content if isinstance(response.content, bytes) else json.dumps(response.content).encode()
        self.send_response(response.status)
        for name, value in {"Content-Length": len(content), **response.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
