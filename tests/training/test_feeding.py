"""Batches made straight from a corpus's ids."""

import dataclasses
import random

import numpy as np
import pytest
import torch

from sumtk.apps.cli.main import main
from sumtk.data.batch import Batcher
from sumtk.data.corpus import Corpus, Split
from sumtk.data.segmenter import Segmenter
from sumtk.training.batches import SplitBatches
from sumtk.training.settings.options import TrainOptions
from sumtk.training.world import World


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """Synthetic pairs with tags, unknown words, and sentences both marked and not."""
    folder = tmp_path_factory.mktemp("varied")
    chance = random.Random(1)
    words = [*"abcdefghijklmnopqrst", ".", ".", "?", "<unk>"]
    lines = {"src": [], "tgt": [], "src.pos": []}
    for _ in range(120):
        sentences = [chance.choices(words, k=chance.randint(1, 5)) for _ in range(chance.randint(1, 3))]
        marks = chance.choice(["{}", "<t> {} </t>"])
        lines["src"].append(" ".join(marks.format(" ".join(each)) for each in sentences))
        lines["src.pos"].append(" ".join(chance.choices("NVA", k=sum(map(len, sentences)))))
        lines["tgt"].append(" ".join(chance.choices(words, k=chance.randint(1, 7))))
    for suffix, own in lines.items():
        (folder / f"pairs.{suffix}").write_text("\n".join(own) + "\n")
    splits = "--train", folder / "pairs", "--valid", folder / "pairs", "--tags", "files", "--workers", 1
    for command in (
        ["preprocess", *splits, "--tokenizer", "none", "--min-count", 1, "--destdir", folder / "text"],
        ["binarize", folder / "text", "--destdir", folder / "data-bin"],
    ):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, command)))
        assert not stop.value.code
    corpus = Corpus(folder / "data-bin")
    assert len(corpus.splits["train"].starts.ids) and corpus.vocabulary.tags
    return corpus


def batches_of(corpus, batcher, **options):
    options = TrainOptions(batch_size=7, **options)
    return SplitBatches(corpus.splits["train"], "train", batcher, options, World(torch.device("cpu")))


@pytest.mark.parametrize("limits", [{}, {"max_source_len": 6, "max_target_len": 3}, {"max_source_len": 1}])
@pytest.mark.parametrize("size", [12, 1000])
@pytest.mark.parametrize("head", [(False, True, 0), (True, True, 0), (True, False, 0), (True, True, 11)])
def test_they_equal_the_batches_made_from_words(varied, head, size, limits):
    vocabulary = varied.vocabulary.for_model(size, Segmenter())
    vocabulary.tags = {"pos": vocabulary.tags["pos"][:0:-1], "ner": ["O"]}  # as of a model from another corpus
    data = batches_of(varied, Batcher(vocabulary, *head), **limits)
    for indices in [*data.plan(1), np.arange(40)]:
        fast, plain = (vars(each).copy() for each in (data.batch(indices), data.make(data.examples(indices))))
        assert fast["examples"][1::2] == plain["examples"][1::2]
        assert fast.pop("vocabulary") is plain.pop("vocabulary")
        for name in ("examples", "units", "origins"):
            assert list(fast.pop(name)) == list(plain.pop(name))
        torch.testing.assert_close(fast, plain)


def test_the_shortlist_by_hand(varied):
    vocabulary = varied.vocabulary.for_model(20, Segmenter())
    frequent = vocabulary.by_target_frequency
    source, targets = np.array([[frequent[19], 21]]), np.array([[frequent[5], frequent[18]]])
    chosen = Batcher(vocabulary, True, shortlist=9).arrays.shortlist_for(source, targets)
    assert chosen.tolist() == sorted(frequent[:7] + frequent[18:])


def test_an_epoch_spells_no_word(varied, monkeypatch):
    data = batches_of(varied, Batcher(varied.vocabulary.for_model(12, Segmenter()), copies=True))
    monkeypatch.delattr(Split, "__getitem__")
    assert sum(len(batches[0]) for batches, _ in data.updates(data.plan(1), 1)) == len(data.usable)


def test_a_segmenter_of_a_models_own_still_sees_each_pair(varied):
    class Reversing(Segmenter):
        def for_training(self, example):
            return dataclasses.replace(example, target=example.target[::-1])

    vocabulary = varied.vocabulary.for_model(1000, Reversing())
    batch = batches_of(varied, Batcher(vocabulary, copies=False)).batch(np.arange(9))
    written = [batch.words(row, ids)[0] for row, ids in enumerate(batch.targets.tolist())]
    assert written == [varied.splits["train"][row].target[::-1] for row in range(9)]
