"""The validation pairs as they were written travel from the text folder into the corpus."""

import json
import shutil
from pathlib import Path

import places
import pytest

from sumtk.data.corpus import Corpus
from sumtk.text.folder import TextFolder

RECORDS = [
    {"source": ["Día\u2028uno.", "Two."] if at else "One.", "references": [f"Number {at}"], "tags": None}
    for at in range(12)
]


@pytest.fixture
def text(sumtk, corpus):
    folder = shutil.copytree(corpus.parent / "text", Path("text"))
    opened = TextFolder.open(folder)
    (folder / "text.json").unlink()
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
    (folder / "valid.raw.jsonl").write_text("".join(lines), encoding="utf-8")
    opened.save()
    return folder


def test_they_are_carried_and_leave_the_hash_alone(sumtk, corpus, text):
    for _ in range(2):
        sumtk("binarize")
    carried = Corpus(Path("data-bin"))
    assert carried.raw_validation() == RECORDS
    assert carried.hash == Corpus(corpus).hash


def test_an_older_corpus_has_none_and_keeps_its_hash(sumtk):
    stored = places.STORED / "format-1"
    sumtk("binarize", stored / "text")
    assert Corpus(Path("data-bin")).raw_validation() is None
    assert Corpus(Path("data-bin")).hash == Corpus(stored / "data-bin").hash


@pytest.mark.parametrize(
    ("name", "kept"), [("valid.src", False), ("valid.tgt", False), ("valid.tgt.1", False), ("train.src", True)]
)
def test_they_are_left_out_once_valid_is_edited(sumtk, text, name, kept):
    lines = (text / name.removesuffix(".1")).read_text().splitlines(keepends=True)
    (text / name).write_text("".join(reversed(lines)))
    log = sumtk("binarize").err
    assert ("is left out" not in log) == kept
    assert Corpus(Path("data-bin")).raw_validation() == (RECORDS if kept else None)
