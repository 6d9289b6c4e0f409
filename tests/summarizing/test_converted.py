"""A published model on a CPU, which is converted on first use."""

import json
import shutil
import subprocess
import sys

import places
import pytest
from published import tiny_published

from sumtk import Summarizer
from sumtk.engines.onnx.engine import OnnxEngine
from sumtk.engines.pytorch.engine import TorchEngine
from sumtk.models.runtime import gpus
from sumtk.summarizing.choice import ModelChoice
from sumtk.summarizing.neural import load_converted

TEXT = "the firm said that its price rose in the first half of the year, and that it would go on rising"
WARM = f"""
import json, sys
from sumtk import Summarizer

print(json.dumps(Summarizer.from_pretrained(sys.argv[1], device="cpu").records({TEXT!r}, max_len=5)))
assert not {{"torch", "transformers", "onnx"}} & sys.modules.keys()
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SUMTK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def record(name, prompt=None, **how):
    return Summarizer.from_pretrained(name, prompt, device="cpu", **how).records(TEXT, max_len=5)


@pytest.mark.parametrize("kind", ["t5", "bart"])
def test_it_is_the_int8_export_and_starts_again_without_torch(sumtk, kind, cache):
    name = tiny_published(kind)
    sumtk("export", "--pretrained", name, "--to", "onnx", "--precision", "int8", "--output", "export")
    first = record(name)
    export = Summarizer.load("export")
    assert first == export.records(TEXT, max_len=5)
    assert export.options({}) == Summarizer.from_pretrained(name, device="cpu").options({})
    assert json.loads(subprocess.check_output([sys.executable, "-c", WARM, name])) == first
    assert len(list(cache.iterdir())) == 1


def test_the_first_use_says_where(sumtk, cache, tmp_path):
    (tmp_path / "in.txt").write_text(TEXT)
    command = "generate", "--pretrained", tiny_published("t5"), "--input", "in.txt", "--device", "cpu", "--max-len", 3
    assert str(cache) in sumtk(*command).err
    assert str(cache) not in sumtk(*command).err


def test_one_conversion_serves_every_prompt(sumtk, cache):
    name = tiny_published("t5")
    prompt = "Title: {text} End"
    sumtk("export", "--pretrained", name, "--prompt", prompt, "--to", "onnx", "--precision", "int8", "--output", "own")
    prompted = record(name, prompt)
    assert prompted == Summarizer.load("own").records(TEXT, max_len=5)
    assert record(name) != prompted
    assert len(list(cache.iterdir())) == 1


def test_a_fine_tuned_model_is_converted_only_if_int8_is_asked_for(sumtk, cache):
    tuned = places.STORED / "format-2/models/t5"
    assert isinstance(Summarizer.load(tuned, device="cpu").backend.engine, TorchEngine)
    assert not cache.exists()
    sumtk("export", tuned, "--to", "onnx", "--precision", "int8", "--output", "export")
    assert Summarizer.load(tuned, precision="int8").records(TEXT) == Summarizer.load("export").records(TEXT)
    assert len(list(cache.iterdir())) == 1


def test_float32_converts_nothing(cache):
    summarizer = Summarizer.from_pretrained(tiny_published("t5"), device="cpu", precision="float32")
    assert isinstance(summarizer.backend.engine, TorchEngine)
    assert not cache.exists()


def test_a_folder_with_new_weights_is_converted_again_in_place_of_the_old(cache, tmp_path):
    record(tiny_published("t5"))
    folder = shutil.copytree(tiny_published("bart"), tmp_path / "mine")
    before = record(folder)
    old = set(cache.iterdir())
    shutil.copytree(tiny_published("unforced_bart"), folder, dirs_exist_ok=True)
    assert record(folder) != before
    assert len(list(cache.iterdir())) == 2
    assert len(old & set(cache.iterdir())) == 1


@pytest.mark.parametrize("file", ["weights.data", "export.json"])
def test_a_damaged_conversion_is_made_again(cache, file):
    before = record(tiny_published("bart"))
    (path,) = cache.glob(f"*/{file}")
    path.write_bytes(path.read_bytes()[:-20])
    assert record(tiny_published("bart")) == before


def test_resuming_tells_conversions_and_precisions_apart(monkeypatch):
    def model(**how):
        return ModelChoice.of(pretrained=tiny_published("t5"), device="cpu", **how).describe()["the model"]

    before = model()
    assert before == model(precision="int8") != model(precision="float32")
    monkeypatch.setattr(load_converted, "CONVERSION", 0)
    assert model() != before


def test_a_gpu_is_preferred_unless_int8_is_asked_for(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    assert not load_converted.is_converted("auto", None)
    assert isinstance(Summarizer.from_pretrained(tiny_published("t5"), precision="int8").backend.engine, OnnxEngine)


def test_without_a_driver_torch_is_not_asked(monkeypatch, tmp_path):
    monkeypatch.setattr(gpus, "_CUDA_DRIVER", str(tmp_path / "none"))
    monkeypatch.setattr(gpus, "_AMD_DRIVER", tmp_path / "kfd")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert gpus.is_cpu("auto")
    (tmp_path / "kfd").touch()
    with pytest.raises(ImportError):
        gpus.is_cpu("auto")
