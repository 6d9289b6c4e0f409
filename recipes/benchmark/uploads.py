"""Uploads to `sumtk serve`: how long others wait behind a large one, and the memory over many. Needs Linux.

The documents are synthetic. The waits are measured with the default models, and the memory with `--baseline lexrank`,
which shows a leak in the server and its readers without the models' gigabytes over it.
"""

import argparse
import json
import random
import tempfile
import textwrap
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import median

import httpx
import psutil
from tools import serving, table

LINES = {"Accept": "application/x-ndjson"}
WHO = ["The council", "The harbour board", "The school", "The water company", "The hospital", "The bus operator"]
DID = ["repaired", "inspected", "replaced", "sold", "ordered", "painted", "moved", "tested"]
WHAT = ["pumps", "bridges", "lamps", "boats", "benches", "signals", "fences", "roofs", "engines"]
WHY = ["after a storm", "to save money", "before the winter", "at the request of residents", "because of their age"]


def make_paragraph(draw: random.Random, sentences: int) -> str:
    return " ".join(
        f"{draw.choice(WHO)} {draw.choice(DID)} {draw.randrange(2, 900)} of its {draw.choice(WHAT)} {draw.choice(WHY)}."
        for _ in range(sentences)
    )


def make_pdf(pages: int, seed: int) -> bytes:
    """About 450 words to a page. It has no index, which a reader rebuilds."""
    draw = random.Random(seed)
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    kids = " ".join(f"{3 + 2 * page} 0 R" for page in range(pages))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {pages} /MediaBox [0 0 612 792] /Resources {font} >>",
    ]
    for _ in range(pages):
        lines = [line for _ in range(6) for line in [*textwrap.wrap(make_paragraph(draw, 6), 95), ""]]
        content = "BT /F 10 Tf 14 TL 72 720 Td " + " T* ".join(f"({line}) Tj" for line in lines) + " ET"
        objects.append(f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(content)} >>\nstream\n{content}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer << /Root 1 0 R >>\n%%EOF".encode()


def waits(client: httpx.Client, pages: int) -> list[list[str]]:
    """A blank text goes through the queue and costs the model nothing, so its whole time is waiting."""

    def summarize(text: str) -> tuple[float, float]:
        start = time.perf_counter()
        client.post("/summarize", json={"texts": [text]}).raise_for_status()
        return start, time.perf_counter()

    def upload() -> list[tuple[float, dict]]:
        with client.stream("POST", "/brief", files={"source": ("a.pdf", document)}, headers=LINES) as reply:
            return [(time.perf_counter(), json.loads(line)) for line in reply.iter_lines()]

    document = make_pdf(pages, seed=1)
    start, end = summarize(make_paragraph(random.Random(0), 24))
    probes = []
    with ThreadPoolExecutor() as pool:
        job = pool.submit(upload)
        while not job.done():
            probes.append(summarize(""))
            time.sleep(0.05)
    events = job.result()
    words = len(events[-1][1]["result"]["sources"][0]["text"].split())
    steps = [at for at, event in events if event.get("stage") not in ("reading", "waiting")]
    # A step's line may arrive just after the request that it let in, so the step's middle is what counts.
    middles = [(one + other) / 2 for one, other in pairwise(steps) if other - one > 0.1]
    behind = max(sum(sent < middle < answered for middle in middles) for sent, answered in probes)
    while_reading = [answered - sent for sent, answered in probes if answered < steps[0]]
    while_working = [answered - sent for sent, answered in probes if answered >= steps[0]]
    return [
        [f"A brief of {pages} pages ({words:,} words)", f"{steps[-1] - events[0][0]:.0f} s"],
        ["Of that, reading the PDF", f"{steps[0] - events[0][0]:.0f} s"],
        ["A batch of one text of 300 words", f"{end - start:.1f} s"],
        ["The brief's longest step", f"{max(other - one for one, other in pairwise(steps)):.1f} s"],
        ["Another request's longest wait while the PDF is read", f"{1000 * max(while_reading):.0f} ms"],
        ["Its wait after that: median, longest", f"{median(while_working):.1f} s, {max(while_working):.1f} s"],
        ["The most steps that it waited for", str(behind)],
    ]


def long_run(client: httpx.Client, server: psutil.Process, count: int) -> list[list[str]]:
    """Every file is different. Of each ten, one is damaged, and one is cancelled once it has been read."""
    statuses: Counter[object] = Counter()
    memory = []
    for number in range(count):
        files = {"source": ("a.pdf", make_pdf(3, seed=number)[: 300 if number % 10 == 3 else None])}
        if number % 10 == 6:
            with client.stream("POST", "/brief", files=files, headers=LINES) as reply:
                statuses["cancelled"] += any("waiting" in line for line in reply.iter_lines())
        else:
            statuses[client.post("/brief", files=files).status_code] += 1
        if (number + 1) % (count // 5) == 0:
            memory.append(sum(each.memory_info().rss for each in [server, *server.children()]) / 2**20)
    return [
        [
            f"Of {count} uploads of 3 pages: answered, refused, cancelled",
            f"{statuses[200]}, {statuses[422]}, {statuses['cancelled']}",
        ],
        [f"Memory with the readers, after each {count // 5}", ", ".join(f"{each:.0f}" for each in memory) + " MB"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=300, help="of the large upload. 0 leaves it out")
    parser.add_argument("--uploads", type=int, default=500, help="of the long run. 0 leaves it out")
    given = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder, httpx.Client(timeout=None, trust_env=False) as client:
        if given.pages:
            with serving(Path(folder)) as (port, _):
                client.base_url = f"http://127.0.0.1:{port}"
                rows += waits(client, given.pages)
        if given.uploads:
            with serving(Path(folder), "--baseline=lexrank") as (port, pid):
                client.base_url = f"http://127.0.0.1:{port}"
                rows += long_run(client, psutil.Process(pid), given.uploads)
    table(["Measure", "Result"], *rows)


if __name__ == "__main__":
    main()
