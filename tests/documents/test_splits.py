"""The ways to give `preprocess` a split."""

import gzip
import json
import subprocess
from pathlib import Path

import places
import pytest
from texts import NONE, SPLITS, pairs, read, write

from sumtk import SumtkError
from sumtk.documents.pairs import Input, InputOptions


@pytest.fixture
def run(sumtk):
    pairs("train", ["Acme rose 5 pct.", "Acme fell, says Bob."], ["Acme up", "Acme down"])
    pairs("valid", ["Rain fell."], ["Rain"])
    return lambda *arguments, **options: sumtk("preprocess", *arguments, **options).err


def test_lists_are_sentences_and_references(run):
    rows = [{"source": ["A b", "C"], "target": ["x\ny", "z"]}, {"source": "<t> D", "target": "w"}]
    write("a.jsonl", map(json.dumps, rows))
    arguments = ("--train", "a.jsonl", "--valid", "a.jsonl", "--min-count", 1)
    assert "sources are in 'source' and targets are in 'target'" in run(*arguments)
    assert read("train.src") == ["<t> a b </t> <t> c </t>"] * 2 + ["< t > d"]
    assert read("train.tgt") == ["<t> x </t> <t> y </t>", "z", "w"]
    assert (read("valid.tgt"), read("valid.tgt.1")) == (["<t> x </t> <t> y </t>", "w"], ["z", ""])
    run(*arguments, "--target-sentences")
    assert read("train.tgt") == ["<t> x </t> <t> y </t> <t> z </t>", "w"]


def test_the_names_of_the_gigaword_release(run):
    names = ["train.article", "train.title", "valid.article.filter", "valid.title.filter", "input", "task1_ref0"]
    for name in [*names, "task1_ref1"]:
        write(f"{name}.txt", [name])
    Path("train.title.txt.gz").write_bytes(gzip.compress(b"packed\n"))
    Path("train.title.txt").unlink()
    splits = ("--train", "train.article.txt", "--valid", "valid.article.filter.txt", "--test", "input.txt")
    run(*splits, *NONE, "--no-mask-digits")
    targets = [read(name) for name in ("train.tgt", "valid.tgt", "test.tgt", "test.tgt.1")]
    assert targets == [["packed"], ["valid.title.filter"], ["task1_ref0"], ["task1_ref1"]]
    run("--train", "train", "--valid", "train", "--source-suffix", "article.txt", "--target-suffix", "title.txt", *NONE)
    assert read("valid.src") == ["train.article"]


@pytest.mark.parametrize(
    ("name", "flags", "rows"),
    [
        ("ag_news_test.csv", "--source-field 3 --target-field 2 --tokenizer none", 7600),
        ("cnndm_sample.csv", "--tokenizer none", 100),
        ("lcsts_PART_III.txt", "--tokenizer char", 1106),
        ("lcsts_PART_III.txt", "--tokenizer char --min-rating 3", 725),
        ("scitldr_dev.jsonl", "--target-field title --tokenizer none", 619),
    ],
)
def test_files_as_people_download_them(run, real_data, name, flags, rows):
    run("--train", real_data / "raw" / name, *flags.split())
    assert len(read("train.src") + read("valid.src")) == len(read("train.tgt") + read("valid.tgt")) == rows


def test_each_target_field_is_a_reference(run):
    write("a.csv", ["text,one,two", "a,x,y"])
    run("--train", "a.csv", "--valid", "a.csv", "--target-field", "one", "--target-field", "two", *NONE)
    assert (read("train.tgt"), read("valid.tgt"), read("valid.tgt.1")) == (["x", "y"], ["x"], ["y"])


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--target-field summary",
        "--target-field summary --target-field summary1 --target-field summary2",
        "--target-field 2 --test-source-field 2 --test-target-field 3 --test-target-field 4",
    ],
)
def test_splits_may_name_their_fields_differently(run, flags):
    write("a.csv", ["text,summary", "a,x"])
    write("b.jsonl", [json.dumps({"id": 1, "article": "b", "summary1": "y", "summary2": "z"})])
    run("--train", "a.csv", "--valid", "a.csv", "--test", "b.jsonl", *flags.split(), *NONE)
    assert [read(name) for name in ("train.tgt", "test.src", "test.tgt", "test.tgt.1")] == [["x"], ["b"], ["y"], ["z"]]


def test_a_mistyped_field_among_several_is_refused(run):
    write("a.csv", ["text,one,two", "a,x,y", "b,x,y"])
    assert "no field 'too'" in run("--train", "a.csv", "--target-field", "too", "--target-field", "one", fails=True)


def test_a_dropped_file_is_noted_and_another_repeated_flag_is_not(run):
    log = run("--train=absent", *SPLITS, "--min-count", 9, "--min-count", 1)
    assert "--train takes one value, so the last counts: train is used, and not absent" in log
    assert "--min-count takes" not in log


def test_a_split_can_be_drawn_from_a_table_on_stdin(run, piped):
    piped("text:title\na:x\nb:y\n")
    run("--train", "-", "--input-format", "csv", "--delimiter", ":", *NONE)
    assert sorted(read("train.src") + read("valid.src")) == ["a", "b"]


def test_the_format_is_for_the_files_whose_names_give_none(run):
    write("a.txt", ["text\ttitle", "a\tx"])
    write("b.jsonl", [json.dumps({"text": "b", "title": "y"})])
    assert "--input-format" in run("--train", "a.txt", "--valid", "b.jsonl", fails=True)
    run("--train", "a.txt", "--valid", "b.jsonl", "--input-format", "tsv", *NONE)
    assert (read("train.tgt"), read("valid.tgt")) == (["x"], ["y"])


def test_markup_in_the_pairs_is_warned_of(run):
    pairs("train", ["a <unk> < b", "<t> c </t>"], ["x <y and z> w", "y"])
    assert "markup" not in run(*SPLITS, *NONE)
    pairs("train", ["a", '<p class="x">c</p>'], ["x", "y"])
    assert "text 2 holds '<p class" in run(*SPLITS, *NONE)


@pytest.mark.parametrize(("text", "warned"), [("a &amp; b", True), ("isn&#39;t", True), ("AT&T; R&D;", False)])
def test_html_entities_are_warned_of(run, text, warned):
    pairs("train", ["a", text], ["x", "y"])
    assert ("HTML entities are read as words" in run(*SPLITS, *NONE)) == warned


def test_the_recipes_find_the_gigaword_release_gzipped(tmp_path):
    names = {"train": ["train.article", "train.title", "valid.article.filter", "valid.title.filter"]}
    names["Giga"] = ["input", "task1_ref0"]
    for folder, stems in names.items():
        (tmp_path / folder).mkdir()
        for stem in stems:
            (tmp_path / folder / f"{stem}.txt.gz").write_bytes(gzip.compress(b"a b\n"))
    # The steps are only printed: the next test shows that preprocess reads these names.
    script = 'sumtk() { echo "$@"; }; source "$0"; WORK=.; prepare_gigaword .; echo "$INPUT $REFERENCE"'
    common = places.ROOT / "recipes/common.sh"
    shown = subprocess.check_output(["bash", "-c", script, common], cwd=tmp_path, text=True)
    assert "--train ./train/train.article.txt.gz --valid ./train/valid.article.filter.txt.gz" in shown
    assert "./Giga/input.txt.gz ./Giga/task1_ref0.txt.gz" in shown


def test_every_file_of_a_release_may_be_gzipped(run):
    for name in ("a.article.txt", "a.title.txt", "input.txt", "task1_ref0.txt"):
        Path(f"{name}.gz").write_bytes(gzip.compress(name.encode()))
    run("--train", "a.article.txt.gz", "--valid", "input.txt.gz", *NONE, "--no-mask-digits")
    assert (read("train.tgt"), read("valid.tgt")) == (["a.title.txt"], ["task1_ref0.txt"])


def test_blank_lines_at_the_end_of_one_file_do_not_count(saved):
    def pairs(sources):
        saved("p.tgt", "A\nB\n")
        return [pair.source for pair in Input.find(saved("p.src", sources), InputOptions()).pairs()]

    assert pairs("a\nb\n\n \n") == ["a", "b"]
    with pytest.raises(SumtkError, match="has 4 lines but"):
        pairs("a\nb\n\nc\n")
