import csv
import io
import json
from pathlib import Path

import pytest

LEAD = ["generate", "--baseline", "lead", "--input", "in"]


@pytest.mark.parametrize(
    ("flags", "start"),
    [
        (["--output", "out.csv"], "text,summary"),
        (["--output", "OUT.JSONL"], '{"summary": "One."'),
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
