import io
import sys

import pytest

from sumtk.documents.reading import read_document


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


@pytest.fixture
def read(saved):
    return lambda name, content: read_document(saved(name, content), name)


@pytest.fixture
def blocks(read):
    """The kind and text of each block of a file."""

    def listed(name, content):
        document = read(name, content)
        return [(block.kind, document.text[block.start : block.end]) for block in document.blocks]

    return listed
