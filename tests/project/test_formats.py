"""What any release stored must open in every later one. Never change the folders under tests/stored: add to them."""

import json
import shutil
from pathlib import Path

import places
import pytest
from runs import assert_writes_what_it_wrote, events

from sumtk.core.registry import ARCHITECTURES
from sumtk.data.corpus import Corpus

STORED = sorted(places.STORED.glob("format-*"))
MODELS = [model for folder in STORED for model in sorted(folder.glob("models/*"))]


def test_every_architecture_has_a_stored_model():
    built_in = {name for name, cls in ARCHITECTURES.all().items() if cls.__module__.startswith("sumtk.")}
    assert built_in <= {model.name for model in MODELS}


@pytest.mark.parametrize("model", MODELS, ids=lambda model: f"{model.parents[1].name}-{model.name}")
def test_a_stored_model_writes_what_it_wrote(sumtk, model):
    if (model / "pretrained").exists():
        pytest.importorskip("transformers")
    if (model / "export.json").exists():
        pytest.importorskip("onnxruntime")
    folder = model.parents[1]
    arguments = [folder / "models/s2s", "--lm", model] if model.name == "lm" else [model]
    assert_writes_what_it_wrote(sumtk, folder, model.name, *arguments)


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_text_folder_corpus_and_run_open(sumtk, folder):
    sumtk("binarize", folder / "text")
    for corpus in (Corpus(folder / "data-bin"), Corpus(Path("data-bin"))):
        assert [vars(corpus.splits["valid"][at]) for at in range(3)] == json.loads((folder / "valid.json").read_text())
        assert len(corpus.splits["train"]) == 30
    shutil.copytree(folder / "run", "checkpoints")
    sumtk("train", folder / "data-bin", "--resume", "--max-update", 5)
    assert [events("checkpoints", kind)[0]["update"] for kind in ("start", "end")] == [3, 5]
