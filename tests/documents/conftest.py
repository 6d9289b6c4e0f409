import io
import sys

import pytest


def _encoded(content):
    return content if isinstance(content, bytes) else content.encode()


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(_encoded(content))
        return tmp_path / name

    return save


@pytest.fixture
def piped(monkeypatch):
    return lambda content: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(_encoded(content))))
