"""`sumtk serve` against the same model in this process: its rate, its added wait, and a long run. Needs Linux.

The model is a small untrained cross_s2s and the texts are synthetic. Every summary has the same length, so the work
does not depend on the weights. The clients write HTTP by hand, since they share the cores with the server.
"""

import argparse
import asyncio
import json
import re
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import numpy as np
from models import table
from tools import SUMTK, run, serving
from workload import OUTPUT, SOURCE, SPELLINGS, zipf_lines

from sumtk import Summarizer

WIDTH, LAYERS, WORDS, CLIENTS = 256, 2, 8000, 32
SEARCH = {"beam": 5, "min_len": OUTPUT, "max_len": OUTPUT}
# The long run's good requests take these in turn. Their search is short, so that 10,000 fit in a minute or so.
OPTIONS = [{"beam": 2, "min_len": 4, "max_len": 4}, {"sampling": True, "min_len": 4, "max_len": 4}]
BAD_BODIES = [
    b'{"texts": ["cut off',
    b'{"texts": ["caf\xe9"]}',
    b'{"texts": ["a", 5]}',
    b'{"texts": "a"}',
    b'{"texts": ["a"], "options": {"max-len": 5}}',
    b'{"texts": ["a"], "options": {"beam": 5000}}',
    b'{"texts": ["a"], "options": {"lenpen": NaN}}',
    b'{"texts": ["a"], "options": {"min_len": 9, "max_len": 3}}',
    json.dumps({"texts": ["a"] * 1000}).encode(),
    json.dumps({"texts": ["a " * 600_000]}).encode(),
    b"[" * 10_000,
]


class Reply(NamedTuple):
    status: int
    body: bytes
    seconds: float

    @property
    def summary(self) -> str:
        return json.loads(self.body)["results"][0]["summary"]


class Served(NamedTuple):
    port: int
    pid: int

    def send(self, bodies: list[bytes], clients: int) -> list[Reply]:
        """Each client keeps one connection, and sends its next request as soon as it has a reply."""
        replies: dict[int, Reply] = {}
        waiting = enumerate(bodies)

        async def client() -> None:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            for number, body in waiting:
                start = time.perf_counter()
                writer.write(
                    b"POST /summarize HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
                )
                head = await reader.readuntil(b"\r\n\r\n")
                content = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
                replies[number] = Reply(int(head.split()[1]), content, time.perf_counter() - start)
            writer.close()

        async def all_clients() -> None:
            await asyncio.gather(*(client() for _ in range(clients)))

        asyncio.run(all_clients())
        return [replies[number] for number in range(len(bodies))]

    def megabytes(self) -> float:
        return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1]) / 1024


def make_model(folder: Path) -> Path:
    every_word = "".join(" ".join(part) + "\n" for part in np.array_split(SPELLINGS[:WORDS], WORDS // 10))
    for side in ("src", "tgt"):
        (folder / f"words.{side}").write_text(every_word)
        (folder / f"one.{side}").write_text(every_word.partition("\n")[0] + "\n")
    splits = "--train", folder / "words", "--valid", folder / "one"
    run(*SUMTK, "preprocess", *splits, "--tokenizer", "none", "--min-count", 1, "--destdir", folder / "text")
    run(*SUMTK, "binarize", folder / "text", "--destdir", folder / "data-bin")
    sizes = "--embed-dim", WIDTH, "--hidden-dim", WIDTH, "--layers", LAYERS
    run(*SUMTK, "train", folder / "data-bin", *sizes, "--max-update", 0, "--save-dir", folder / "model")
    return folder / "model"


def make_texts(count: int, seed: int) -> list[str]:
    random = np.random.default_rng(seed)
    return zipf_lines(random.integers(SOURCE - 7, SOURCE + 8, count), random).splitlines()


def body_of(text: str, options: dict[str, object] | None = None) -> bytes:
    return json.dumps({"texts": [text], "options": options or {}}).encode()


def rates(summarizer: Summarizer, server: Served, count: int, repeats: int) -> list[list[str]]:
    """The two take turns. `Summarizer.summarize` is the batching of `generate`, without loading or files."""
    texts = make_texts(count, seed=1)
    bodies = [body_of(text) for text in texts]
    summarizer.summarize(texts[:CLIENTS], **SEARCH)
    server.send(bodies[:CLIENTS], CLIENTS)
    direct, served = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        summaries = summarizer.summarize(texts, **SEARCH)
        direct.append(count / (time.perf_counter() - start))
        start = time.perf_counter()
        replies = server.send(bodies, CLIENTS)
        served.append(count / (time.perf_counter() - start))
    same = sum(reply.summary == summary for reply, summary in zip(replies, summaries, strict=True))
    return [
        ["`generate`, in batches of 32", f"{median(direct):.0f} texts/s ({min(direct):.0f} to {max(direct):.0f})"],
        [
            f"{CLIENTS} clients, one text a request",
            f"{median(served):.0f} texts/s ({min(served):.0f} to {max(served):.0f})",
        ],
        ["Their share of `generate`'s rate", f"{median(served) / median(direct):.0%}"],
        ["Summaries that equal `generate`'s", f"{same:,} of {count:,}"],
    ]


def waits(summarizer: Summarizer, server: Served, count: int) -> list[list[str]]:
    texts = make_texts(count, seed=2)
    direct = []
    for text in texts:
        start = time.perf_counter()
        summarizer.summarize(text, **SEARCH)
        direct.append(1000 * (time.perf_counter() - start))
    served = [1000 * reply.seconds for reply in server.send([body_of(text) for text in texts], clients=1)]
    added = [waited - taken for waited, taken in zip(served, direct, strict=True)]
    highest = quantiles(added, n=20, method="inclusive")[-1]
    return [
        ["The model, on one text", f"{median(direct):.1f} ms"],
        ["One client's added wait", f"{median(added):.1f} ms (95th percentile {highest:.1f})"],
    ]


def long_run(server: Served, count: int) -> list[list[str]]:
    bodies = [body_of(text, OPTIONS[at % len(OPTIONS)]) for at, text in enumerate(make_texts(count, seed=3))]
    bad = range(9, count, 10)
    for number, at in enumerate(bad):
        bodies[at] = BAD_BODIES[number % len(BAD_BODIES)]
    statuses, memory = [], []
    for fifth in range(5):
        replies = server.send(bodies[fifth * count // 5 : (fifth + 1) * count // 5], CLIENTS)
        statuses += [reply.status for reply in replies]
        memory.append(server.megabytes())
    kinds = Counter((at in bad, status // 100) for at, status in enumerate(statuses))
    return [
        [f"Of {count:,} requests, good ones answered", f"{kinds[False, 2]:,} of {count - len(bad):,}"],
        ["Bad ones refused with a 4xx", f"{kinds[True, 4]:,} of {len(bad):,}"],
        ["Replies with a 5xx", f"{kinds[False, 5] + kinds[True, 5]:,}"],
        [f"The server's memory after each {count // 5:,}", ", ".join(f"{each:.0f}" for each in memory) + " MB"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=640, help="in each round that measures the rates")
    parser.add_argument("--repeats", type=int, default=3, help="of those rounds")
    parser.add_argument("--single", type=int, default=100, help="requests of the one client")
    parser.add_argument("--requests", type=int, default=10_000, help="of the long run")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = make_model(Path(folder))
        summarizer = Summarizer.load(model, device="cpu")
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in SEARCH.items()]
        with serving(Path(folder), model, *flags) as (port, pid):
            server = Served(port, pid)
            rows = rates(summarizer, server, given.texts, given.repeats)
            rows += waits(summarizer, server, given.single)
            rows += long_run(server, given.requests)
    search = f"beam {SEARCH['beam']}, about {SOURCE} words in and {OUTPUT} out"
    print(f"cross_s2s with {LAYERS} layers of {WIDTH} and {WORDS:,} words; {search}\n")
    table(["Measure", "Result"], *rows)


if __name__ == "__main__":
    main()
