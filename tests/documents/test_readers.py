import csv
import gzip
import io
import json
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from texts import read_column

from sumtk.core.errors import SumtkError
from sumtk.documents.lines import MAX_TEXT, read_lines
from sumtk.documents.readers import ReadOptions
from sumtk.documents.tables import records

SOURCES = ['Zoë said, "sales rose"; others did not.', "Rain fell.\nRoads closed."]
TARGETS = ["Sales rise, says Zoë", "Rain\nClosures"]
ROWS = [{"id": n, "article": s, "summary": t} for n, (s, t) in enumerate(zip(SOURCES, TARGETS, strict=True))]


def table(header=("id", "article", "summary"), delimiter=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end).writerows([header, *(row.values() for row in ROWS)])
    return text.getvalue()


def columns(path, source=None, target=None, **options):
    options = ReadOptions(**options)
    return list(read_column(path, "source", source, options)), list(read_column(path, "target", target, options))


def test_lines_end_only_at_line_feeds(saved):
    path = saved("a.txt", "\ufeffa\rb\u2028c\x85d\x0ce\r\n\nlast")
    assert list(read_lines(path)) == ["a\rb\u2028c\x85d\x0ce", "", "last"]


def test_a_bad_byte_is_reported_on_its_own_line(saved):
    path = saved("a.txt", b"fine\n" * 5000 + "café\n".encode("cp1252"))
    with pytest.raises(SumtkError, match=r"a\.txt, line 5001.*--encoding"):
        list(read_lines(path))
    assert list(read_lines(path, "cp1252"))[-1] == "café"


def test_standard_input_gives_a_line_before_the_next_is_typed(monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # reading ahead would then fail, and not hang
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as keyboard:
        monkeypatch.setattr(sys, "stdin", stdin)
        lines = read_lines(None)
        for typed in ("", "one", "twö"):
            keyboard.write(typed.encode() + b"\n")
            assert next(lines) == typed
        lines.close()
        assert not stdin.closed


FORMS = {
    "plain.csv": table(),
    "excel.CSV": "\ufeff" + table(delimiter=";", end="\r\n"),
    "declared.csv": "sep=;\n" + table(delimiter=";"),
    "names.csv": table(("", " Article ", "SUMMARY")),
    "title.csv": "Summary,,\nExported on Monday, by Ann, at noon\n\n" + table(),
    "gaps.csv": table().replace("\n1,", "\n\n \n1,") + "\n \n",
    "joined.csv": table().replace("\n1,", "\nid,article,summary\n1,"),
    "wide.csv": table().encode("utf-16"),
    "bars.csv": "Source|Reuters\n\n" + table(delimiter="|"),
    "tabs.tsv": table(delimiter="\t"),
    "packed.csv.gz": gzip.compress(table().encode()),
    "rows.jsonl": "\n\n".join(map(json.dumps, ROWS)),
    "rows.json": "\n".join(map(json.dumps, ROWS)),
    "list.json": json.dumps(ROWS, indent=2),
    "list.jsonl": json.dumps(ROWS),
    "wrapped.json": json.dumps({"title": "News", "data": ROWS}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_table_reads_alike(saved, name):
    assert columns(saved(name, FORMS[name])) == (SOURCES, TARGETS)


@given(st.lists(st.tuples(*[st.text(st.sampled_from('ab ,;|\t"\n\u2028')).map("x{}".format)] * 2), min_size=1))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows):
    for delimiter in ",;":
        path = tmp_path_factory.mktemp("csv") / "a.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows([("text", "title"), *rows])
        assert list(zip(*columns(path), strict=True)) == rows


def test_parquet(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.table({"document": [["A.", "B."], None], "summary": ["a", "b"]}), tmp_path / "a.parquet")
    assert columns(tmp_path / "a.parquet") == ([["A.", "B."], ""], ["a", "b"])
    (tmp_path / "b.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-20])
    with pytest.raises(SumtkError, match="not a whole Parquet file"):
        columns(tmp_path / "b.parquet")


@pytest.mark.parametrize("second", ['"No" he said', 'He is 6 feet 2"'])
def test_stray_quotes_in_a_tsv_file_swallow_no_row(saved, second):
    path = saved("a.tsv", f'text\ttitle\n"It rained\tRain\n{second}\tMan\n')
    with pytest.raises(SumtkError, match=r"line 2: a quotation mark.*--no-quoting"):
        columns(path)
    assert columns(path, quoting=False) == (['"It rained', second], ["Rain", "Man"])


def test_numbered_fields(saved):
    short = saved("short.csv", "1,Rain,It rained\n2,Sun,It shone\n")
    assert columns(short, "3", "2", header=False) == (["It rained", "It shone"], ["Rain", "Sun"])
    assert columns(short, "3", "2") == (["It shone"], ["Sun"])
    long = saved("long.csv", "1,Rain,It rained all day in the north of the country\n2,Sun,It shone\n")
    assert columns(long, "3", "2")[1] == ["Rain", "Sun"]


def test_lcsts_is_not_xml_and_can_be_filtered(saved):
    document = "<doc id={0}>\n <human_label>{0}</human_label>\n <summary>\n  甲<{0}&\n </summary>\n"
    document += " <short_text>\n  乙{0}\n </short_text>\n</doc>\n"
    path = saved("PART_III.txt", "".join(map(document.format, (2, 3))))
    assert columns(path) == (["乙2", "乙3"], ["甲<2&", "甲<3&"])
    assert columns(path, min_rating=3) == (["乙3"], ["甲<3&"])


def test_stories(saved, tmp_path):
    saved("b.story", "Later.\n\n@highlight\n\nThird")
    saved("a.story", "One.\n\nTwo.\n\n@highlight\n\nFirst\n\n@highlight\n\nSecond\n")
    assert columns(tmp_path) == (["One.\nTwo.", "Later."], ["First.\nSecond.", "Third."])


MISTAKES = {
    "unusual.csv": ("body,gist\na,b\n", r"--source-field.*\n.*1 'body', 2 'gist'"),
    "two.csv": ("text,title,summary\na,b,c\n", "'title' and 'summary' could each be the target"),
    "ragged.csv": ("text,title\na,b\nc, and d,e\n", "line 3: 3 fields"),
    "open.csv": ('text,title\na,b\n"c,d\ne,f\n', "line 3: a quotation mark"),
    "long.csv": (f"text,title\n{'a' * (MAX_TEXT + 1)},b\n", "line 2.*limit of 1,000,000"),
    "long.jsonl": (json.dumps({"text": "a" * (MAX_TEXT + 1)}), "line 1.*limit of 1,000,000"),
    "long.txt": ("a\n" + "a" * (MAX_TEXT + 1), "line 2.*limit of 1,000,000"),
    "broken.jsonl": ('{"text": "a"}\n{"text": \n', "line 2.*not valid JSON"),
    "nested.jsonl": ('{"text": {"body": "a"}}\n', "line 1.*an object, not text"),
    "columns.json": ('{"text": ["a", "b"], "title": ["c", "d"]}', "not a list of rows"),
    "cut.txt.gz": (gzip.compress(b"a\n" * 100)[:-12], "not a whole gzip file"),
    "cut.txt": ("<doc id=0>\n<summary>a</summary>\n<doc id=1>\n", "line 1: not a whole <doc>"),
    "wide.csv": ("text,title\n".encode("utf-16-le"), "--encoding"),
    "twice.txt": ("<doc id=0><summary>a</summary></doc><doc id=1><summary>b</summary></doc>", "line 1: not a whole"),
    "shifted.csv": ("text,title,\nRain, they say,Rain,\n", "line 2: 3 fields"),
    "unnamed.csv": ("id,text,gist\n1,a,b\n2,c,title\n", "no field has a usual name for the target"),
    "splits.json": ('{"title": "x", "train": [{"text": "a"}], "test": [{"text": "b"}]}', "not a list of rows"),
    "book.xlsx": (b"PK", "Save it as CSV"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes_name_the_file_and_the_cause(saved, name):
    content, cause = MISTAKES[name]
    with pytest.raises(SumtkError, match=f"{name}.*{cause}"):
        columns(saved(name, content))


def test_a_field_at_the_limit_is_read(saved):
    assert columns(saved("a.csv", f"text,title\n{'a' * MAX_TEXT},b\n")) == (["a" * MAX_TEXT], ["b"])


def test_a_field_of_a_plain_file_is_refused(saved):
    with pytest.raises(SumtkError, match="--source-field has no effect"):
        read_column(saved("a.txt", "a\n"), "source", "text", ReadOptions())


def test_a_quoted_tab_can_be_declared(saved):
    path = saved("a.tsv", 'text\ttitle\n"a\tb\nc"\td\n')
    assert columns(path, quoting=True) == (["a\tb\nc"], ["d"])


def test_a_quotation_in_one_row_of_a_tsv_leaves_the_others_quoted(saved):
    path = saved("a.tsv", 'text\ttitle\n"No," he said\t"A ""no"""\n"Rain\nfell"\tRain\n')
    assert columns(path) == (['"No," he said', "Rain\nfell"], ['A "no"', "Rain"])


def test_without_a_header_another_delimiter_serves_only_if_the_formats_own_cannot(saved):
    path = saved("a.csv", "It rained;Rain\nIt shone, too;Sun\n")
    assert columns(path, "1", "1", header=False, delimiter=";")[0] == ["It rained", "It shone, too"]
    assert list(read_column(path, "target", "2", ReadOptions(header=False))) == ["Rain", "Sun"]


def test_a_long_first_row_can_be_declared_the_header(saved):
    path = saved("a.csv", "What did the article say about the weather,Gist\nIt rained,Rain\n")
    assert columns(path, "1", "2", header=True) == (["It rained"], ["Rain"])


def test_the_names_of_json_keys_are_compared_once_each(saved, monkeypatch):
    keys = 500
    path = saved("a.jsonl", json.dumps({"text": "a", **dict.fromkeys(map(str, range(keys)))}))
    compared = []
    original = records.plain_name
    monkeypatch.setattr(records, "plain_name", lambda name: compared.append(name) or original(name))
    assert list(read_column(path, "source", None, ReadOptions())) == ["a"]
    assert len(compared) < 5 * keys


@pytest.mark.parametrize("stop", [".", " ."], ids=["raw", "tokenized"])
def test_a_caption_does_not_run_into_the_next_sentence(saved, tmp_path, stop):
    path = saved("a.story", f'A ferry in port\n\nIt left{stop}\n\n"Go"\n\nWhy?\n\n@highlight\n\nFerry leaves\n')
    wanted = [f'A ferry in port{stop}\nIt left{stop}\n"Go"\nWhy?'], [f"Ferry leaves{stop}"]
    assert columns(tmp_path) == wanted
    assert columns(path) == wanted


def test_utf_32_is_not_taken_for_utf_16(saved):
    path = saved("a.txt", "Zoë's\nrain\n".encode("utf-32"))
    assert list(read_lines(path, "utf-32")) == ["Zoë's", "rain"]
    with pytest.raises(SumtkError, match="--encoding"):
        list(read_lines(path))


@pytest.mark.parametrize("invisible", ["\0", "\x1b[0m", "\u200b"])
def test_a_stop_before_something_invisible_is_not_doubled(saved, invisible):
    assert columns(saved("a.story", f"It left.{invisible}"))[0] == [f"It left.{invisible}"]
