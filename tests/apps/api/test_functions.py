"""sumtk.preprocess, binarize and train."""

import json
import re
from pathlib import Path

import numpy as np
import places
import pytest
import torch
from runs import SMALL, assert_identical, events

import sumtk as library
from sumtk import SumtkError
from sumtk.data.preprocessing import parallel

TINY = {"embed_dim": 8, "hidden_dim": 8, "layers": 1, "batch_size": 8, "patience": 0, "device": "cpu"}
PAIRS = [(f"Firm {name} said it's up {n},000 points.", f"Firm {name} rises") for n, name in enumerate("ABCDEFGH" * 5)]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_script_in_the_docs_goes_from_pairs_to_a_scored_model(capsys):
    page = (places.ROOT / "docs/python.md").read_text()
    script = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[0]
    assert len(script.splitlines()) <= 15
    exec(script, {})
    summary, scores = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r"[A-Z]\w+ to buy [A-Z]\w+", summary)
    assert float(re.search(r"rouge1 ([\d.]+)", scores)[1]) > 90


def test_a_list_gives_what_the_command_makes_of_a_file(sumtk):
    pairs = [*PAIRS, (["One sentence.", "And\ttwo."], ["First", "Second\nline"]), ("", "Empty"), ("Ünï\ncode", "Ü")]
    Path("pairs.jsonl").write_text("".join(json.dumps({"text": a, "summary": b}) + "\n" for a, b in pairs))
    sumtk("preprocess", "--train", "pairs.jsonl", "--test-size", 3, "--min-count", 2, "--no-lowercase")
    text = library.preprocess(iter(pairs), test_size=np.int64(3), min_count=2, lowercase=False, destdir="listed")
    assert text == Path("listed") and contents(text) == contents("text")


def test_a_list_and_a_path_can_be_mixed(corpus):
    text = library.preprocess(corpus.parent / "pairs/train", valid=np.array([["ab cd", "ab"]]), tokenizer="none")
    assert (text / "valid.src").read_text() == "ab cd\n"


def test_train_gives_the_commands_weights_even_where_gradients_are_off(sumtk, corpus):
    sumtk("train", corpus, *SMALL, "--max-update", 3, "--dropout", 0.1, "--criterion", "nll:2", "--valid-summaries", 0)
    options = {"max_update": 3, "criterion": ["nll:2"], "max_epoch": None, "valid_summaries": 0}
    with torch.inference_mode():
        run = library.train(corpus, config={"dropout": 0.1, "max-update": 9}, save_dir="python", **options, **TINY)
    assert_identical(run, "checkpoints")


def test_train_and_binarize_take_the_pairs_themselves():
    quick = TINY | {"valid_summaries": 0}
    whole = library.train(library.binarize(PAIRS), max_update=4, save_dir="whole", **quick)
    library.train(PAIRS, max_update=2, save_dir="halves", **quick)
    assert_identical(library.train(PAIRS, max_update=4, save_dir="halves", resume=True), whole)
    tuned = library.train([("Other words here.", "Other words")] * 4, init_from=whole, max_update=1, save_dir="tuned")
    assert events(tuned, "end")[0]["update"] == 1
    assert {path.name for path in Path().iterdir()} == {"data-bin", "whole", "halves", "tuned"}


@pytest.mark.parametrize(
    ("train", "options", "message"),
    [
        (["ab", "cd"], {}, "the train list, item 1 is 'ab'. Give each pair as"),
        ([PAIRS[0], {"text": "a", "summary": "b"}], {}, "item 2 is {"),
        ([("a", "b", "c")], {}, "Give each pair as"),
        ([*PAIRS, ("a", float("nan"))], {}, "item 41 holds nan where a string should be"),
        ([(b"a", "b")], {}, "holds b'a'"),
        ([("a\ud800", "b")], {}, "surrogate"),
        ([("a" * 1_000_001, "b")], {}, "over the limit"),
        ({"a": "b"}, {}, "train must be a path or a list"),
        (None, {}, "train must be a path or a list"),
        ([], {}, "the train list has 0 usable pairs"),
        ("missing", {}, "Neither missing nor"),
        (PAIRS, {"min_count": "2"}, "--min-count must be a whole number"),
        (PAIRS, {"min_cont": 2}, "Did you mean min_count?"),
        (PAIRS, {"source_field": "text"}, "no effect without a table"),
        (PAIRS, {"encoding": "cp1252"}, "no effect without a text file"),
        (PAIRS, {"tags": "files"}, "a list has none"),
        (PAIRS, {"destdir": 3}, "destdir must be a path"),
        (PAIRS, {"only_source": True}, "give each text as a string"),
    ],
)
def test_preprocess_names_a_mistake_and_writes_nothing(train, options, message):
    with pytest.raises(SumtkError, match=re.escape(message)):
        library.preprocess(train, **options)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_epochs": 1}, "Did you mean max_epoch?"),
        ({"lr": -1}, "--lr must be at least 0"),
        ({"arch": ["s2s"]}, "arch must be one name"),
        ({"arch": "none"}, "There is no architecture"),
        ({"kernel_width": 3}, "has no effect on this run"),
        ({"config": "missing.toml"}, "missing.toml: No such file"),
        ({"overwrite": "no"}, "overwrite must be True or False"),
    ],
)
def test_train_names_a_mistake_and_writes_nothing(corpus, options, message):
    with pytest.raises(SumtkError, match=re.escape(message)):
        library.train(corpus, **options)
    assert not list(Path().iterdir())


def test_an_unknown_keyword_is_a_type_error_too():
    with pytest.raises(TypeError, match="no option 'workers'"):
        library.binarize(workers=2)


def test_workers_that_are_not_forked_give_the_same(monkeypatch):
    monkeypatch.setattr(parallel, "_FORKS", False)
    assert list(parallel.ordered_map(abs, range(0, -20, -1), workers=2)) == list(range(20))
