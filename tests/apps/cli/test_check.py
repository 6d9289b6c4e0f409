import io
import json
from pathlib import Path

import pytest
from judges import word_checker

import sumtk as package
from sumtk.apps.api import checking
from sumtk.apps.cli.generating.briefs import write_briefs
from sumtk.documents.reading import read_document
from sumtk.scoring.checking.checker import Checker
from sumtk.summarizing.briefs.brief import Brief

SOURCE = "The council approved the budget on Tuesday.\r\nIt gives  40 million to schools."
SUMMARY = "# Key points\n- The budget was approved [p. 1].\n- It gives 70 million to schools."
PAIR = "--source", "source.txt", "--summary", "brief.md"


@pytest.fixture(autouse=True)
def _files_and_no_models(sumtk, monkeypatch):
    monkeypatch.setattr(Checker, "open", lambda name, device, threshold=0.5: word_checker(threshold))
    Path("source.txt").write_text(SOURCE)
    Path("brief.md").write_text(SUMMARY, encoding="utf-8-sig")
    yield
    checking._kept.cache_clear()


def test_the_terminal_shows_verdict_evidence_and_what_is_missing(sumtk):
    result = sumtk("check", *PAIR)
    heading, true, false = (block.splitlines() for block in result.out.strip().split("\n\n"))
    assert heading[0].split() == ["unchecked", "Key", "points"]
    assert true[0].startswith("supported") and true[0].endswith("The budget was approved.")
    assert false[0].startswith("UNSUPPORTED") and false[1].endswith("Not in the source: 70 million")
    assert false[2].endswith("[¶ 1] It gives 40 million to schools.")
    assert "Checked 2 sentence(s): 1 unsupported" in result.err


def test_strict_fails_a_script_after_writing_all(sumtk):
    assert sumtk("check", *PAIR, "--strict", "--output", "out.jsonl", fails=True).code == 3
    assert len(json.loads(Path("out.jsonl").read_text())["sentences"]) == 3
    sumtk("check", *PAIR, "--strict", "--threshold", 0)


def test_strict_does_not_pass_a_summary_that_could_not_be_checked(sumtk):
    Path("brief.md").write_text("La bibliothèque sera fermée pendant les travaux et le maire a démissionné.")
    result = sumtk("check", *PAIR, "--strict", fails=True)
    assert result.code == 3 and result.out.startswith("unchecked")


def test_a_transcript_gives_times_and_a_summary_may_be_piped(sumtk, monkeypatch):
    Path("talk.srt").write_text("1\n00:12:05,000 --> 00:12:09,000\nWe shut the port on Monday.\n")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"The port shut \x1b[2J.")))
    shown = sumtk("check", "--source", "talk.srt", "--summary", "-").out
    assert "[12:05] We shut the port on Monday." in shown and "\x1b" not in shown


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_brief_of_sumtks_own_passes_with_its_name_and_notes(sumtk, format):
    document = read_document(Path("source.txt"), "the minutes.txt")
    (verdicts,) = word_checker().check(document, ["The budget was approved."])
    notes = ("Page 7 is a scan. It was not read.", "Ask for more --words.")
    with Path("brief.md").open("w", encoding="utf-8") as file:
        write_briefs([Brief(document.id, (document,), tuple(verdicts), notes)], format, file, None, is_one=False)
    record = json.loads(sumtk("check", *PAIR, "--strict", "--format", "jsonl").out)
    assert [each["verdict"] for each in record["sentences"]] == ["unchecked", "supported", "unchecked", "unchecked"]


def test_each_row_of_a_table_gets_the_record_that_python_gives(sumtk):
    rows = [{"source": SOURCE, "summary": SUMMARY}, {"source": SOURCE, "summary": ""}]
    Path("pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    records = list(map(json.loads, sumtk("check", "--input", "pairs.jsonl", "--format", "jsonl").out.splitlines()))
    assert records == package.check(SOURCE, [SUMMARY, ""])
    assert records[1] == {"support": None, "sentences": []}
    evidence = records[0]["sentences"][2]["evidence"][0]
    assert SOURCE[evidence["start"] : evidence["end"]] == evidence["text"] == "It gives  40 million to schools."

    Path("pairs.csv").write_text("a,b\nThe port shut.,The port shut on Monday.\n")
    shown = sumtk("check", "--input", "pairs.csv", "--source-field", "b", "--summary-field", "a").out
    assert shown.startswith("Row 1\n\nsupported")


def test_python_reads_a_path_and_refuses_what_is_no_text():
    assert package.check(Path("source.txt"), "The budget was approved.")["sentences"][0]["verdict"] == "supported"
    with pytest.raises(package.SumtkError, match="No such file"):
        package.check(Path("none.txt"), "It rained.")
    with pytest.raises(TypeError, match="one source"):
        package.check([SOURCE], [SUMMARY])
    with pytest.raises(TypeError, match="Did you mean threshold"):
        package.check(SOURCE, SUMMARY, treshold=0.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (PAIR[:2], "--summary"),
        ((*PAIR, "--input", "source.txt"), "or a table"),
        ((*PAIR, "--output", "brief.md"), "different files"),
        ((*PAIR, "--summary-field", "a"), "is for a table"),
        ((*PAIR, "--threshold", 50), "--threshold"),
        (("--source", "-", "--summary", "-"), "Only one"),
        (("--source", ".", "--summary", "brief.md"), "is a folder"),
        (("--source", "source.txt", "--summary", "blank.txt", "--strict"), "blank.txt holds no text"),
        (("--source", "source.txt", "--summary", "out.jsonl"), "is a table"),
        (("--input", "source.txt"), "is not a table"),
    ],
)
def test_a_slip_is_named(sumtk, arguments, message):
    Path("blank.txt").write_text(" \n")
    assert message in sumtk("check", *arguments, fails=True).err
