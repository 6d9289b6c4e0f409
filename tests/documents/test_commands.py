"""Tables through `score`, `generate` and `tune`. A score of 100 by characters shows that each row was read whole."""

import json
from pathlib import Path

import pytest

TEXTS = "rain fell\nsnow fell\n"
JSONL = '{"summary": "rain fell", "score": -1}\n{"summary": "snow fell", "score": -2}\n'
CSV = "id,summary\n1,rain fell\n2,snow fell\n"
TSV = CSV.replace(",", "\t")


@pytest.fixture
def scored(sumtk):
    def run(*arguments):
        result = sumtk("score", "--json", "--resamples", 0, "--protocol", "lcsts", *arguments)
        return json.loads(result.out) | {"log": result.err}

    return run


@pytest.fixture
def reads_as(scored, saved):
    def check(texts, *arguments):
        found = scored("--hyp", saved("wanted", texts), *arguments)
        assert found["count"] == len(list(filter(None, texts.splitlines())))  # blank on both sides is no example
        assert found["rouge2"]["f1"] == 100
        return found["log"]

    return check


@pytest.mark.parametrize("mark", ["|", ";"])
def test_without_a_header_no_row_is_dropped_or_cut(reads_as, saved, mark):
    texts = f"Rain fell\nSnow fell {mark} Reuters\nSun shone {mark} AP\n"
    assert reads_as(texts, "--ref", saved("a.csv", texts), "--no-header", "--ref-field", 1) == ""


def test_a_mark_in_every_row_is_warned_of(reads_as, saved):
    texts = "Snow fell | Reuters\nSun shone | AP\n"
    arguments = "--ref", saved("a.csv", texts), "--no-header", "--ref-field", 1
    assert "--delimiter" in reads_as(texts, *arguments)
    assert reads_as("Snow fell\nSun shone\n", *arguments, "--delimiter", "|") == ""


@pytest.mark.parametrize("summaries", ["Rain\ntitle\nSun\n", "title\nRain\nSun\n"])
def test_a_summary_that_is_a_usual_name_is_no_header(reads_as, saved, summaries):
    rows = [f"It was so all day in the north of the country,{summary}\n" for summary in summaries.split()]
    reads_as(summaries, "--ref", saved("a.csv", "".join(rows)), "--ref-field", 2)


def test_a_lone_cell_that_repeats_the_header_is_a_row(reads_as, saved):
    reads_as("Rain\ntitle\n", "--ref", saved("a.csv", "title\nRain\ntitle\n"))


@pytest.mark.parametrize(
    "table", ['summary\nRain\n""\nSun\n', "summary\nRain\n\nSun\n\n", "text,summary\na,Rain\n,\n\nb,Sun\n"]
)
def test_an_empty_row_keeps_its_place(reads_as, saved, table):
    assert "keep their place" in reads_as("Rain\n\nSun\n", "--ref", saved("a.csv", table))


def test_the_json_lines_of_generate_are_known_on_stdin(scored, saved, piped):
    piped(JSONL)
    assert scored("--ref", saved("ref.txt", TEXTS))["rouge2"]["f1"] == 100


@pytest.mark.parametrize(("kind", "table"), [("csv", CSV), ("tsv", TSV), ("jsonl", JSONL)])
def test_the_format_names_the_table_among_plain_files(scored, saved, piped, kind, table):
    piped(table)
    assert scored("--ref", saved("ref.txt", TEXTS), "--input-format", kind)["rouge2"]["f1"] == 100
    piped(TEXTS)
    assert scored("--ref", saved("ref.txt", table), "--input-format", kind)["rouge2"]["f1"] == 100


def test_parquet_on_stdin(scored, saved, piped, tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.table({"summary": TEXTS.splitlines()}), tmp_path / "table")
    piped((tmp_path / "table").read_bytes())
    assert scored("--ref", saved("ref.txt", TEXTS), "--input-format", "parquet")["rouge2"]["f1"] == 100


@pytest.mark.parametrize("table", [CSV, TSV, CSV.replace(",", ";")])
def test_a_header_is_not_taken_for_prose(sumtk, saved, table):
    arguments = "score", "--hyp", saved("a.txt", table), "--ref", "a.txt"
    assert "--input-format" in sumtk(*arguments, fails=True).err
    assert "count:3" in sumtk(*arguments, "--input-format", "lines").out


@pytest.mark.parametrize(
    "table",
    [
        "1\train fell\n2\tsnow fell\n",
        '"3","rain fell"\n"4","snow fell"\n',
        "1,rain fell\n2,snow fell\n",
        "body,gist\nit rained,rain\n",
        "summary\nrain fell\n",
        JSONL.replace("summary", "gist"),
        json.dumps([{"summary": "rain fell"}], indent=1),
        json.dumps(TEXTS.splitlines()),
    ],
)
def test_what_seems_a_table_is_warned_of(scored, saved, table):
    arguments = "--hyp", saved("a.txt", table), "--ref", "a.txt"
    assert "read as prose" in scored(*arguments)["log"]
    assert "read as prose" not in scored(*arguments, "--input-format", "lines")["log"]


@pytest.mark.parametrize(
    "text", ["Title, author unknown", "[Video] Rain falls", '"No," he said, "never"', "1,200 flee floods", "你好,世界"]
)
def test_prose_is_not_mistaken_for_a_table(reads_as, saved, text):
    assert reads_as(text + "\n", "--ref", saved("a.txt", text)) == ""


@pytest.mark.parametrize(
    "flags", ["--ref a.csv --ref-field a --ref-field b", "--ref a.csv --ref-field a --ref a.csv --ref-field b"]
)
def test_each_reference_field_is_a_reference(scored, saved, flags):
    saved("a.csv", "a,b\nxy,xz\n")
    found = scored("--hyp", saved("hyp", "xy"), *flags.split())
    assert (found["rouge1"]["recall"], "refs:2" in found["signature"]) == (75, True)


def test_a_dropped_field_is_noted(scored, saved):
    fields = "--hyp-field", "id", "--hyp-field", "summary", "--ref-field", "summary"
    found = scored("--hyp", saved("a.csv", CSV), "--ref", "a.csv", *fields)
    assert found["rouge1"]["f1"] == 100
    assert "summary is used, and not id" in found["log"]


@pytest.mark.parametrize(
    ("written", "named"),
    [
        ("cp1252", "latin-1"),
        ("cp1252", "ISO-8859-1"),
        ("utf-16", "utf-8"),
        ("utf-16", "cp1252"),
        ("utf-8-sig", "cp1252"),
        ("mac-roman", "mac-roman"),
    ],
)
def test_encodings_are_read_as_browsers_read_them(scored, saved, written, named):
    text = "10–15 days at “Zoë’s”\r\n"
    hypothesis = saved("hyp", text.encode("utf-8-sig"))
    found = scored("--hyp", hypothesis, "--ref", saved("ref", text.encode(written)), "--encoding", named)
    assert found["rouge2"]["f1"] == 100


def test_an_unclosed_quote_in_a_tsv_is_reported_and_the_cure_works(sumtk, reads_as, saved):
    path = saved("a.tsv", 'id\tsummary\n1\tRain\n2\t"Snow\n3\tSun\n')
    assert "a.tsv, line 3: a quotation mark" in sumtk("score", "--hyp", path, "--ref", path, fails=True).err
    reads_as('Rain\n"Snow\nSun\n', "--ref", path, "--no-quoting")


def test_generate_answers_each_row_of_a_table_on_stdin(sumtk, trained, saved, piped):
    lines = sumtk("generate", trained, "--input", saved("a.txt", "zebra ab cd .\n\nquux ef gh .\n")).out
    table = 'text\nzebra ab cd .\n""\nquux ef gh .\n'
    assert sumtk("generate", trained, "--input", saved("a.csv", table)).out == lines
    piped(table)
    assert sumtk("generate", trained, "--input-format", "csv").out == lines


def test_tune_reads_tables_as_it_reads_lines(sumtk, trained, saved):
    rows = [{"text": "zebra ab cd .", "summary": "ab cd"}, {"text": "quux ef gh .", "summary": "ef gh"}]
    saved("dev.jsonl", "\n".join(map(json.dumps, rows)))
    for field in ("text", "summary"):
        Path(field).write_text("\n".join(row[field] for row in rows))
    saved("dev.csv", "a,b\n" + "".join(f"{row['text']},{row['summary']}\n" for row in rows))

    def tuned(output, *files):
        return sumtk("tune", trained, "--rounds", 1, "--beam", 4, "--output", output, *files).out

    weights = tuned("plain", "--input", "text", "--ref", "summary")
    assert tuned("named", "--input", "dev.jsonl", "--ref", "dev.jsonl") == weights
    assert tuned("chosen", "--input", "dev.csv", "--ref", "dev.csv", "--source-field", "a", "--ref-field", 2) == weights


def test_an_unreadable_document_is_not_scored_as_blank(sumtk):
    Path("refs").mkdir()
    Path("refs/a.txt").write_text("Boats leave.")
    Path("refs/b.pdf").write_text("%PDF-1.4 and no more")
    Path("hyp").write_text("Boats leave.\nRain falls.\n")
    result = sumtk("score", "--hyp", "hyp", "--ref", "refs", fails=True)
    assert "first b.pdf" in result.err and not result.out
