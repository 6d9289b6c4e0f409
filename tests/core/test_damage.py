"""Whatever is stored is checked when it is read."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import places
import pytest
import torch
from runs import SMALL
from safetensors.torch import load_file, save_file
from torch import nn
from toys import tiny_flags

from sumtk.core.errors import SumtkError
from sumtk.data.corpus import Corpus
from sumtk.models import checkpoint as checkpoint_module
from sumtk.models.checkpoint import Checkpoint
from sumtk.text.folder import TextFolder

OLDER = places.STORED / "format-1"
LOSE = object()


def flip(data):
    """Change the last letter or digit that still leaves a well-formed file."""
    at = max(data.rfind(b"1"), data.rfind(b"a"), 0)
    return data[:at] + bytes([data[at] + 1]) + data[at + 1 :] if data else b"x"


DAMAGE = {
    "flipped": flip,
    "cut": lambda data: b"".join(data.splitlines(True)[:-1]) if data else b"x",
    "half zeroed": lambda data: data[: len(data) // 2].ljust(len(data), b"\0") + b"\0" * (not data.strip(b"\0")),
    "lost": None,
}


def assert_any_damage_is_refused(folder, paths, load):
    load(folder)
    for path in paths:
        whole = path.read_bytes()
        for damage in DAMAGE.values():
            if damage:
                path.write_bytes(damage(whole))
            else:
                path.unlink()
            with pytest.raises((SumtkError, FileNotFoundError), match=path.name):
                load(folder)
        path.write_bytes(whole)


def test_damage_to_any_stored_file_is_refused(sumtk, corpus):
    pytest.importorskip("transformers")
    sumtk("preprocess", "--train", corpus.parent / "pairs/train", "--tokenizer", "none", "--bpe-merges", 10)
    sumtk("binarize")
    sumtk("train", *tiny_flags("bert_abs"), "--max-update", 0, "--valid-summaries", 0, "--device", "cpu")
    model = Path("checkpoints/best")
    stored = [path for path in model.rglob("*") if path.is_file()]
    assert {"bpe.codes", "tokenizer.json", "model.json"} < {path.name for path in stored}
    assert_any_damage_is_refused(model, stored, Checkpoint.load)
    assert_any_damage_is_refused(Path("data-bin"), list(Path("data-bin").iterdir()), Corpus)
    described = [Path("text", name) for name in ("text.json", "pipeline.json", "bpe.codes")]
    assert_any_damage_is_refused(Path("text"), described, TextFolder.open)

    (model / "README.md").write_text("mine")
    (model / "pretrained/added_tokens.json").write_text('{"ab": 90}')
    with pytest.raises(SumtkError, match=r"added_tokens\.json was not stored with this model"):
        Checkpoint.load(model)
    (model / "pretrained/added_tokens.json").unlink()
    Checkpoint.load(model)
    (model / "bpe.codes").write_bytes(DAMAGE["cut"]((model / "bpe.codes").read_bytes()))
    assert "bpe.codes is cut" in sumtk("preprocess", "--train", "text/train", "--like", model, fails=True).err


def test_an_edited_split_is_used_with_a_notice(sumtk, corpus):
    shutil.copytree(corpus.parent / "text", "text")
    assert "Changed" not in sumtk("binarize").err
    for suffix in ("src", "tgt"):
        with Path(f"text/train.{suffix}").open("a") as file:
            file.write("one more\n")
    assert "Changed since preprocess: train.src, train.tgt." in sumtk("binarize").err
    assert Corpus(Path("data-bin")).splits["train"][90].target == ["one", "more"]


def test_a_damaged_state_is_refused_and_the_weights_go_on(sumtk, corpus, trained):
    state = shutil.copytree(trained, Path("checkpoints")) / "last/trainer.pt"
    weight = max(torch.load(state)["weights"].values(), key=torch.numel).numpy().tobytes()
    state.write_bytes(state.read_bytes().replace(weight, bytes(len(weight))))
    log = sumtk("train", corpus, "--resume", "--max-update", 151, fails=True).err
    assert "trainer.pt is damaged" in log and "--init-from checkpoints/last" in log
    sumtk("train", corpus, "--init-from", "checkpoints/last", "--save-dir", "new", "--max-update", 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda state: state["standing"].pop("epoch"), "lacks the key standing.epoch"),
        (lambda state: state["settings"].update(rotary=True), "unknown option rotary"),
        (lambda state: state["optimizers"][0]["state"][0].pop("exp_avg"), "trainer.pt does not fit"),
        (lambda state: state["optimizers"][0]["state"][0].update(exp_avg=torch.ones(1)), "trainer.pt does not fit"),
    ],
)
def test_a_state_that_is_whole_but_wrong_is_refused(sumtk, spoil, message):
    path = shutil.copytree(OLDER / "run", Path("checkpoints")) / "last/trainer.pt"
    state = torch.load(path)
    spoil(state)
    torch.save(state, path)
    assert message in sumtk("train", OLDER / "data-bin", "--resume", fails=True).err


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_older_weights_that_are_not_finite_are_refused(sumtk, value):
    path = shutil.copytree(OLDER / "models/s2s", Path("model")) / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(path).items()}
    name = min(weights)
    weights[name].view(-1)[1] = value
    save_file(weights, path)
    assert f"{name} is not finite" in sumtk("generate", "model", "--input", OLDER / "input.src", fails=True).err


def test_an_older_corpus_is_checked_by_its_hash(sumtk):
    path = shutil.copytree(OLDER / "data-bin", Path("data-bin")) / "train.src.ids"
    np.fromfile(path, "<u4")[::-1].tofile(path)
    assert "array of data-bin is damaged" in sumtk("train", *SMALL, "--max-update", 0, fails=True).err


def test_an_older_run_gains_checksums_when_it_is_resumed(sumtk):
    shutil.copytree(OLDER / "run", "checkpoints")
    sumtk("train", OLDER / "data-bin", "--resume", "--max-update", 4, "--batch-size", 5, "--valid-summaries", 0)
    model = Path("checkpoints/last")
    assert_any_damage_is_refused(model, [model / "bpe.codes", model / "model.safetensors"], Checkpoint.load)


def test_a_model_can_be_loaded_while_its_run_saves(sumtk, trained, monkeypatch):
    folder = shutil.copytree(trained / "best", Path("model"))
    later = Checkpoint.load(folder)
    next(later.model.parameters()).data.fill_(0.5)
    verify = checkpoint_module.verify_weights
    monkeypatch.setattr(checkpoint_module, "verify_weights", lambda *given: (later.update(folder), verify(*given)))
    assert (next(Checkpoint.load(folder).model.parameters()) == 0.5).all()


def edit(path, key, value):
    header = holder = json.loads(path.read_text())
    *outer, last = key.split(".")
    for name in outer:
        holder = holder[name]
    if value is LOSE:
        del holder[last]
    else:
        holder[last] = value
    path.write_text(json.dumps(header))


READERS = {
    "model.json": ["generate", "folder", "--input", OLDER / "input.src", "--max-len", 1],
    "corpus.json": ["train", "folder", *SMALL, "--max-update", 0],
    "text.json": ["binarize", "folder"],
}


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("model.json", "arch", LOSE),
        ("model.json", "format", "1"),
        ("model.json", "options", []),
        ("model.json", "options.layers", "2"),
        ("model.json", "options.embed_dim", 10**20),
        ("model.json", "search.min_len", LOSE),
        ("model.json", "search.beam", None),
        ("model.json", "max_source_len", 0),
        ("model.json", "tags", {"pos": 3}),
        ("model.json", "adapters", True),
        ("model.json", "options.rotary", True),
        ("model.json", "search.diversity", 0.5),
        ("corpus.json", "sizes", LOSE),
        ("corpus.json", "splits.train.references", "1"),
        ("corpus.json", "splits.train", LOSE),
        ("corpus.json", "shards", 2),
        ("corpus.json", "sizes", {"../outside": 0}),
        ("corpus.json", "tags", {"/../../outside": []}),
        ("corpus.json", "splits", {"/outside": {"pairs": 1, "references": 1}}),
        ("text.json", "like", LOSE),
        ("text.json", "splits", "train"),
        ("text.json", "splits", ["train", "../outside"]),
        ("text.json", "shards", 2),
    ],
    ids=lambda value: "lost" if value is LOSE else str(value),
)
def test_a_wrong_key_is_named_with_its_file(sumtk, corpus, trained, name, key, value):
    newer = {"model.json": trained / "best", "corpus.json": corpus, "text.json": corpus.parent / "text"}
    older = {"model.json": OLDER / "models/s2s", "corpus.json": OLDER / "data-bin", "text.json": OLDER / "text"}
    for folder in (newer[name], older[name]):
        edit(shutil.copytree(folder, Path("folder")) / name, key, value)
        (line,) = sumtk(*READERS[name], fails=True).err.splitlines()
        assert f"folder/{name}" in line and key in line
        shutil.rmtree("folder")


def test_json_that_is_nested_too_deeply(sumtk):
    Path("model.json").write_text("[" * 100_000)
    assert "model.json is damaged" in sumtk("generate", ".", fails=True).err


def test_a_checksum_cannot_name_a_file_outside(sumtk, trained):
    edit(shutil.copytree(trained / "best", Path("folder")) / "model.json", "checksums", {"a/../../outside": "0"})
    assert "the name of a file within the folder" in sumtk(*READERS["model.json"], fails=True).err


@pytest.mark.parametrize("name", ["", "model.json", "vocabulary.txt", "pretrained", "pretrained/tokenizer.json"])
def test_a_link_out_of_a_model_is_refused_and_a_copy_opens(sumtk, name):
    pytest.importorskip("transformers")
    linked = shutil.copytree(OLDER / "models/bert_abs", Path("folder/best")) / name
    linked.symlink_to(linked.rename("outside").absolute())
    assert "is a link that leads out of folder" in sumtk(*READERS["model.json"], fails=True).err
    shutil.copytree("folder", "copy")
    Checkpoint.load(Path("copy"))


def test_a_link_to_a_model_or_within_it_is_fine(sumtk, trained):
    weights = shutil.copytree(trained / "best", Path("real")) / "model.safetensors"
    weights.symlink_to(weights.rename("real/blob").name)
    Path("folder").symlink_to("real")
    sumtk(*READERS["model.json"])


@pytest.mark.parametrize("older", [False, True])
def test_unreadable_weights_are_named_with_the_cause(sumtk, trained, monkeypatch, older):
    shutil.copytree(OLDER / "models/s2s" if older else trained / "best", "folder")
    really_open = Path.open

    def opening(path, *arguments, **settings):  # permissions would not stop root
        if path.name == "model.safetensors":
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(path))
        return really_open(path, *arguments, **settings)

    monkeypatch.setattr(Path, "open", opening)
    assert "folder/model.safetensors: Permission denied" in sumtk(*READERS["model.json"], fails=True).err


def test_loading_spares_only_parameters_their_random_values(trained, monkeypatch):
    architecture = type(Checkpoint.load(trained).model)
    construct = architecture.__init__
    made = {}

    def constructing(model, *arguments):
        construct(model, *arguments)
        made["parameters"] = [nn.Linear(9, 9).weight, nn.Embedding(9, 9).weight]
        made["parameters"].append(nn.init.xavier_uniform_(nn.Parameter(torch.ones(9, 9))))
        made["others"] = [torch.zeros(9).normal_(), torch.zeros(9).uniform_(), nn.init.normal_(torch.zeros(9))]

    monkeypatch.setattr(architecture, "__init__", constructing)
    Checkpoint.load(trained)
    assert not any(tensor.any() for tensor in made["parameters"])
    assert all(tensor.any() for tensor in made["others"])
