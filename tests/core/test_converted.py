import errno
import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sumtk.core.converted import cache_folder, converted
from sumtk.core.errors import SumtkError

KILLED = """
import os
from sumtk.core.converted import converted

def make(folder):
    (folder / "weights").write_text("half")
    os._exit(9)

converted("a/model", 1, make)
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SUMTK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def write(folder):
    (folder / "weights").write_text("whole")


def test_a_model_is_converted_once_for_each_identity(cache, caplog):
    caplog.set_level(logging.INFO, "sumtk")
    first = converted("a/model", {"commit": "1"}, write)
    assert str(first) in caplog.text
    assert converted("a/model", {"commit": "1"}, pytest.fail) == first
    others = converted("a/model", {"commit": "2"}, write), converted("a-model", {"commit": "1"}, write)
    assert sorted(cache.iterdir()) == sorted({first, *others})
    assert first not in others


@pytest.mark.parametrize("name", ["../../up", "/", "..", "模型", "long" * 100])
def test_any_name_stays_in_the_cache(cache, name):
    assert converted(name, 1, write).resolve().parent == cache.resolve()


def test_of_two_at_once_one_converts():
    made = []
    together = threading.Barrier(2)

    def make(folder):
        made.append(folder)
        threading.Event().wait(0.1)
        write(folder)

    def ask(_):
        together.wait()
        return (converted("a/model", 1, make) / "weights").read_text()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(ask, range(2))) == ["whole", "whole"]
    assert len(made) == 1


def test_what_a_killed_process_left_is_never_used_and_is_removed(cache):
    assert subprocess.run([sys.executable, "-c", KILLED]).returncode == 9
    entry = converted("a/model", 1, write)
    assert (entry / "weights").read_text() == "whole"
    assert list(cache.iterdir()) == [entry]


def test_a_full_disk_is_named_and_leaves_nothing(cache):
    def make(folder):
        write(folder)
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(SumtkError, match=r"No space left on device\. Set SUMTK_CACHE"):
        converted("a/model", 1, make)
    assert not list(cache.iterdir())


def test_a_cache_that_cannot_be_made_is_named(cache):
    cache.write_text("a file")
    with pytest.raises(SumtkError, match="Set SUMTK_CACHE"):
        converted("a/model", 1, write)


def test_the_usual_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("SUMTK_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder() == tmp_path / "sumtk"
