import json
import random
from pathlib import Path

import places
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from texts import NONE, SPLITS, pairs, read, write

from sumtk.data.preprocessing.gigaword_filter import passes_gigaword_filter
from sumtk.text.finishing.writer import Writer
from sumtk.text.folder import TextFolder


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


@pytest.fixture
def run(sumtk):
    pairs("train", ["Acme rose 5 pct.", "Acme fell, says Bob."], ["Acme up", "Acme down"])
    pairs("valid", ["Rain fell."], ["Rain"])
    return lambda *arguments, **options: sumtk("preprocess", *arguments, **options).err


def test_the_threshold_is_stored_and_costs_no_word(run):
    run(*SPLITS, "--min-count", 2)
    assert read("train.src") == ["acme rose # pct .", "acme fell , says bob ."]
    folder = TextFolder.open(Path("text"))
    assert (folder.splits, folder.min_count, folder.like) == (("train", "valid"), 2, None)


def test_unequal_files_leave_the_earlier_folder_as_it_was(run):
    run(*SPLITS)
    before = sorted(Path().rglob("*")), read("valid.src")
    pairs("valid", ["a", "b", "c"], ["a"])
    assert "valid.src has 3 lines but valid.tgt has 1" in run(*SPLITS, fails=True)
    assert (sorted(Path().rglob("*")), read("valid.src")) == before


def test_empty_pairs_leave_train_and_stay_in_test(run):
    pairs("train", ["a", " ", "c", "d\re\u2028f"], ["x", "y", "", "z"])
    log = run(*SPLITS, "--test", "train", *NONE)
    assert "4 pairs read, 2 kept, 2 dropped" in log
    assert (read("train.src"), read("train.tgt")) == (["a", "d e f"], ["x", "z"])
    assert (read("test.src"), read("test.tgt")) == (["a", "", "c", "d e f"], ["x", "y", "", "z"])
    pairs("train", [""], ["a"])
    assert "No train pair is left" in run(*SPLITS, fails=True)


def test_duplicates_and_overlap_are_reported(run):
    pairs("train", ["a", "a", "b", "c"], ["x", "x", "y", "z"])
    pairs("test", ["a", "b", "d"], ["x", "other", "z"])
    log = run(*SPLITS, "--test", "test", *NONE)
    assert "train: 1 of its pairs repeat" in log
    assert "test overlaps train: 2 of its 3 sources are also there, 1 with the same summary" in log
    assert "valid overlaps" not in log


def test_a_tokenizer_that_does_not_suit_the_text_is_warned_of(run):
    assert "--tokenizer none" not in run(*SPLITS)
    assert "looks like raw text" in run(*SPLITS, *NONE)
    pairs("train", ["acme rose , he said ."], ["acme up"])
    assert "--tokenizer none" in run(*SPLITS)


def test_the_usual_case_of_words_is_learnt_from_the_sources(run):
    pairs(
        "train", ["Prices in Japan are new, and new in New York.", "The prices of Japan beat prices here."], ["A"] * 2
    )
    run(*SPLITS)
    pipeline = TextFolder.open(Path("text")).pipeline
    source = pipeline.encode("New Delhi grew. Prices Of Rice rose.")
    assert (
        Writer(pipeline).line(["japan", "and", "new", "delhi", "prices"], source, None) == "Japan and New Delhi prices"
    )
    assert Writer(pipeline).line(["to", "japan"], source, None) == "To Japan"


def test_split_sentences(run):
    pairs("train", ["Mr. Li left. It rained."], ["Li left. Rain came."])
    run(*SPLITS, "--split-sentences", "--min-count", 1)
    assert read("train.src") == ["<t> mr. li left . </t> <t> it rained . </t>"]
    assert read("train.tgt") == ["<t> li left . </t> <t> rain came . </t>"]
    assert read("valid.tgt") == ["rain"]
    assert TextFolder.open(Path("text")).pipeline.protocol == "cnndm"


def test_drawn_splits_are_seeded_and_disjoint(run):
    sources = [f"{word(n)} X" for n in range(100)]
    pairs("all", [*sources, ""], [word(n) for n in range(101)])

    def draw(*arguments):
        run("--train", "all", "--test-size", 10, *NONE, *arguments)
        return [read(f"{split}.src") for split in ("train", "valid", "test")]

    first = draw()
    assert list(map(len, first)) == [85, 5, 10]
    assert sorted(line for split in first for line in split) == sorted(map(str.lower, sources))
    assert read("test.raw.src") == [f"{target} X" for target in read("test.tgt")]
    assert first == draw() != draw("--seed", 2)


def test_splitting_the_development_data(run):
    pairs("valid", [f"{word(n)} b c d e" if n % 2 else word(n) for n in range(20)], ["t"] * 20)
    run(*SPLITS, "--valid-size", 12, "--test-size", 8, "--min-source-len", 5, "--min-count", 1)
    assert sorted(read("valid.src") + read("test.src")) == sorted(f"{word(n)} b c d e" for n in range(1, 20, 2))
    assert read("test.raw.src") == read("test.src") != []
    assert "20 usable pairs, too few" in run(*SPLITS, "--valid-size", 21, fails=True)


def test_the_gigaword_filter_matches_whole_words(run):
    source = "japan said on monday that its capital would move in april ."
    targets = ["japan to move capital", "ap : japan moves capital", "japan moves", "a big new city"]
    pairs("train", [source] * 4, targets)
    log = run("--train", "train", "--valid", "train", "--test", "train", "--gigaword-filter", *NONE)
    assert "3 by --gigaword-filter" in log
    assert (read("train.tgt"), read("test.tgt")) == (targets[:1], targets)
    assert not passes_gigaword_filter(source.replace(".", "!").split(), targets[0].split())


def test_bpe_with_tags_gives_what_encode_gives(run):
    write("train.src.pos", ["N V C N", "N V V N"])
    assert "valid.src.pos does not exist" in run(*SPLITS, "--tags", "files", fails=True)
    write("valid.src.pos", ["N"])
    assert "valid.src, line 1: 2 words have 1 pos tags" in run(*SPLITS, "--tags", "files", fails=True)
    write("valid.src.pos", ["N V"])
    run(*SPLITS, "--tags", "files", "--bpe-merges", 3, "--min-count", 1, "--split-sentences")
    assert read("train.src")[0] == "<t> acme r@@ o@@ s@@ e # p@@ c@@ t . </t>"
    assert read("train.src.pos")[0] == "N V V V V C N N N N"
    source = TextFolder.open(Path("text")).pipeline.encode("Rain fell.", {"pos": ["N", "V"]})
    assert (read("valid.src")[0].split()[1:-1], read("valid.src.pos")[0].split()) == (source.tokens, source.tags["pos"])


@pytest.mark.parametrize("text", ["a b", "ab cd"])
def test_bpe_with_nothing_to_merge(run, text):
    pairs("train", [text], ["x"])
    assert "Words are left whole" in run(*SPLITS, "--bpe-merges", 10, *NONE)
    assert read("train.src") == [text]


@pytest.mark.parametrize("model", ["run/best", "run/last"])
def test_like_reuses_a_models_pipeline(run, model):
    run(*SPLITS, "--bpe-merges", 3, "--no-lowercase", "--destdir", model)
    header = json.loads((places.STORED / "format-1/models/s2s/model.json").read_text())
    write(f"{model}/model.json", [json.dumps(header | {"vocabulary_hash": "abc"})])
    pairs("train", ["Acme Ox"], ["Ox"])
    run(*SPLITS, "--like", "run")
    folder = TextFolder.open(Path("text"))
    assert (folder.like, folder.min_count, read("train.src")) == ("abc", 1, ["Acme O@@ x"])
    assert folder.pipeline == TextFolder.open(Path(model)).pipeline


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--like run --no-lowercase", "--no-lowercase has no effect"),
        ("--like nowhere", "nowhere is not a model"),
        ("--source-field text", "--source-field has no effect"),
        ("--no-header", "--no-header has no effect"),
        ("--min-rating 3", "--min-rating has no effect"),
        ("--seed 3", "--seed has no effect"),
        ("--test valid --test-size 1", "--test-size has no effect"),
        ("--tokenizer char --bpe-merges 5", "--bpe-merges has no effect"),
        ("--language English", "code such as en"),
        ("--encoding klingon", "--encoding klingon is not known"),
        ("--test missing", "missing.src"),
        ("--destdir .", "would be replaced"),
    ],
)
def test_refusals(run, flags, message):
    assert message in run(*SPLITS, *flags.split(), fails=True)
    assert not Path("text").exists()


def test_workers_change_nothing(run):
    generator = random.Random(0)
    texts = [" ".join(word(generator.randrange(900)).title() for _ in range(40)) + "." for _ in range(900)]
    rows = [{"text": text, "title": [text[:9]] * (1 + (n == 800))} for n, text in enumerate(texts)]
    write("a.jsonl", map(json.dumps, rows))
    written = []
    for workers in (1, 2):
        run("--train", "a.jsonl", "--valid", "a.jsonl", "--bpe-merges", 35, "--workers", workers)
        written.append({path.name: path.read_bytes() for path in Path("text").iterdir()})
    assert written[0] == written[1]
    assert [number for number, line in enumerate(read("valid.tgt.1")) if line] == [800]
    assert len(read("valid.tgt.1")) == 900


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text().map(lambda text: text.replace("\n", "\r")), min_size=1, max_size=8))
@pytest.mark.parametrize("tokenizer", ["moses", "ptb", "char", "none"])
def test_any_text_keeps_its_line_in_the_test_split(run, tokenizer, lines):
    pairs("test", lines, lines[::-1])
    run(*SPLITS, "--test", "test", "--tokenizer", tokenizer)
    pipeline = TextFolder.open(Path("text")).pipeline
    assert read("test.src") == read("test.tgt")[::-1] == [" ".join(pipeline.encode(line).tokens) for line in lines]
