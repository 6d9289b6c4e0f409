import json
import subprocess
import sys
import typing

import pytest

from sumtk.apps.cli.score import Protocol
from sumtk.scoring import PROTOCOLS


@pytest.fixture
def files(write):
    write("ref", *["boats leave the port"] * 30)
    write("good", *["boats leaving port", "boats leave the port", "the port"] * 10)
    write("poor", *["boats sink", "nothing", "port"] * 10)
    write("source", *["today boats leave the port early"] * 30)


def as_json(sumtk, *arguments):
    return json.loads(sumtk("score", "--json", *arguments).out)


def test_json_holds_unrounded_percentages(sumtk, write):
    found = as_json(sumtk, "--hyp", write("hyp", "a b c"), "--ref", write("ref", "a b"))
    assert found["rouge1"] == pytest.approx({"precision": 66.667, "recall": 100, "f1": 80})
    assert (found["count"], found["rouge2"]["precision"], found["rougeL"]["recall"]) == (1, 50, 100)
    assert "count:1|hash:" in found["signature"]


def test_every_protocol_is_offered():
    assert typing.get_args(Protocol) == tuple(PROTOCOLS)


def test_flags_override_single_settings(sumtk, write):
    texts = "--hyp", write("hyp", "boats went"), "--ref", write("ref", "boat go")
    runs = [], ["--no-stem"], ["--protocol", "cnndm"], ["--protocol", "cnndm", "--no-wordnet"], ["--word-limit", "1"]
    assert [as_json(sumtk, *texts, *flags)["rouge1"]["f1"] for flags in runs] == [50, 0, 100, 50, 100]


def test_another_process_reads_stdin_gives_the_same_figures_and_loads_no_torch(sumtk, files, tmp_path):
    program = (
        "import atexit, sys; from sumtk.apps.cli.main import main\n"
        "atexit.register(lambda: print('torch' in sys.modules)); main()"
    )
    command = [sys.executable, "-c", program, "score", "--ref", "ref", "--json"]
    out = subprocess.run(
        command, input=(tmp_path / "good").read_text(), text=True, capture_output=True, check=True
    ).stdout
    assert out.endswith("False\n")
    assert json.loads(out.removesuffix("False\n")) == as_json(sumtk, "--hyp", "good", "--ref", "ref") | {
        "name": "stdin"
    }


def test_systems_are_tested_against_the_first(sumtk, files):
    found = as_json(sumtk, "--hyp", "good", "--hyp", "poor", "--hyp", "good", "--ref", "ref")
    first, poor, again = found["systems"]
    assert "p_values" not in first
    assert poor["p_values"]["rouge1"] < 0.01
    assert again["p_values"] == {"rouge1": 1, "rouge2": 1, "rougeL": 1}


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_tables_hold_figures_intervals_and_the_signature(sumtk, files, format):
    arguments = "--hyp", "good", "--hyp", "poor", "--ref", "ref", "--source", "source"
    found, out = as_json(sumtk, *arguments), sumtk("score", *arguments, "--format", format).out
    for system in (*found["systems"], found["lead"]):
        assert f"{system['rougeL']['f1']:.2f}" in out
        assert "{low:.2f} to {high:.2f}".format(**system["bootstrap"]["rougeL"]["f1"]) in out
    assert all(part in out for part in (found["signature"], "lead-4-words", "first reference"))
    assert found["lead"]["rouge1"]["f1"] == 75
    assert found["systems"][1]["statistics"]["novel_1grams"] == 50


@pytest.mark.parametrize(
    ("format", "shown"),
    [
        ("table", "[/b]a_1|<i>&5% :smile: \\x"),
        ("markdown", r"| \[/b\]a\_1\|\<i\>\&5% :smile: \\x |"),
        ("latex", r"{[}/b]a\_1\textbar{}\textless{}i\textgreater{}\&5\% :smile: \textbackslash{}x\strut} & "),
    ],
)
def test_names_stay_text(sumtk, files, format, shown):
    name = "[/b]a_1|<i>&5% :smile:\n\\x"
    out = sumtk("score", "--hyp", "good", "--ref", "ref", "--name", name, "--format", format).out
    assert shown in out.replace(r"\allowbreak{}", "")


def test_a_narrow_terminal_loses_no_name_or_figure(sumtk, files, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    measures = [f"--measure={name}" for name in ("rouge1", "rouge2", "rougeL", "rougeW", "rougeSU4")]
    out = sumtk("score", "--hyp", "good", "--ref", "ref", *measures).out
    assert "good" in out
    assert "…" not in out


def test_per_example_scores(sumtk, files, tmp_path):
    out = sumtk(
        "score", "--hyp", "good", "--hyp", "poor", "--ref", "ref", "--per-example", "each", "--resamples", 0
    ).out
    rows = [json.loads(line) for line in (tmp_path / "each").read_text().splitlines()]
    assert len(rows) == 60
    assert (rows[32]["system"], rows[32]["example"]) == ("poor", 3)
    assert rows[32]["rouge1"] == {"precision": 100, "recall": 25, "f1": 40}
    assert "bootstrap" not in out


def test_a_blank_line_is_no_reference(sumtk, write):
    references = "--ref", write("one", "a b", "c"), "--ref", write("two", "", "c")
    assert as_json(sumtk, "--hyp", write("hyp", "a b", "c"), *references)["rouge1"]["precision"] == 100


def test_tables_are_read_by_field(sumtk, write):
    write("pairs.csv", "article,highlights,mine", '"a b c d e","a b', 'c d","c d a b"')
    arguments = "--hyp", "pairs.csv", "--hyp-field", "mine", "--ref", "pairs.csv", "--source", "pairs.csv"
    found = as_json(sumtk, *arguments)
    assert (found["count"], found["rougeL"]["f1"], found["statistics"]["novel_1grams"]) == (1, 100, 0)


def test_a_list_is_references_unless_it_is_said_to_be_sentences(sumtk, write):
    write("ref.jsonl", json.dumps({"target": ["a b", "c d"]}))
    write("hyp.jsonl", json.dumps({"summary": "c d a b", "score": -1.5}))
    arguments = "--hyp", "hyp.jsonl", "--ref", "ref.jsonl"
    assert as_json(sumtk, *arguments)["rougeL"]["precision"] == 50
    assert as_json(sumtk, *arguments, "--target-sentences")["rougeL"]["precision"] == 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--hyp short --ref ref", "short has 2 lines or rows, but ref has 30"),
        ("--hyp good --ref ref --ref short", "short has 2 lines or rows, but ref has 30"),
        ("--hyp good --ref ref --source short", "short has 2 lines or rows, but ref has 30"),
        ("--hyp empty --ref empty", "empty is empty"),
        ("--hyp absent --ref ref", "absent"),
        ("--hyp good --ref ref --per-example ref", "would overwrite"),
        ("--hyp good --ref ref --name a --name b", "one --name for each"),
        ("--hyp good --ref ref --json --format latex", "not both"),
        ("--hyp good --ref ref --source-field a", "no effect"),
        ("--hyp good --ref ref --alpha 2", "at most 1"),
        ("--hyp good --ref ref --engine pyrouge --no-stem", "always stems"),
        ("--hyp good --ref ref --hyp-field a", "--hyp-field has no effect on good"),
        ("--ref -", "one input"),
    ],
)
def test_mistakes_get_one_line(sumtk, files, write, arguments, message):
    write("short", "a", "b")
    write("empty")
    result = sumtk("score", *arguments.split(), fails=True)
    assert message in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)


def test_see_et_al_score_as_published(sumtk, real_data):
    outputs = real_data / "system-outputs"
    texts = "--hyp", outputs / "cnndm-pointer-coverage.hyp", "--ref", outputs / "cnndm.ref"
    result = sumtk("score", *texts, "--protocol", "cnndm", "--resamples", 0, "--json")
    figures = [json.loads(result.out)[measure]["f1"] for measure in ("rouge1", "rouge2", "rougeL")]
    assert figures == pytest.approx([39.53, 17.28, 36.38], abs=0.05)
    assert result.err == ""


def test_russian_needs_no_flag(sumtk, write):
    found = as_json(sumtk, "--hyp", write("hyp", "порт закрыт"), "--ref", write("ref", "Порт открыт"))
    assert found["rouge1"]["f1"] == 50 and "tokens:unicode" in found["signature"]


def test_one_field_of_a_table_is_not_both_summaries_and_references(sumtk, write, tmp_path):
    write("out.csv", "text,gold,summary", "One two three.,One four.,One two.")
    command = "--hyp", "out.csv", "--ref", tmp_path / "out.csv"
    assert "--ref-field" in sumtk("score", *command, fails=True).err
    assert as_json(sumtk, *command, "--ref-field", "gold")["rouge1"]["f1"] == 50
    assert as_json(sumtk, "--hyp", write("lines", "One two."), "--ref", "lines")["rouge1"]["f1"] == 100


@pytest.mark.parametrize(
    ("hypotheses", "references"),
    [
        (["a b", "c", "", " "], ["summary", "a b", "c d"]),
        (["a b", "c"], ["id,summary", "1,a b", ",", "2,c d", ","]),
        (["a b", "c", ""], ["id,summary", "1,a b", "2,c d", ",", ","]),
        (["a b", "", "c"], ["id,summary", "1,a b", ",", "2,c d"]),
    ],
)
def test_blank_lines_and_rows_that_are_no_examples_change_no_figure(sumtk, write, hypotheses, references):
    clean = as_json(sumtk, "--hyp", write("hyp", "a b", "c"), "--ref", write("ref", "a b", "c d"))
    assert as_json(sumtk, "--hyp", write("hyp", *hypotheses), "--ref", write("ref.csv", *references)) == clean


def test_an_empty_summary_keeps_its_place_and_an_example_its_number(sumtk, write, tmp_path):
    write("hyp", "a", "", "", "c")
    assert "hyp has 4" in sumtk("score", "--hyp", "hyp", "--ref", write("ref", "a", "b"), fails=True).err
    sumtk("score", "--hyp", "hyp", "--ref", write("ref", "a", "", "b", "c"), "--per-example", "each")
    found = map(json.loads, (tmp_path / "each").read_text().splitlines())
    assert [(each["example"], each["rouge1"]["f1"]) for each in found] == [(1, 100), (3, 0), (4, 100)]


def test_the_generated_column_shows_a_tables_delimiter(sumtk, write):
    write("hyp.csv", "Report", "", "id;generated_summary", "1;a b")
    assert as_json(sumtk, "--hyp", "hyp.csv", "--ref", write("ref", "a b"))["rouge1"]["f1"] == 100


def test_statistics_see_the_texts_that_rouge_sees(sumtk, write):
    write("hyp", "\x1b[32mthe port\x1b[0m", "a")
    result = sumtk("score", "--json", "--hyp", "hyp", "--ref", "hyp", "--source", write("source", "the port", ""))
    assert json.loads(result.out)["statistics"]["novel_2grams"] == 0
    assert "1 of the 2 sources are empty" in result.err
