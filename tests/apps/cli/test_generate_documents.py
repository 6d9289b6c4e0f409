import csv
import gzip
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sumtk.documents import file
from sumtk.documents.reading import read_document

LEAD = ["generate", "--baseline", "lead"]


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def rows(text):
    return list(csv.reader(io.StringIO(text)))


def test_a_folder_gives_one_summary_for_each_document_in_name_order(sumtk):
    write({"in/b.TXT": "Two\nlines.", "in/a/z.md": "# *Deep*", "in/a.txt": "", "in/c.txt.gz": gzip.compress(b"Zip.")})
    write({"in/style.css": "p {}", "in/.git/notes.txt": "Hidden.", "in/._b.txt": b"\0"})
    Path("in/loop").symlink_to(".")
    result = sumtk(*LEAD, "--input", "in", "--format", "jsonl")
    found = [(each["id"], each["summary"]) for each in records(result.out)]
    assert found == [("a.txt", ""), ("a/z.md", "Deep."), ("b.TXT", "Two lines."), ("c.txt.gz", "Zip.")]
    assert "skipped 4 other file(s)" in result.err
    assert sumtk(*LEAD, "--input", "in").out == "\nDeep.\nTwo lines.\nZip.\n"


def test_a_file_that_cannot_be_read_is_named_and_keeps_its_place(sumtk, monkeypatch):
    monkeypatch.setattr(file, "MAX_DOCUMENT", 20)
    write({"in/1.txt": b"caf\xe9", "in/2.txt": "Fine.", "in/3.txt": b"a\0b", "in/4.txt": "Long.\n" * 9})
    Path("in/5.txt").symlink_to("nowhere")
    os.mkfifo("in/6.txt")
    result = sumtk(*LEAD, "--input", "in", "--format", "jsonl", "--output", "out", "--resume", fails=True)
    found = records(Path("out").read_text())
    assert [each["summary"] for each in found] == ["", "Fine.", "", "", "", ""]
    causes = ["apply to every file", "", "not plain text", "over the limit", "No such file", "not an ordinary file"]
    for each, cause in zip(found, causes, strict=True):
        assert cause in each.get("error", "") and (f"in/{each['id']}" in result.err) == bool(cause)


def test_a_folder_of_stories_reads_as_stories(sumtk):
    write({"in/a.story": "A caption\n\nMore.\n\n@highlight\n\nGist", "in/README.txt": "Not news."})
    result = sumtk(*LEAD, "--input", "in")
    assert result.out == "A caption. More.\n" and "skipped 1 other file(s), first README.txt" in result.err


def test_whole_file_reads_a_file_or_stdin_however_it_was_saved(sumtk, monkeypatch):
    text = "A title\nThe first sentence is wrapped after Mr.\nSmith, and it goes on for a long while.\n\n- Two\n- Three"
    expected = "The first sentence is wrapped after Mr. Smith, and it goes on for a long while. Two. Three.\n"
    for saved in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16")):
        write({"report": saved})
        assert sumtk(*LEAD, "--input", "report", "--whole-file").out == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert rows(sumtk(*LEAD, "--whole-file", "--format", "csv").out) == [["id", "summary"], ["stdin", expected.strip()]]


def test_markdown_gives_its_prose(tmp_path):
    (tmp_path / "a.md").write_text(
        "---\ntitle: Hidden\n---\n# Sales of `x`\n\n**Acme** <IBM> [grew](page.html) ![chart](c.png)\nby 5 &amp; "
        "<b>more</b>\n\n```\ncode()\n```\n\n<!-- a note -->\n\n<details>Also</details>\n\n"
        "- one\n- two!\n\n| a | b |\n|---|---|\n| 1 | 2 |\n"
    )
    document = read_document(tmp_path / "a.md", "a.md")
    assert document.text.split("\n\n") == [
        "Sales of x", "Acme <IBM> grew by 5 & more", "code()", "Also", "one", "two!", "a | b", "1 | 2",
    ]  # fmt: skip
    assert document.prose().text.split("\n\n") == ["Acme <IBM> grew by 5 & more", "Also.", "one.", "two!"]


def test_markdown_lists_end_their_sentences(tmp_path):
    (tmp_path / "a.md").write_text(
        "Steps[^1]\n1. Install\n\n   Restart\n2. Systems\n   - [x] Linux\n\n[^1]: A note here.\n"
    )
    document = read_document(tmp_path / "a.md", "a.md")
    assert document.prose().text.split() == ["Steps.", "Install.", "Restart.", "Systems.", "Linux."]
    assert document.text.endswith("\nA note here.") and document.blocks[-1].kind == "note"


def test_likely_slips_get_a_hint(sumtk):
    write({"wrapped.txt": "The council met on Monday and\nvoted to close the old\nbridge.\n"})
    write({"lower.txt": "the council met\nthe bridge closed\n", "cased.txt": "Council meets\nBridge closes\n"})
    result = sumtk(*LEAD, "--input", "wrapped.txt", "--output", "out.csv")
    assert "--whole-file" in result.err
    for name in ("lower.txt", "cased.txt"):
        assert sumtk(*LEAD, "--input", name, "--output", "out.csv", "--format", "csv").err == ""
    assert "--pretrained google/flan-t5-small" in sumtk("generate", "google/flan-t5-small", fails=True).err


@pytest.mark.parametrize("reference", ["summary", "highlights"])
def test_score_takes_the_new_column_of_a_csv_for_the_systems(sumtk, reference):
    write({"in.csv": f"text,{reference}\nCats sleep all day.,Dogs sleep at night.\n"})
    sumtk(*LEAD, "--input", "in.csv", "--format", "csv", "--output", "out.csv")
    scores = json.loads(sumtk("score", "--hyp", "out.csv", "--ref", "in.csv", "--json").out)
    assert scores["rouge1"]["f1"] == pytest.approx(25)
    assert json.loads(sumtk("score", "--hyp", "out.csv", "--ref", "out.csv", "--json").out) == scores


@pytest.mark.parametrize(
    ("given", "output"),
    [("in.txt", "out.csv"), ("in.csv", "out.csv"), ("first.csv", "out.csv"), ("in.txt", "out.jsonl")],
)
def test_generated_summaries_are_references_only_by_name(sumtk, given, output):
    write({"in.txt": "One two.\n", "in.csv": 'text,"gold, by hand"\nOne two.,One.\n', "other": "Two.\n"})
    write({"first.csv": sumtk(*LEAD, "--input", "in.csv", "--format", "csv").out})
    sumtk(*LEAD, "--input", given, "--output", output)
    score = "score", "--hyp", "other", "--ref", output
    assert "sumtk generate wrote 'summary'" in sumtk(*score, fails=True).err
    sumtk(*score, "--ref-field", "summary")


@pytest.mark.parametrize("header", ["text,summary", '"text","summary"', "\ufefftext,summary", 'text;"summary"'])
def test_other_writers_summaries_are_references(sumtk, header):
    write({"ref.csv": f"{header}\na{';' if ';' in header else ','}Two.\n", "other": "Two.\n"})
    assert json.loads(sumtk("score", "--hyp", "other", "--ref", "ref.csv", "--json").out)["rouge1"]["f1"] == 100


def test_scoring_the_generated_column_against_itself_is_refused(sumtk):
    write({"in.csv": "text,gold\nOne two three.,One four.\n"})
    sumtk(*LEAD, "--input", "in.csv", "--format", "csv", "--output", "out.csv")
    score = "score", "--hyp", "out.csv", "--ref", "out.csv"
    assert "--ref-field" in sumtk(*score, fails=True).err
    sumtk(*score, "--ref-field", "gold")


def test_csv_has_the_inputs_columns_and_runs_no_formula(sumtk):
    write({"in.csv": ';text;Summary;n\n007;"=1+1\nMore, ""é"".";@ref;-5\n2;Short.\n'})
    sumtk(*LEAD, "--input", "in.csv", "--format", "csv", "--output", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert rows(Path("out.csv").read_text(encoding="utf-8-sig")) == [
        ["", "text", "Summary", "n", "generated_summary"],
        ["007", '\'=1+1\nMore, "é".', "'@ref", "-5", '\'=1+1 More, "é".'],
        ["2", "Short.", "", "", "Short."],
    ]


def test_csv_from_other_formats(sumtk):
    def table(name, *flags):
        return sumtk(*LEAD, "--input", name, "--format", "csv", *flags)

    write({"lines": "One.\n\n", "bare.csv": "3,One.\n"})
    assert rows(table("lines").out) == [["text", "summary"], ["One.", "One."], ["", ""]]
    assert rows(table("bare.csv", "--no-header", "--source-field", 2).out)[0] == ["field_1", "field_2", "summary"]
    first = '{"text": ["A b.", "C."], "n": 1.50, "more": {"x": [1, null]}, "ok": true}\n'
    write({"in.jsonl": first + '{"text": "D."}\n' * 30 + '{"text": "E.", "late": 1}\n'})
    result = table("in.jsonl")
    assert rows(result.out)[1:3] == [
        ['["A b.", "C."]', "1.50", '{"x": [1, null]}', "true", "", "A b. C."],
        ["D.", "", "", "", "", "D."],
    ]


def test_csv_from_parquet(sumtk):
    arrow = pytest.importorskip("pyarrow")
    pytest.importorskip("pyarrow.parquet").write_table(arrow.table({"n": [7], "text": ["One."]}), "in.parquet")
    assert sumtk(*LEAD, "--input", "in.parquet", "--format", "csv").out == 'n,text,"summary"\n7,One.,One.\n'


def test_a_model_reads_documents_in_pieces_within_a_length(sumtk, trained):
    write({"in/long.txt": "zebra ab cd ef gh .\n" * 3 + "quux ab cd ef gh .\n" * 3, "in/short.md": "yak ab cd ef ."})
    command = ["generate", trained, "--input", "in", "--max-source-len", 20]
    cut = sumtk(*command, "--format", "csv", "--nbest", 2, "--long", "cut")
    assert "first long.txt" in cut.err and "--long whole" in cut.err and "quux" not in cut.out
    assert rows(cut.out)[0] == ["id", "summary", "summary_2"]
    command += ["--long", "chunks"]
    long, short = records(sumtk(*command, "--format", "jsonl", "--report", "page.html").out)
    assert long["summary"].startswith("zebra") and "quux" in long["summary"] and not long["source_truncated"]
    assert short["summary"] == rows(cut.out)[2][1]
    assert Path("page.html").read_text().count("<h2>") == 4  # the long text, its two pieces, the short
    sumtk(*command, "--max-words", 2, "--output", "out", "--resume")
    assert all(0 < len(line.split()) <= 2 for line in Path("out").read_text().splitlines())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--input", "in", "--source-field", "text"], "--source-field has no effect on documents"),
        (["--input", "in", "--output", "in/new.txt"], "lies inside the input folder"),
        (["in/a.txt"], "Did you mean --input in/a.txt?"),
        (["--input", "other"], "holds no PDF"),
        (["--input", "missing", "--whole-file"], "missing"),
        (["--beam", 3], "--beam has no effect with --baseline"),
        (["--lm", "lm"], "--lm has no effect with --baseline"),
        (["checkpoints"], "not both"),
        (["--max-words", 0], "at least 1"),
    ],
)
def test_refusals(sumtk, flags, message):
    write({"in/a.txt": "One.", "other/a.css": ""})
    assert message in sumtk(*LEAD, *flags, fails=True).err


def test_a_baseline_never_imports_torch():
    script = """
import sys
sys.modules["torch"] = None
from sumtk.apps.cli.main import main
main(["generate", "--baseline", "lexrank"])
"""
    result = subprocess.run([sys.executable, "-c", script], input="One. Two.\n", capture_output=True, text=True)
    assert result.stdout == "One. Two.\n", result.stderr
