"""Tags, pretrained encoders and TensorBoard."""

import json
import math
import shutil
import sys
from pathlib import Path

import pytest
import torch
from runs import SMALL, weights
from toys import tiny_bert, tiny_flags


def test_feats2s_reads_tag_files_in_training_and_generation(sumtk):
    Path("pairs.src").write_text("a b . c\na a d\n")
    Path("pairs.tgt").write_text("a\nd\n")
    Path("pairs.src.pos").write_text("N V P N\nN N V\n")
    Path("vectors").write_text("d " + "0.5 " * 12)
    sumtk(
        "preprocess", "--train", "pairs", "--valid", "pairs", "--tokenizer", "none", "--min-count", 1, "--tags", "files"
    )
    sumtk("binarize")
    sumtk("train", *tiny_flags("feats2s"), "--hierarchical", "--word-vectors", "vectors", "--max-update", 0)
    stored, ids = weights("checkpoints"), Path("checkpoints/last/vocabulary.txt").read_text().split()[::3]
    assert stored["source_words.weight"][4 + ids.index("d")].tolist() == [0.5] * 12
    assert stored["term_weights.idf"][[4 + ids.index("a"), 4 + ids.index("d")]].tolist() == pytest.approx(
        [0, math.log(1.5)]
    )

    Path("vectors").unlink()
    command = ["generate", "--input", "pairs.src", "--format", "jsonl"]
    tagged = sumtk(*command)
    Path("pairs.src.pos").write_text("N V\nN N V\n")
    assert "line 1: 4 words have 2 pos tags" in sumtk(*command, fails=True).err
    Path("pairs.src.pos").unlink()
    untagged = sumtk(*command)
    assert "TF and IDF" in untagged.err and untagged.out != tagged.out
    assert [line.split()[:2] for line in tagged.err.splitlines()] == [["Running", "on"]]


def test_feats2s_says_when_it_has_no_tags(sumtk, corpus):
    assert "uses TF and IDF" in sumtk("train", corpus, *tiny_flags("feats2s"), "--max-update", 0).err


def test_bert_abs_starts_from_the_pretrained_weights_and_then_needs_them_no_more(sumtk, corpus):
    shutil.copytree(tiny_bert(), "bert")
    sumtk("train", corpus, *tiny_flags("bert_abs"), "--pretrained", "bert", "--copy", "--max-update", 0)
    table, stored = weights(".", "bert")["embeddings.word_embeddings.weight"], weights("checkpoints")
    first = Path("checkpoints/last/vocabulary.txt").read_text().split()[0]
    piece = json.loads(Path("bert/tokenizer.json").read_text())["model"]["vocab"][first]
    assert torch.equal(stored["encoder.embeddings.word_embeddings.weight"], table)
    assert torch.equal(stored["embedding.weight"][4], table[piece])
    shutil.rmtree("bert")
    summaries = sumtk("generate", "--input", corpus.parent / "pairs/valid.src").out
    assert len(summaries.splitlines()) == 12 and "##" not in summaries


def test_a_model_that_cannot_be_loaded(sumtk, corpus):
    pytest.importorskip("transformers")
    refusal = sumtk("train", corpus, "--arch", "bert_abs", "--pretrained", "./no/such/folder", fails=True)
    assert "Cannot load the pretrained model './no/such/folder'" in refusal.err


def test_a_missing_extra(sumtk, corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    flags = *SMALL, "--tensorboard-logdir", "x"
    assert 'pip install ".[tensorboard]"' in sumtk("train", corpus, *flags, fails=True).err


def test_learning_curves(sumtk, corpus):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    sumtk("train", corpus, *SMALL, "--max-update", 4, "--log-interval", 2, "--tensorboard-logdir", "curves")
    curves = reader.EventAccumulator("curves").Reload()
    assert [[point.step for point in curves.Scalars(name)] for name in ("train/loss", "valid/rouge1")] == [[2, 4], [4]]
