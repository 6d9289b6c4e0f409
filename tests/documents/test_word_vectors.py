import logging

import pytest

from sumtk.core.errors import SumtkError
from sumtk.data.vocabulary import Vocabulary
from sumtk.data.word_vectors import read_word_vectors


def test_a_badly_encoded_word_is_skipped_and_counted(saved, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sumtk"), "handlers", [caplog.handler])
    path = saved("vectors", b"4 2\ncaf\xc3 0 0\na 1 2\n\xff 0 0\nb 3 4\n")
    assert read_word_vectors(path, Vocabulary(["a", "b"]), 2)[1].tolist() == [[1, 2], [3, 4]]
    assert "skipped 2 of its lines, which are not UTF-8. The first is line 2" in caplog.text


def test_the_binary_format_is_refused_with_a_cure_that_train_has(saved):
    with pytest.raises(SumtkError, match="Save the vectors in the text format"):
        read_word_vectors(saved("vectors", b"1 2\na \x00\x00\x80?\xcd\xcc\x8c?\n"), Vocabulary(["a"]), 2)
