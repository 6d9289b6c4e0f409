"""Slips that must cost a user neither files nor a trained model."""

import shutil
from pathlib import Path

import pytest
from runs import SMALL, events

from sumtk.training.folder import RunFolder


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("binarize --destdir mine", "did not write corpus.json"),
        ("binarize", "did not write notes.txt"),
        ("train --init-from checkpoints --overwrite", "would replace checkpoints"),
        ("train --init-from checkpoints --save-dir new --vocab-size 9", "no effect with --init-from"),
        ("train --resume --save-dir copied", "no trainer.pt to resume from"),
        ("train --config listed.toml --save-dir new", "arch takes one name"),
        ("average checkpoints/best checkpoints/last --output checkpoints/last", "exists already"),
        ("tune --input text/valid.src --ref text/valid.tgt --output checkpoints/best", "exists already"),
        ("generate --input text/valid.src --output ./text/valid.src", "must be different files"),
    ],
)
def test_it_is_refused_and_nothing_changes(sumtk, corpus, trained, command, message):
    shutil.copytree(corpus.parent / "text", "text")
    shutil.copytree(corpus, "data-bin")
    shutil.copytree(trained, "checkpoints")
    shutil.copytree(trained / "best", "copied/last")
    Path("mine").mkdir()
    Path("mine/corpus.json").write_text('[{"text": "mine"}]')
    Path("data-bin/notes.txt").write_text("mine")
    Path("listed.toml").write_text('arch = ["s2s"]')
    before = snapshot()
    assert message in sumtk(*command.split(), fails=True).err
    assert snapshot() == before


def test_two_runs_cannot_share_a_folder(sumtk, corpus):
    with RunFolder(Path("checkpoints")).claim():
        assert "Another run is training in checkpoints" in sumtk("train", corpus, *SMALL, fails=True).err


def test_a_new_rate_on_resuming_is_not_cut_for_the_old_ones_plateaus(sumtk, corpus):
    sumtk("train", corpus, *SMALL, "--lr", 0, "--max-epoch", 2)
    sumtk("train", corpus, "--resume", "--lr", 0.5, "--max-epoch", 3)
    assert events("checkpoints", "train")[-1]["lr"] == 0.5
