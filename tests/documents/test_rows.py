"""Every reader gives one record for each row, in its place."""

import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from texts import read_column

from sumtk.documents.pairs import Input, InputOptions

AWKWARD = [
    "title",
    "text",
    "summary",
    "sep=;",
    "a",
    "雨",
    "12",
    " ",
    ",",
    ";",
    "|",
    "\t",
    '"',
    "\n",
    "\u2028",
    "{",
    "<",
]
CELLS = st.lists(st.sampled_from(AWKWARD), max_size=4).map(lambda parts: "".join(parts).strip())
HEADER = ("text", "title")  # a row that equals it is documented as skipped
ROWS = st.lists(st.tuples(CELLS, CELLS).filter(HEADER.__ne__), min_size=1, max_size=8)


def read(path, **options):
    pairs = list(Input.find(path, InputOptions(**options)).pairs(quiet=True))
    assert [pair.number for pair in pairs] == list(range(1, len(pairs) + 1))
    return [(pair.source, *pair.references) for pair in pairs]


def on_one_line(rows):
    return [tuple(cell.replace("\n", "/") for cell in row) for row in rows]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("rows")


def write_table(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


@given(ROWS, st.sampled_from(",;|\t"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_a_table_with_a_header(folder, rows, delimiter, quoting):
    path = write_table(folder / "a.csv", [HEADER, *rows], delimiter=delimiter, quoting=quoting)
    assert read(path, quoting=True) == rows


@given(ROWS, st.sampled_from([("a.csv", ","), ("a.tsv", "\t")]))
def test_a_table_without_one(folder, rows, form):
    name, delimiter = form
    path = write_table(folder / name, rows, delimiter=delimiter)
    assert read(path, header=False, quoting=True, source_field="1", target_field=("2",)) == rows


@given(st.lists(CELLS, min_size=1, max_size=8))
def test_a_table_of_one_column(folder, cells):
    path = write_table(folder / "a.csv", [["text"], *([cell] for cell in cells)])
    assert list(read_column(path, "source", None, InputOptions())) == cells


@given(ROWS)
def test_json_and_json_lines(folder, rows):
    objects = [dict(zip(HEADER, row, strict=True)) for row in rows]
    lines = "\n".join(json.dumps(each, ensure_ascii=False) for each in objects)
    for name, text in (("a.jsonl", lines), ("unnamed", lines), ("a.json", json.dumps(objects, indent=1))):
        (folder / name).write_bytes(text.encode())
        assert read(folder / name) == rows


@given(ROWS)
def test_parquet(folder, rows):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.table(list(map(list, zip(*rows, strict=True))), names=HEADER), folder / "a.parquet")
    assert read(folder / "a.parquet") == rows


@given(ROWS.map(on_one_line))
def test_aligned_lines(folder, rows):
    for suffix, column in zip(("src", "tgt"), zip(*rows, strict=True), strict=True):
        (folder / f"a.{suffix}").write_bytes("".join(cell + "\n" for cell in column).encode())
    assert read(folder / "a", input_format="lines") == rows


@given(ROWS.map(on_one_line))
def test_lcsts(folder, rows):
    document = "<doc id=0>\n<summary>\n{1}\n</summary>\n<short_text>\n{0}\n</short_text>\n</doc>\n"
    (folder / "part").write_bytes("".join(document.format(*row) for row in rows).encode())
    assert read(folder / "part") == rows


@given(ROWS.map(on_one_line))
def test_stories(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("stories")
    rows = [tuple(cell and cell + "." for cell in row) for row in rows]
    for number, row in enumerate(rows):
        (folder / f"{number}.story").write_bytes("\n\n@highlight\n\n".join(row).encode())
    assert read(folder) == rows
