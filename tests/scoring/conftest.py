import logging
import os
from pathlib import Path

import pytest


@pytest.fixture
def rouge_home():
    """The folder that recipes/install_rouge.sh made."""
    if not os.environ.get("SUMTK_ROUGE_HOME"):
        pytest.skip("SUMTK_ROUGE_HOME is not set")
    return Path(os.environ["SUMTK_ROUGE_HOME"]).resolve()


@pytest.fixture
def warned(caplog, monkeypatch):
    """The log's text so far, whether or not an earlier test has run the command line and taken the logger over."""
    log = logging.getLogger("sumtk")
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    monkeypatch.setattr(log, "propagate", False)
    return lambda: caplog.text


@pytest.fixture
def write(tmp_path):
    def write_lines(name, *lines):
        (tmp_path / name).write_bytes("".join(line + "\n" for line in lines).encode())
        return name

    return write_lines
