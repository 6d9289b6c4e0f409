"""POST /brief and POST /check, with texts and with files."""

import gzip
import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import made
import psutil
import pytest
from waiting import until

from sumtk import Summarizer

FACTS = ["The council met on Monday to discuss the bridge.", "The bridge will stay open until the end of May."]
REPORT = made.pdf(*map(made.text, FACTS))
TRUE = "Until May the bridge will stay open."
FALSE = "The bridge will cost Acme 40 million."
LINES = {"Accept": "application/x-ndjson"}


def check(client, name="report.pdf", content=REPORT, summary=TRUE):
    return client.post("/check", files={"source": (name, content)}, data={"summary": summary})


def streamed(client, name="report.pdf", content=REPORT, summary=TRUE):
    return client.stream("POST", "/check", files={"source": (name, content)}, data={"summary": summary}, headers=LINES)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The server's folder for temporary files."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def test_a_pdf_is_checked_and_nothing_of_it_is_kept(serve, scratch, log):
    client = serve()
    found = check(client, "../secret.PDF", summary=f"{TRUE} {FALSE}").raise_for_status().json()
    true, false = found["sentences"]
    assert (true["verdict"], true["citation"], true["evidence"][0]["page"]) == ("supported", "[p. 2]", 2)
    assert (false["verdict"], false["missing"]) == ("unsupported", ["Acme", "40 million"])
    assert found["support"] == false["support"] and found["id"] == "secret.PDF"
    (source,) = found["sources"]
    assert source["text"][true["evidence"][0]["start"] : true["evidence"][0]["end"]] == FACTS[1]
    assert [place["name"] for place in source["places"]] == ["p. 1", "p. 2"]
    assert not list(scratch.iterdir()) and "secret" not in log.text and "bridge" not in log.text

    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    for name, content in (("Checked", found), ("CitedSentence", true), ("Source", source)):
        assert set(content) == set(schemas[name]["required"])


def test_a_text_and_files_of_each_kind_are_read_alike(serve):
    client = serve()
    plain = "\r\n\r\n".join(FACTS)
    replies = [
        client.post("/check", json={"source": plain, "summary": TRUE}),
        check(client, "no suffix", plain.encode("utf-16")),
        check(client, "a.md.gz", gzip.compress(plain.encode())),
        check(client, "a.docx", made.docx(*map(made.paragraph, FACTS))),
    ]
    for reply in replies:
        (source,) = reply.json()["sources"]
        assert [source["text"][block["start"] : block["end"]] for block in source["blocks"]] == FACTS
        assert reply.json()["sentences"][0]["citation"] == "[¶ 2]"


def test_a_brief_is_that_of_python_with_the_length_and_focus_that_were_asked(serve, tmp_path):
    summarizer = Summarizer.baseline("lexrank")
    client = serve(summarizer, search={"max_words": 12})
    (tmp_path / "report.pdf").write_bytes(REPORT)
    summaries = set()
    for sent, meant in [({}, {"words": 12}), ({"words": ""}, {}), ({"words": "11", "focus": "open until May"},) * 2]:
        found = client.post("/brief", files={"source": ("report.pdf", REPORT)}, data=sent).json()
        words = int(meant["words"]) if meant else None
        assert found["summary"] == summarizer.brief(tmp_path / "report.pdf", words, meant.get("focus")).summary
        summaries.add(found["summary"])
    assert len(summaries) > 1


def test_pages_that_were_not_read_are_named(serve):
    (note,) = check(serve(), content=made.pdf(made.text(FACTS), made.SCAN)).json()["notes"]
    assert "page 2 was not read" in note


def test_a_file_that_cannot_be_read_is_named_with_the_cause(serve, scratch):
    client = serve(max_upload_bytes=5000, max_document_chars=200)
    for name, content, status, cause in [
        ("cut --off.pdf", REPORT[:200], 422, "cut --off.pdf is damaged"),
        ("a.docx", b"", 422, "a.docx is empty"),
        ("a.txt", b" \n", 422, "a.txt has no text"),
        ("a.txt", b"caf\xe9", 422, "a.txt, line 1: not utf-8 text. Save it as UTF-8."),
        ("a.pptx", b"PK", 422, "Export it as PDF"),
        ("scan.pdf", made.pdf(made.SCAN), 422, "it is a scan"),
        ("a.txt", b"a " * 150, 413, "limit of 200 (the server's --max-document-chars)"),
        ("a.txt", b"a" * 5001, 413, "limit of 5,000 bytes (the server's --max-upload-bytes)"),
    ]:
        refused = check(client, name, content)
        assert refused.status_code == status and cause in refused.json()["detail"], refused.text
        assert str(scratch) not in refused.text
    assert not list(scratch.iterdir()) and check(client).status_code == 200


def test_the_servers_own_password_is_not_tried_on_an_upload(serve, monkeypatch):
    monkeypatch.setenv("SUMTK_PDF_PASSWORD", "sesame")
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<00> <00>]"
    refused = check(serve(), content=made.pdf(made.text(FACTS), trailer=lock))
    assert refused.json()["detail"] == "report.pdf is locked by a password. Open it, and save a copy that has none."


def test_mistakes_in_the_fields_are_named(serve, judge):
    client = serve(max_text_chars=50, max_summary_chars=40)
    file = ("a.txt", b"It rained.")
    for path, sent, status, reason in [
        ("/check", {"json": {"source": "a"}}, 422, "needs a summary"),
        ("/check", {"json": {"source": "a", "summary": " "}}, 422, "The summary is blank"),
        ("/check", {"json": {"source": "a", "summary": "a" * 41}}, 413, "--max-summary-chars"),
        ("/check", {"files": {"source": file, "summary": file}}, 422, "Send summary as text"),
        ("/brief", {"json": {"source": "a" * 51}}, 413, "Upload it as a file"),
        ("/brief", {"json": {"source": "a", "words": 10**30}}, 422, "words must be less than or equal to 5000"),
        ("/brief", {"json": {"source": "a", "focus": "a" * 1001}}, 413, "The focus has 1,001"),
        ("/brief", {"json": {"source": "a", "beam": 2}}, 422, "no field 'beam'"),
        ("/brief", {"json": ["a"]}, 422, "must be a form, or an object"),
        ("/brief", {"files": {"file": file}}, 422, "needs a source"),
        ("/brief", {"files": [("source", file)] * 2}, 422, "'source' twice"),
        ("/brief", {"files": {"source": file}, "data": {"words": "many"}}, 422, "words must be a valid integer"),
        ("/brief", {"content": b"a", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}, 400, "form"),
    ]:
        refused = client.post(path, **sent)
        assert refused.status_code == status and reason in refused.json()["detail"], (sent, refused.text)
    assert not judge.claims


def test_progress_comes_in_lines_and_then_the_reply(serve):
    client = serve()
    with streamed(client, summary=f"{TRUE} {FALSE}") as reply:
        *steps, last = map(json.loads, reply.iter_lines())
    assert list(dict.fromkeys(step["stage"] for step in steps)) == ["reading", "waiting", "working"]
    assert steps[-1] == {"stage": "working", "done": 2, "total": 2}
    assert last == {"result": check(client, summary=f"{TRUE} {FALSE}").json()}
    with streamed(client, content=b"%PDF-") as reply:
        assert json.loads(list(reply.iter_lines())[-1])["status"] == 422
    assert client.post("/check", json={}, headers=LINES).status_code == 422


def test_a_short_request_waits_for_one_step_of_a_job(serve, parrot, judge):
    client = serve()
    judge.open.clear()
    parrot.batches = judge.claims  # so that they show their order
    with ThreadPoolExecutor() as pool:
        long = pool.submit(check, client, summary=f"{TRUE} {FALSE}")
        until(lambda: judge.claims)
        short = pool.submit(client.post, "/summarize", json={"texts": ["x"]})
        until(lambda: client.get("/health").json()["waiting"])
        judge.open.set()
        assert long.result().status_code == short.result().status_code == 200
    assert judge.claims == [TRUE, ["x"], FALSE]


def test_the_option_check_gives_way_too(serve, parrot, judge):
    client = serve()
    judge.open.clear()
    parrot.batches = judge.claims
    with ThreadPoolExecutor() as pool:
        checked = pool.submit(client.post, "/summarize", json={"texts": FACTS, "options": {"check": True}})
        until(lambda: len(judge.claims) == 2)
        short = pool.submit(client.post, "/summarize", json={"texts": ["x"]})
        until(lambda: client.get("/health").json()["waiting"])
        judge.open.set()
        assert all(result["sentences"] for result in checked.result().json()["results"])
    assert short.result().status_code == 200 and judge.claims[2] == ["x"] and len(judge.claims) == 4


def test_a_job_stops_when_its_client_leaves_and_its_place_is_free_again(serve, judge, log):
    client = serve(max_uploads=1)
    judge.open.clear()
    with streamed(client, summary=f"{FALSE} {FALSE} {FALSE}"):
        until(lambda: judge.claims)
        refused = check(client)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1") and "--max-uploads" in refused.text
    until(lambda: " 499 " in log.text)
    judge.open.set()
    assert check(client).status_code == 200 and judge.claims == [FALSE, TRUE]


@pytest.mark.parametrize("ending", ["the client leaves", "the reader crashes"])
def test_a_file_that_takes_long_to_read_holds_up_nobody(serve, scratch, ending):
    client = serve()
    before = set(psutil.Process().children())
    with streamed(client, "slow.md", b"*a* [b](c) " * 150_000) as reply:
        until(lambda: set(psutil.Process().children()) - before)
        (reader,) = set(psutil.Process().children()) - before
        reader.suspend()
        assert check(client).status_code == 200
        (folder,) = scratch.iterdir()
        assert os.name != "posix" or folder.stat().st_mode & 0o077 == 0
        if ending == "the reader crashes":
            reader.kill()
            assert "slow.md is damaged, or is over the limit" in list(reply.iter_lines())[-1]
    until(lambda: not reader.is_running() and not list(scratch.iterdir()))
    assert check(client).status_code == 200
