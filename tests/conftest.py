import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from sumtk.apps.cli.main import main

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime before sumtk does
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test writes to the user's cache of converted models, or uses the user's endpoint or key."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUMTK_CACHE", str(tmp_path_factory.mktemp("converted")))
        patch.setenv("SUMTK_CONFIG", os.devnull)
        patch.delenv("SUMTK_API_KEY", raising=False)
        yield


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def sumtk(capsys, tmp_path, monkeypatch):
    """Run the command line in this process, in an empty folder. The exit code must be 0, or with `fails` must not."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        result = Result(stop.value.code or 0, *capsys.readouterr())
        assert (result.code != 0) == fails, result.err
        return result

    return run


@pytest.fixture
def real_data():
    """The folder of real corpora that SUMTK_DATA names."""
    if not os.environ.get("SUMTK_DATA"):
        pytest.skip("SUMTK_DATA is not set")
    return Path(os.environ["SUMTK_DATA"])


def _quietly(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    assert not stop.value.code


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A binarized corpus of 90 synthetic pairs. Its text is in `corpus.parent / "pairs"`."""
    from toys import write_pairs

    folder = tmp_path_factory.mktemp("corpus")
    write_pairs(folder / "pairs/train", 90, seed=1)
    write_pairs(folder / "pairs/valid", 12, seed=2)
    splits = "--train", folder / "pairs/train", "--valid", folder / "pairs/valid"
    _quietly(
        "preprocess", *splits, "--tokenizer", "none", "--min-count", 1, "--workers", 1, "--destdir", folder / "text"
    )
    _quietly("binarize", folder / "text", "--destdir", folder / "data-bin")
    return folder / "data-bin"


@pytest.fixture(scope="session")
def trained(corpus):
    """The folder of a run that has learnt the corpus's task: a small cross_s2s that copies."""
    folder = corpus.parent / "trained"
    sizes = "--embed-dim", 24, "--hidden-dim", 24, "--layers", 2, "--vocab-size", 25, "--dropout", 0
    run = "--batch-size", 16, "--lr", 0.02, "--max-update", 150, "--validate-interval", 100
    _quietly("train", corpus, "--preset", "small", *sizes, *run, "--save-dir", folder)
    return folder
