"""A stored model or run keeps its meaning when a default changes."""

import dataclasses
import json
from pathlib import Path

import places
import pytest
from runs import SMALL

from sumtk import Summarizer
from sumtk.core.options import fields
from sumtk.core.registry import ARCHITECTURES
from sumtk.models import absent
from sumtk.models.checkpoint import Checkpoint
from sumtk.models.search_options import IF_ABSENT, SearchOptions
from sumtk.summarizing.options import GenerateOptions
from sumtk.training.settings.options import TrainOptions
from sumtk.training.settings.resolving import fine_tuning_settings, resolve, resumed_settings

HEADERS = sorted(places.STORED.glob("format-*/models/*/model.json"))
ALWAYS_STORED = {"min_len", "max_len"}
NOT_THE_MODELS = {"nbest", "seed", "cuda_graphs", "lm_weight"}  # of one call, or of a language model


@pytest.fixture
def change_default(monkeypatch):
    def change(options, name, value):
        monkeypatch.setitem(fields(options), name, dataclasses.replace(fields(options)[name], default=value))
        monkeypatch.setattr(options, name, value)
        init = options.__init__
        if name in (init.__kwdefaults__ or {}):
            monkeypatch.setitem(init.__kwdefaults__, name, value)
        else:
            monkeypatch.setattr(init, "__defaults__", tuple(field.default for field in fields(options).values()))

    return change


def test_every_key_that_a_release_left_out_has_a_meaning():
    lacking = set()
    for path in HEADERS:
        stored = json.loads(path.read_bytes())["training"]
        lacking |= resolve({}, stored).values().keys() - stored.keys()
    assert lacking - absent.OPTIONS.keys() == set(), "add them to OPTIONS in sumtk/models/absent.py"
    lacking = fields(SearchOptions).keys() - ALWAYS_STORED - NOT_THE_MODELS
    assert lacking - IF_ABSENT.keys() == set(), "add them to IF_ABSENT in sumtk/models/search_options.py"


def test_a_new_default_leaves_a_stored_network_and_run_as_they_were(change_default):
    change_default(ARCHITECTURES["transformer"].Options, "source_convolution", True)
    change_default(TrainOptions, "search_defaults", "corpus")
    assert resolve({"arch": "transformer"}).model.source_convolution
    path = places.STORED / "format-1/models/transformer/model.json"
    header = json.loads(path.read_bytes())
    assert not Checkpoint.load(path.parent).model.options.source_convolution
    assert not fine_tuning_settings({}, header, path).model.source_convolution
    resumed = resumed_settings({}, header["training"])
    assert not resumed.model.source_convolution and resumed.train.search_defaults == "paper"


@pytest.mark.parametrize("model", ["s2s", "onnx-cross_s2s"])
def test_a_new_default_of_the_search_reaches_only_new_models(sumtk, corpus, change_default, model):
    if model.startswith("onnx"):
        pytest.importorskip("onnxruntime")
    for options in (SearchOptions, GenerateOptions):
        change_default(options, "lenpen", 2.0)
    assert Summarizer.load(places.STORED / "format-2/models" / model).options({}).lenpen == 1
    sumtk("train", corpus, *SMALL, "--max-update", 0, "--valid-summaries", 0)
    assert Summarizer.load(Path("checkpoints")).options({}).lenpen == 2
