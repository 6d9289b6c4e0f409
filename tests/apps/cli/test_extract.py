import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from made import SCAN, docx, paragraph, pdf, text
from manual import ROOT

LEAD = ["generate", "--baseline", "lead", "--sentences", 1]
FILES = {
    "a.pdf": pdf(text("Bridges", size=18) + text("The bridge shut. It was old.", y=200), SCAN),
    "b.docx": docx(paragraph("Ferries", '<w:outlineLvl w:val="0"/>'), paragraph("The ferry runs. It is new.")),
    "c.html": b"<h1>Roads</h1><p>The road is open. It is wide.</p>",
    "d.vtt": b"WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ada>The bus is late. Again.",
}
FIRSTS = ["The bridge shut.", "The ferry runs.", "The road is open.", "Ada: The bus is late."]


@pytest.fixture
def folder(sumtk):
    Path("in").mkdir()
    for name, content in FILES.items():
        Path("in", name).write_bytes(content)
    Path("firsts").write_text("\n".join(FIRSTS))
    return Path("in")


def test_extract_prints_text_or_blocks(sumtk, folder):
    result = sumtk("extract", "in/a.pdf")
    assert result.out == "Bridges\n\nThe bridge shut. It was old.\n" and "in/a.pdf: page 2 was not read" in result.err
    assert sumtk("extract", "in/c.html", "firsts").out.startswith("==> in/c.html <==\nRoads\n")
    first, *_, last = map(json.loads, sumtk("extract", folder, "--format", "jsonl").out.splitlines())
    assert first["blocks"][1] == {"start": 9, "end": 37, "kind": "prose", "page": 1, "last_page": 1}
    assert last["id"] == "d.vtt" and last["places"] == [{"start": 0, "time": 1, "end_time": 2}]
    assert last["blocks"] == [{"start": 0, "end": 28, "kind": "turn", "speaker": "Ada", "time": 1, "end_time": 2}]


@pytest.mark.parametrize("command", [["extract"], [*LEAD, "--input"]])
def test_each_bad_file_gets_one_line_and_the_rest_go_on(sumtk, folder, command):
    bad = {"0.pdf": pdf(SCAN), "1.pdf": b"<html>", "2.doc": b"", "3.pptx": b"", "4.png": b"", "5.xlsx": b""}
    for name, content in (bad | {"~$b.docx": b"", "c_files/frame.html": b"Advert."}).items():
        Path("in", name).parent.mkdir(exist_ok=True)
        Path("in", name).write_bytes(content)
    result = sumtk(*command, folder, fails=True)
    assert (
        all(first in result.out for first in FIRSTS) and "Advert" not in result.out and "~$b.docx is" not in result.err
    )
    assert [result.err.count(f"in/{name}") for name in bad] == [1] * len(bad)
    for name in bad:
        assert sumtk(*command, f"in/{name}", fails=True).err.count("\n") == 1


def test_generate_takes_documents_singly_or_in_a_folder_and_skips_headings(sumtk, folder):
    assert sumtk(*LEAD, "--input", folder).out.splitlines() == FIRSTS
    assert [sumtk(*LEAD, "--input", folder / name).out.strip() for name in FILES] == FIRSTS
    assert sumtk(*LEAD, "--input", "in/c.html", "--input-format", "lines").out.startswith("<h1>")


def test_score_report_and_tune_take_a_folder(sumtk, folder, trained):
    ends = [" It was old.", " It is new.", " It is wide.", " Again."]
    Path("prose").write_text("\n".join(first + end for first, end in zip(FIRSTS, ends, strict=True)))
    score = "score", "--hyp", "firsts", "--ref", "firsts", "--source"
    assert sumtk(*score, folder).out == sumtk(*score, "prose").out
    sumtk("report", trained, "--input", folder, "--ref", "firsts")
    assert "The ferry runs." in Path("report.html").read_text() and "Ferries" not in Path("report.html").read_text()
    assert "of 4 inputs" in sumtk("tune", trained, "--input", folder, "--ref", "firsts", "--rounds", 1).err


def test_preprocess_pairs_two_folders_by_name(sumtk, folder):
    assert "--only-source" in sumtk("preprocess", "--train", folder, fails=True).err
    folder.rename("train.src")
    Path("train.tgt").mkdir()
    for name, first in zip("abcd", FIRSTS, strict=True):
        Path(f"train.tgt/{name}.txt").write_text(first)
    sumtk("preprocess", "--train", "train", "--valid", "train", "--min-count", 1, "--workers", 1)
    assert Path("text/valid.src").read_text().splitlines()[1] == "the ferry runs . it is new ."
    assert Path("text/valid.tgt").read_text().splitlines()[1] == "the ferry runs ."
    Path("train.tgt/b.txt").rename("train.tgt/bb.txt")
    assert "differ at 'b'" in sumtk("preprocess", "--train", "train", "--destdir", "again", fails=True).err


def test_the_manuals_reader_works_without_torch(sumtk, folder):
    section = (ROOT / "docs/extending.md").read_text().partition("\n## A reader")[2]
    Path("plugins").mkdir()
    Path("plugins/chat.py").write_text(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1])
    Path("in/e.chat").write_text("12\tBo\tThe tram is full.\n")
    script = "import sys; sys.modules['torch'] = None; from sumtk.apps.cli.main import main; main()"
    for command in (["extract"], ["generate", "--baseline", "lead", "--input"]):
        arguments = [sys.executable, "-c", script, *command, "in", "--user-dir", "plugins"]
        out = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
        assert "Bo: The tram is full." in out and "The bridge shut." in out


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.txt", "One.\rTwo.\r", []),
        ("a.txt", "One.\rTwo.", []),
        ("a.csv", "text,n\rOne.,1\rTwo.,2\r", []),
        ("a.csv", 'text,n\r"One.\nMore.",1\rTwo.,2\r', []),
        ("a.csv", '1,One.\r2,"Two.\nMore."\r', ["--no-header", "--source-field", 2]),
        ("a.jsonl", '{"text": "One."}\r{"text": "Two."}\r', []),
    ],
)
def test_lines_may_end_in_cr_alone(sumtk, name, content, flags):
    Path(name).write_bytes(content.encode())
    assert sumtk(*LEAD, "--input", name, *flags).out == "One.\nTwo.\n"
