import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import SMALL

from sumtk.core.errors import SumtkError
from sumtk.data.corpus import Corpus
from sumtk.data.plan import plan_epoch
from sumtk.data.segmenter import Segmenter
from sumtk.data.vocabulary import FIRST_WORD, Vocabulary
from sumtk.data.word_vectors import read_word_vectors


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 9)), min_size=1, max_size=300), st.integers(1, 9))
def test_a_plan_uses_each_pair_once_within_its_budgets(pairs, batch_size):
    sources, targets = np.array(pairs).T
    plan = plan_epoch(sources, targets, batch_size, 45, seed=1, epoch=1)
    assert sorted(at for batch in plan for at in batch) == [at for at, pair in enumerate(pairs) if all(pair)]
    for batch in plan:
        assert len(batch) == 1 or len(batch) <= min(batch_size, 45 // (sources[batch].max() + targets[batch].max()))


def test_a_plan_follows_from_seed_and_epoch_and_wastes_little_on_padding():
    lengths = np.random.default_rng(0).integers(1, 60, (2, 5000))
    plans = [plan_epoch(*lengths, 16, 10**6, seed, epoch) for seed, epoch in ((1, 1), (1, 1), (1, 2), (2, 1))]
    assert [np.array_equal(np.concatenate(plans[0]), np.concatenate(other)) for other in plans[1:]] == [
        True,
        False,
        False,
    ]
    assert sum(len(batch) * lengths[0][batch].max() for batch in plans[0]) < 1.05 * lengths[0].sum()


def test_words_sentences_and_references_survive_binarizing(sumtk, tmp_path):
    files = {
        "train.src": "<t> a <s> </t> <t> <pad> . b </t>\na . UNK </s>\n",
        "train.tgt": "a b\n<t> a </t> <t> c </t>\n",
        "valid.src": "new a\n",
        "valid.tgt.0": "new\n",
        "valid.tgt.1": "a newer\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    sumtk("preprocess", "--train", "train", "--valid", "valid", "--tokenizer", "none", "--min-count", 1)
    sumtk("binarize")
    corpus = Corpus(tmp_path / "data-bin")
    first, second = corpus.splits["train"][0], corpus.splits["train"][1]
    assert (first.source, first.sentences) == (["a", "<s>", "<pad>", ".", "b"], [0, 0, 1, 1, 1])
    assert (second.source, second.sentences) == (["a", ".", "<unk>", "</s>"], [0, 0, 1, 1])
    assert second.target == ["<t>", "a", "</t>", "<t>", "c", "</t>"]
    assert corpus.splits["valid"].references(0) == [["new"], ["a", "newer"]]
    vocabulary = corpus.vocabulary.for_model(100, Segmenter())
    assert vocabulary.words[0] == "a" and "new" not in vocabulary.ids
    assert min(vocabulary.ids[word] for word in ("<s>", "</s>", "<pad>")) >= FIRST_WORD


def test_an_edited_text_folder_of_unequal_lengths_is_refused_and_leaves_nothing(sumtk, corpus, tmp_path):
    shutil.copytree(corpus.parent / "text", "text")
    (tmp_path / "text/valid.tgt").write_text("a\n")
    assert "has 12 lines but text/valid.tgt has 1" in sumtk("binarize", fails=True).err
    assert [path.name for path in tmp_path.iterdir()] == ["text"]


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("vocabulary.txt", lambda data: b"".join(sorted(data.splitlines(True))), "not the vocabulary"),
        ("train.src.ids", lambda data: data[:-4], "cut short"),
        ("corpus.json", lambda data: json.dumps(json.loads(data) | {"format": 99}).encode(), "format 99"),
    ],
)
def test_a_spoilt_corpus_is_refused(sumtk, corpus, tmp_path, name, spoil, message):
    path = shutil.copytree(corpus, tmp_path / "data-bin") / name
    path.write_bytes(spoil(path.read_bytes()))
    assert message in sumtk("train", *SMALL, fails=True).err
    assert not (tmp_path / "checkpoints").exists()


def test_long_pairs_are_cut_and_reported_in_training_and_validation(sumtk, tmp_path):
    for split, source in (("train", "a b " * 250), ("valid", "b a " * 25_000)):
        (tmp_path / f"{split}.src").write_text(f"{source}\na b\n")
        (tmp_path / f"{split}.tgt").write_text("a " * 101 + "\nb\n")
    sumtk("preprocess", "--train", "train", "--valid", "valid", "--tokenizer", "none")
    sumtk("binarize")
    log = sumtk("train", *SMALL, "--max-update", 1, "--copy").err
    for split in ("train", "valid"):
        assert f"{split}: kept 2 pairs, dropped 0 with an empty side; cut 1 sources at 400 tokens and 1 targets" in log


@pytest.mark.parametrize("text", ["a 1 2\nB 3 4\nq 5 6\n", "\ufeff3 2\r\nA 9 9 \r\na 1 2 \r\nb\t3\t4\r\n\r\n"])
def test_word_vectors(text, tmp_path):
    (tmp_path / "vectors").write_bytes(text.encode())
    ids, vectors = read_word_vectors(tmp_path / "vectors", Vocabulary(["a", "b", "c"]), 2)
    assert (ids, vectors.tolist()) == ([4, 5], [[1, 2], [3, 4]])
    for dim in (1, 3):
        with pytest.raises(SumtkError, match=f"2 numbers, but --embed-dim is {dim}"):
            read_word_vectors(tmp_path / "vectors", Vocabulary(["a"]), dim)
