import csv
import io
import json
import os
import sys
from pathlib import Path

import pytest
from briefing import report, sentences_on
from judges import word_checker
from markdown_it import MarkdownIt
from stand_in import StandIn

import sumtk as package
from sumtk.scoring.checking.checker import Checker

HARBOUR = " ".join(sentences_on("harbour", 8))
SCHOOL = " ".join(sentences_on("school", 8))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(Checker, "open", lambda *arguments: word_checker())
    with StandIn(window=8000) as running:
        yield running


@pytest.fixture
def folder(sumtk):
    Path("in").mkdir()
    Path("in/a.txt").write_text(HARBOUR)
    Path("in/b.md").write_text(f"# Schools\n\n{SCHOOL}")
    return Path("in")


def test_text_has_the_title_and_a_citation_for_each_sentence(sumtk, server):
    Path("report.txt").write_text(report())
    title, gap, *lines = sumtk("summarize", "report.txt", *server.flags).out.splitlines()
    assert (title, gap) == ("Review of the town", "")
    assert len(lines) > 3 and all(line.startswith("- ") and "[¶ " in line for line in lines)
    assert lines[-1].startswith("- “")  # the stand-in wrote one sentence, so the rest are marked as quotes


def test_standard_input(sumtk, server, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(HARBOUR.encode())))
    record = json.loads(sumtk("summarize", "--format", "jsonl", "--words", 20, *server.flags).out)
    assert (record["id"], record["summary"]) == ("stdin", sentences_on("harbour", 1)[0])
    assert set(record["sentences"][0]) >= {"text", "support", "verdict", "evidence"}


def test_bad_files_do_not_stop_a_folder(sumtk, server, folder):
    Path("in/0.pdf").write_text("not a PDF")
    Path("in/1.txt").write_text("")
    result = sumtk("summarize", folder, "--output", "out.jsonl", *server.flags, fails=True)
    records = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [(each["id"], "error" in each, bool(each["summary"])) for each in records] == [
        ("0.pdf", True, False),
        ("1.txt", True, False),
        ("a.txt", False, True),
        ("b.md", False, True),
    ]
    assert "2 of 4" in result.err


def test_a_digest_names_each_input_and_what_it_left_out(sumtk, server, folder):
    Path("in/0.pdf").write_text("not a PDF")
    out = sumtk("summarize", folder, "--digest", *server.flags, fails=True).out
    assert "[a.txt, ¶ 1]" in out and "[b.md, ¶ 2]" in out and "0.pdf: It is left out" in out
    sumtk("summarize", "in/a.txt", "in/b.md", "--digest", "--output", "brief.html", *server.flags)
    assert all(name in Path("brief.html").read_text() for name in ("in/a.txt", "in/b.md", "Schools"))


def test_a_documents_text_stays_text(sumtk, server):
    text = "=SUM(A1) of <b>the</b> *harbour* [cranes](http://x.example) rose in 2020. \x1b[2JThe end is near."
    Path("-1_.txt").write_text(text)
    command = ("summarize", "./-1_.txt", *server.flags)
    assert "\x1b" not in sumtk(*command).out
    page = MarkdownIt().render(sumtk(*command, "--format", "markdown").out)
    assert "of &lt;b&gt;the&lt;/b&gt; *harbour* [cranes](http://x.example) rose in 2020." in page
    sumtk(*command, "--output", "out.csv")
    (row,) = csv.DictReader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert row["id"] == "'-1_.txt" and row["summary"].startswith("'=SUM") and "[¶ 1]" in row["with_citations"]


def test_the_config_file_names_the_writer_for_python_too(sumtk, server, folder, monkeypatch):
    Path("config.toml").write_text(f'endpoint = "{server.url}"\nmodel = "stand-in"')
    monkeypatch.setenv("SUMTK_CONFIG", os.fspath(Path("config.toml").resolve()))
    record = json.loads(sumtk("summarize", folder, "--digest", "--format", "jsonl").out)
    assert HARBOUR in server.texts
    assert package.Summarizer.default().brief(folder).record() == record


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.pdf"], "missing.pdf"),
        (["rows.csv"], "sumtk generate --input rows.csv"),
        (["in/a.txt", "--output", "in/a.txt"], "a.txt"),
        (["in", "--output", "in/brief.md"], "inside the input folder"),
        (["in", "--output", "brief.docx"], ".md, .html"),
        (["in", "--words", "0"], "--words"),
    ],
)
def test_refusals_come_before_any_work(sumtk, server, folder, arguments, cause):
    Path("rows.csv").write_text("text\nOne.\n")
    assert cause in sumtk("summarize", *arguments, *server.flags, fails=True).err
    assert not server.texts and Path("in/a.txt").read_text() == HARBOUR


def test_a_failure_leaves_an_earlier_output_alone(sumtk, server):
    Path("brief.md").write_text("kept")
    sumtk("summarize", "missing.pdf", "--output", "brief.md", *server.flags, fails=True)
    assert Path("brief.md").read_text() == "kept"
