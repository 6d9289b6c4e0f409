import logging
import socket
import threading
from contextlib import ExitStack

import httpx
import numpy as np
import pytest
from judges import WordJudge

from sumtk.apps.serving.options import Address, Limits
from sumtk.data.arrays import ArrayBatcher
from sumtk.data.vocabulary import Vocabulary
from sumtk.engines.engine import Found, Replayed
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.scoring.checking.checker import Checker
from sumtk.summarizing import Summarizer
from sumtk.summarizing.neural.backend import NeuralBackend
from sumtk.text.pipeline import Pipeline


class Parrot:
    """An engine that writes "indeed" and then a source's first three words. It attends to the word that it copies.

    It waits while `open` is clear, and fails on a batch with the word "poison" or "huge".
    """

    generates = True
    reads_tags = False
    numbers_per_token = 0

    def __init__(self):
        self.batcher = ArrayBatcher(Vocabulary(["indeed"]), copies=True)
        self.batches = []
        self.open = threading.Event()
        self.open.set()

    def search(self, arrays, options, rules, numbers):
        sources = [example.source for example in arrays.examples]
        self.batches.append([" ".join(words) for words in sources])
        assert self.open.wait(120)
        for words in sources:
            if "poison" in words:
                raise KeyError(" ".join(words))
            if "huge" in words:
                raise MemoryError
        indeed = self.batcher.vocabulary.ids["indeed"]
        written = [
            [indeed, *ids[: min(3, size)].tolist()] for ids, size in zip(arrays.source, arrays.lengths, strict=True)
        ]

        def replay(rows, summaries):
            attention = np.eye(summaries.shape[1], arrays.source.shape[1], k=-1)
            attention[0, 0] = 1
            return Replayed(np.tile(attention, (len(rows), 1, 1, 1)), None)

        return Found([[Hypothesis(ids[: options.max_len], -1.0, -1.0, False)] for ids in written], replay)


@pytest.fixture
def parrot():
    return Parrot()


class WaitingJudge(WordJudge):
    """It waits while `open` is clear."""

    def __init__(self):
        super().__init__()
        self.claims = []
        self.open = threading.Event()
        self.open.set()

    def odds(self, premise, claim):
        self.claims.append(claim)
        assert self.open.wait(120)
        return super().odds(premise, claim)


@pytest.fixture
def judge():
    return WaitingJudge()


@pytest.fixture
def log(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sumtk"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("sumtk"), "propagate", True)
    caplog.set_level(logging.INFO, "sumtk")
    caplog.set_level(logging.INFO, "uvicorn")
    return caplog


@pytest.fixture
def serve(parrot, judge):
    """Start a server on a free port of localhost, with the parrot unless given a summarizer. Gives its client."""
    from sumtk.apps.serving.server import Server, reserve

    def start(summarizer=None, token=None, search=None, port=0, checker=None, **limits):
        verbatim = Pipeline(tokenizer="verbatim", lowercase=False, mask_digits=False)
        summarizer = summarizer or Summarizer(NeuralBackend(parrot, verbatim, {}))
        summarizer.checker = checker or Checker([judge])
        server = Server(summarizer, summarizer.options(search or {}), Limits(**limits), token)
        parrot.batches.clear()
        listener = stack.enter_context(reserve(Address(port=port)))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65_536)  # so that the system hides no slow reader
        listener.listen()
        thread = threading.Thread(target=server.run, args=(listener,))
        thread.start()
        stack.callback(thread.join)
        stack.callback(server.stop)
        stack.callback(parrot.open.set)
        stack.callback(judge.open.set)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        client = stack.enter_context(httpx.Client(base_url=address, timeout=120, trust_env=False, verify=False))
        assert client.get("/health").status_code == 200
        client.stop = lambda: (server.stop(), thread.join())
        return client

    with ExitStack() as stack:
        yield start
