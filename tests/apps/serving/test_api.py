import gc
import json
import re
import socket
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from waiting import until

from sumtk import Summarizer
from sumtk.core.options import fields
from sumtk.summarizing.options import GenerateOptions


def post(client, *texts, **options):
    return client.post("/summarize", json={"texts": texts, "options": options})


def summaries(response):
    assert response.status_code == 200, response.text
    return [result["summary"] for result in response.json()["results"]]


def waiting(client):
    return client.get("/health").json()["waiting"]


@pytest.fixture
def line_up(parrot):
    """Keep the model busy while requests, each of texts and options, join the queue in order. Gives their futures."""

    def send(client, *requests):
        parrot.open.clear()
        pool.submit(post, client, "busy")
        until(lambda: parrot.batches)
        futures = []
        for texts, options in requests:
            before = waiting(client)
            futures.append(pool.submit(post, client, *texts, **options))
            until(lambda before=before: waiting(client) > before)
        return futures

    with ThreadPoolExecutor(8) as pool:
        yield send
        parrot.open.set()


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["--beam", 3, "--nbest", 2], {"beam": 3, "nbest": 2}),
        (["--sampling", "--temperature", 3, "--seed", 7], {"sampling": True, "temperature": 3, "seed": 7}),
    ],
)
def test_requests_in_one_batch_get_the_records_of_generate(sumtk, serve, line_up, parrot, trained, flags, options):
    requests = [["ab cd ef gh ij kl mn .", "", "zebra ab ."], ["zebra ab .", "cd ef zebra ab ab ."]]
    expected = []
    for texts in requests:
        Path("input").write_text("".join(text + "\n" for text in texts))
        lines = sumtk("generate", trained, "--input", "input", "--format", "jsonl", *flags).out.splitlines()
        expected.append([json.loads(line, parse_float=lambda x: pytest.approx(float(x), abs=1e-4)) for line in lines])

    summarizer = Summarizer.load(trained)
    search = summarizer.backend.engine.search

    def gated(arrays, *rest):
        parrot.batches.append(len(arrays.examples))
        parrot.open.wait()
        return search(arrays, *rest)

    summarizer.backend.engine.search = gated
    client = serve(summarizer, search={"beam": 4})  # which must not clash with a request for sampling
    futures = line_up(client, *((texts, options) for texts in requests))
    parrot.open.set()
    assert [future.result().json()["results"] for future in futures] == expected
    assert parrot.batches == [1, 4]


def test_the_search_flags_are_defaults(serve):
    client = serve(search={"max_len": 2})
    assert summaries(client.post("/summarize", json={"texts": ["a b c", " ", "d"]})) == ["indeed a", "", "indeed d"]
    assert summaries(post(client, "a b c", max_len=3)) == ["indeed a b"]
    assert summaries(post(client)) == []


def test_only_requests_with_the_same_options_share_a_batch(serve, line_up, parrot):
    futures = line_up(serve(), (["a"], {}), (["b"], {"max_len": 1}), (["c"], {"beam": 5}))
    parrot.open.set()
    assert [summaries(future.result()) for future in futures] == [["indeed a"], ["indeed"], ["indeed c"]]
    assert parrot.batches == [["busy"], ["a", "c"], ["b"]]


def test_a_large_request_takes_turns_with_others(serve, line_up, parrot):
    large, small = line_up(serve(search={"batch_size": 2}), (["eeee", "a", "ddd", "b", "cc"], {}), (["x"], {}))
    parrot.open.set()
    assert summaries(large.result()) == [f"indeed {word}" for word in ("eeee", "a", "ddd", "b", "cc")]
    assert summaries(small.result()) == ["indeed x"]
    assert parrot.batches[1:] == [["a", "b"], ["x", "cc"], ["ddd", "eeee"]]


def test_long_texts_take_turns_too(serve, line_up, parrot):
    client = serve(search={"batch_size": 2, "max_source_len": 2, "long": "chunks"})
    large, short = line_up(client, (["aaa bbb ccc ddd", "eee fff ggg hhh"], {}), (["x"], {"max_len": 9}))
    parrot.open.set()
    assert summaries(large.result())[0] == "indeed aaa bbb. indeed ccc ddd."
    assert summaries(short.result()) == ["indeed x"]
    assert parrot.batches[1:] == [["aaa bbb", "ccc ddd"], ["x"], ["eee fff", "ggg hhh"]]


def step_by_step(parrot, monkeypatch):
    """Gives a function that lets the model end one batch, and waits until it has begun the next."""
    allowed = threading.Semaphore(0)

    def wait(seconds):
        until(lambda: parrot.open.is_set() or allowed.acquire(blocking=False))
        return True

    def step():
        before = len(parrot.batches)
        allowed.release()
        until(lambda: len(parrot.batches) > before)

    parrot.open.clear()
    monkeypatch.setattr(parrot.open, "wait", wait)
    return step


IN_PIECES = {"batch_size": 2, "max_source_len": 8, "long": "chunks"}
LONG = " ".join(f"w{number}" for number in range(320))


@pytest.mark.parametrize("options", [{}, {"max_words": 3}])  # the second goes on for several rounds
def test_a_text_in_pieces_gives_way_after_any_batch(serve, parrot, monkeypatch, options):
    client = serve(search=IN_PIECES)
    alone = summaries(post(client, LONG, **options))
    undisturbed = parrot.batches[:]
    parrot.batches.clear()
    step = step_by_step(parrot, monkeypatch)
    with ThreadPoolExecutor() as pool:
        try:
            long = pool.submit(post, client, LONG, **options)
            until(lambda: parrot.batches)
            for _ in undisturbed[1:]:
                short = pool.submit(post, client, "x", **options)
                until(lambda: waiting(client))
                step()
                assert parrot.batches[-1] == ["x"]
                step()
                assert summaries(short.result()) == ["indeed x"]
        finally:
            parrot.open.set()
    assert summaries(long.result()) == alone and parrot.batches[::2] == undisturbed and len(undisturbed) >= 20


def test_a_lower_max_source_len_cuts_where_the_server_reads_whole(serve):
    client = serve(search={"long": "whole"})
    assert post(client, "a b c", max_source_len=2).json()["results"][0]["source_truncated"]
    assert post(client, "a b c", max_source_len=2, long="whole").status_code == 422


@pytest.mark.parametrize("search", [IN_PIECES, {"max_source_len": 200, "long": "whole"}])
def test_a_short_text_does_not_share_a_long_ones_wait(serve, line_up, parrot, search):
    client = serve(search=search)
    line_up(client, (["x"], {}), ([LONG], {}), (["y"], {}))
    parrot.open.set()
    until(lambda: len(parrot.batches) > 2)
    assert parrot.batches[1] == ["x", "y"]


def test_only_so_many_long_texts_are_begun(serve, line_up, parrot, monkeypatch):
    monkeypatch.setattr("sumtk.apps.serving.batching._MOST_PAUSED", 1)
    futures = line_up(serve(search=IN_PIECES), ([LONG], {}), ([LONG.upper()], {}), (["x"], {"max_len": 9}))
    parrot.open.set()
    assert all(summaries(future.result()) for future in futures)
    turns = "".join(batch[0][0] for batch in parrot.batches[1:])
    assert re.fullmatch("wxw+W+", turns)


def test_a_text_in_pieces_stops_when_its_client_leaves(serve, parrot, log):
    client = serve(search=IN_PIECES)
    parrot.open.clear()
    body = json.dumps({"texts": [LONG]}).encode()
    with connect(client, len(body), body):
        until(lambda: parrot.batches)
    until(lambda: " 499 " in log.text)
    parrot.open.set()
    for _ in range(3):
        assert summaries(post(client, "x")) == ["indeed x"]
    assert parrot.batches[1:] == [["x"]] * 3 and waiting(client) == 0


@pytest.mark.parametrize("kind", ["plain", "wrapped", "kept"])
def test_a_batch_that_ran_out_of_memory_is_freed_at_once(serve, line_up, parrot, kind):
    search = parrot.search
    tensors = weakref.WeakSet()

    class Tensor:
        pass

    def allocate(arrays, *rest):
        if tensors:
            raise MemoryError
        tensor = Tensor()
        tensors.add(tensor)
        try:
            return search(arrays, *rest)
        except MemoryError as error:
            kept = error if kind == "kept" else None  # noqa: F841
            raise

    def wrapping(*arguments):
        try:
            return allocate(*arguments)
        except MemoryError as error:
            raise RuntimeError("CUDA out of memory") from error

    parrot.search = allocate if kind == "plain" else wrapping
    client = serve()
    gc.disable()
    try:
        huge, small = line_up(client, (["huge"], {}), (["a"], {}))
        parrot.open.set()
        assert huge.result().status_code == 413 and summaries(small.result()) == ["indeed a"]
        assert post(client, "huge").status_code == 413 and summaries(post(client, "b")) == ["indeed b"]
    finally:
        gc.enable()


def test_no_value_of_any_option_gives_a_500(serve, trained):
    client = serve(Summarizer.load(trained), search={"max_len": 3}, max_summary_len=4)
    values = [None, True, "chunks", -1000, 0, 1e-3, 1, 1000, 2**63 - 1, 1e300, [1000] * 4, {}]
    for name, field in fields(GenerateOptions).items():
        needed = {"sampling": True} if field.needs and field.needs[0] == "--sampling" else {}
        for value in values:
            response = post(client, "zebra ab cd .", **needed, **{name: value})
            assert response.status_code in (200, 422), (name, value, response.text)


def test_a_request_that_breaks_the_model_fails_alone_and_stays_out_of_the_log(serve, line_up, parrot, log):
    client = serve()
    good, poison, huge = line_up(client, (["secret a"], {}), (["secret poison"], {}), (["secret huge"], {}))
    parrot.open.set()
    assert summaries(good.result()) == ["indeed secret a"]
    assert (poison.result().status_code, huge.result().status_code) == (500, 413)
    assert len(parrot.batches[1]) == 3
    assert post(client, "a", secret=1).status_code == 422
    assert client.post("/summarize?text=secret", content="secret").status_code == 400
    assert client.get("/secret").status_code == 404
    assert "KeyError" in log.text and "POST /summarize 200 texts=1" in log.text and "secret" not in log.text


def test_a_full_queue(serve, line_up, parrot):
    client = serve(max_queue=2)
    (queued,) = line_up(client, (["a", "b", "c"], {}))  # an empty queue takes any request
    refused = post(client, "d")
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1") and "queue is full" in refused.text
    assert post(client, "d", beam=0).status_code == 422
    parrot.open.set()
    assert len(summaries(queued.result())) == 3 and summaries(post(client, "d")) == ["indeed d"]


def connect(client, length, body):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), timeout=120)
    connection.sendall(b"POST /summarize HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (length, body))
    return connection


def test_a_client_that_leaves_gives_up_its_place(serve, line_up, parrot):
    client = serve()
    line_up(client)
    with connect(client, 16, b'{"texts": ["a"]}'):
        until(lambda: waiting(client) == 1)
    until(lambda: waiting(client) == 0)
    parrot.open.set()
    assert summaries(post(client, "b")) == ["indeed b"] and parrot.batches == [["busy"], ["b"]]


def test_a_body_that_is_too_large_or_stalls_is_not_waited_for(serve, monkeypatch):
    client = serve(max_body_bytes=100)
    monkeypatch.setattr("sumtk.apps.serving.bodies._BODY_SECONDS", 0.01)
    for length, status in ((10**12, b"413"), (50, b"408")):
        with connect(client, length, b"{") as connection:
            assert connection.recv(100).split()[1] == status


def with_options(options):
    return f'{{"texts": ["a"], "options": {options}}}'


REFUSED = [
    ("", 400, "not JSON"),
    ('{"texts": ["a\nb"]}', 400, "line 1, column 14"),
    (b'{"texts": ["caf\xe9"]}', 400, "not UTF-8"),
    ("[" * 3000, 400, "nested too deeply"),
    ('["a"]', 422, "must be an object"),
    ("{}", 422, "with a list of texts"),
    ('{"texts": "a"}', 422, "with a list of texts"),
    ('{"texts": ["a"], "max_len": 3}', 422, "no field 'max_len'"),
    ('{"texts": ["a"], "texts": ["b"]}', 422, "'texts' twice"),
    ('{"texts": ["a", 5]}', 422, "texts[1] must be a string"),
    ('{"texts": [null]}', 422, "texts[0] must be a string"),
    ('{"texts": [["a"]]}', 422, "texts[0] must be a string"),
    ('{"texts": ["a", "b", "c"]}', 413, "3 texts, over the limit of 2 (the server's --max-texts)"),
    (f'{{"texts": ["{"a" * 51}"]}}', 413, "51 characters, over the limit of 50"),
    (" " * 4001, 413, "limit of 4,000 bytes"),
    ([b" " * 3000] * 2, 413, "limit of 4,000 bytes"),  # in chunks, with no stated length
    (with_options("[]"), 422, "options must be an object"),
    (with_options('{"max-len": 3}'), 422, "Did you mean max_len?"),
    (with_options('{"\\ud800": 3}'), 422, "The options are beam, nbest"),
    (with_options('{"beam": "3"}'), 422, "beam must be a valid integer"),
    (with_options('{"beam": true}'), 422, "beam must be a valid integer"),
    (with_options('{"beam": null}'), 422, "beam must be a valid integer"),
    (with_options('{"lenpen": NaN}'), 422, "lenpen must be a finite number"),
    (with_options('{"beam": 17}'), 422, "beam is 17, over the limit of 16 (the server's --max-beam)"),
    (with_options('{"sampling": true, "nbest": 17}'), 422, "--max-beam"),
    (with_options('{"max_len": 513}'), 422, "limit of 512 (the server's --max-summary-len)"),
    (with_options('{"min_len": 513}'), 422, "--max-summary-len"),
    (with_options('{"batch_size": 33}'), 422, "limit of 32 (the server's --batch-size)"),
    (with_options('{"max_tokens": 9000}'), 422, "--max-tokens"),
    (with_options('{"max_source_len": 401}'), 422, "--max-source-len"),
    (with_options('{"long": "chunks", "max_source_len": 1}'), 422, "Leave out max_source_len"),
    (with_options('{"shortlist": 10001}'), 422, "shortlist must be less than or equal to 10000"),
    (
        with_options('{"extractive_weights": [1e300, 0, 0, 0]}'),
        422,
        "extractive_weights must be less than or equal to 1000",
    ),
    (with_options('{"min_len": 9, "max_len": 3}'), 422, "min_len 9 is above max_len 3"),
    (with_options('{"temperature": 2}'), 422, "temperature has no effect without sampling"),
]


def test_refusals_give_their_reason_and_never_reach_the_model(serve, parrot):
    client = serve(max_body_bytes=4000, max_texts=2, max_text_chars=50)
    for body, status, reason in REFUSED:
        response = client.post("/summarize", content=body)
        assert response.status_code == status and reason in response.json()["detail"], (body, response.text)
    assert not parrot.batches
    assert len(summaries(post(client, "a" * 50, "b", beam=16, max_len=512, batch_size=32))) == 2


def test_no_limit_is_below_the_servers_own_options(serve):
    client = serve(search={"beam": 20})
    assert summaries(post(client, "a", beam=20, max_len=1)) == ["indeed"]
    assert "limit of 20" in post(client, "a", beam=21).text


def test_bodies_as_tools_write_them(serve):
    client = serve()
    body = '{"texts": ["café 東京\\r\\nb\\ud83d"], "options": null}'
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert summaries(client.post("/summarize", content=body.encode(encoding))) == ["indeed café 東京 b"]


def test_a_token(serve, parrot):
    client = serve(token="sesame")
    for path in ("/summarize", "/explain", "/brief", "/check"):
        for header in (b"", b"sesame", b"Basic sesame", b"Bearer", b"Bearer sesam", b"Bearer s\xe9same"):
            refused = client.post(path, json={"texts": ["a"]}, headers={"Authorization": header})
            assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
    assert not parrot.batches
    for path in ("/", "/health", "/openapi.json", "/settings"):
        assert "sesame" not in client.get(path).raise_for_status().text
    assert client.get("/openapi.json").json()["paths"]["/summarize"]["post"]["security"] == [{"token": []}]
    client.headers["Authorization"] = "bearer sesame"
    assert summaries(post(client, "a")) == ["indeed a"]


def test_another_sites_page_is_refused(serve):
    client = serve()
    port = client.base_url.port
    for headers, status in [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "http://site.example"}, 403),  # over plain http, a browser sends no Sec-Fetch-Site
        ({"Origin": "null"}, 403),
        ({"Origin": f"http://site.example:{port}", "Host": f"site.example:{port}"}, 403),  # its name for 127.0.0.1
        ({"Origin": f"http://127.0.0.1:{port}"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "proxy.example"}, 200),
    ]:
        assert client.post("/summarize", json={"texts": ["a"]}, headers=headers).status_code == status, headers
        upload = {"files": {"source": ("a.txt", b"It rained.")}, "data": {"summary": "It rained."}}
        assert client.post("/check", **upload, headers=headers).status_code == status, headers


def test_the_description_is_of_this_server(serve):
    from fastapi.openapi.models import OpenAPI

    client = serve(search={"max_len": 7}, max_beam=9)
    response = client.get("/openapi.json")
    OpenAPI.model_validate_json(response.text)
    schemas = response.json()["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", response.text)) == set(schemas)
    options = schemas["Options"]["properties"]
    assert list(options) == [name for name in fields(GenerateOptions) if name not in ("sentences", "allow_new_names")]
    assert (options["max_len"]["default"], options["beam"]["maximum"]) == (7, 9)
    optional = {"error", "new_names", "support", "sentences"}
    for path, name in (("/summarize", "Result"), ("/explain", "Explained")):
        (result,) = client.post(path, json={"texts": ["a"]}).json()["results"]
        assert set(result) == set(schemas[name]["required"]) == set(schemas[name]["properties"]) - optional
    assert set(result["explanation"]) == set(schemas["Explanation"]["properties"])
    assert [client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]  # they load outside scripts
