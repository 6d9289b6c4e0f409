import csv
import io
import json
from email.message import EmailMessage
from pathlib import Path

import pytest

LEAD = ["generate", "--baseline", "lead", "--input", "in"]


@pytest.mark.parametrize(
    ("flags", "start"),
    [
        (["--output", "out.csv"], 'text,"summary"'),
        (["--output", "OUT.JSONL"], '{"summary": "One."'),
        (["--output", "out.json"], '{"summary": "One."'),
        (["--output", "out.txt"], "One."),
        (["--output", "out.csv", "--format", "text"], "One."),
    ],
)
def test_the_suffix_chooses_the_format(sumtk, flags, start):
    Path("in").write_text("One.\n")
    assert not sumtk(*LEAD, *flags).err
    assert Path(flags[1]).read_text(encoding="utf-8-sig").startswith(start)


def test_a_field_that_first_appears_late_gets_its_column(sumtk):
    rows = [{"text": "One."}] * 40 + [{"text": "Two.", "late": 1}, {"Late": 2, "text": "Three.", "summary": "Own."}]
    Path("in").write_text("".join(json.dumps(row) + "\n" for row in rows))
    table = list(csv.reader(io.StringIO(sumtk(*LEAD, "--input-format", "jsonl", "--format", "csv").out)))
    assert table[:2] == [["text", "late", "summary", "generated_summary"], ["One.", "", "", "One."]]
    assert table[-2:] == [["Two.", "1", "", "Two."], ["Three.", "2", "Own.", "Three."]]


def test_text_is_not_written_under_the_name_of_a_binary_format(sumtk):
    Path("in").write_text("One.\n")
    assert "ends in .csv" in sumtk(*LEAD, "--output", "out.xlsx", fails=True).err
    assert not Path("out.xlsx").exists()


def test_a_record_says_what_was_not_read(sumtk):
    mail = EmailMessage()
    mail.set_content("The budget is attached, and we vote on it on Friday.")
    mail.add_attachment(b"1,2", maintype="application", subtype="octet-stream", filename="budget.xlsx")
    Path("in.eml").write_bytes(mail.as_bytes())
    record = json.loads(sumtk(*LEAD, "--input", "in.eml", "--format", "jsonl").out)
    assert "budget.xlsx" in record["warnings"][0]
