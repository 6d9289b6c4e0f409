import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from sumtk.cli.main import main

os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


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
