"""The pretrained encoder of bert_abs, and its tokenizer."""

import json
import os
import shutil
from pathlib import Path

import places
import pytest
import torch
from published import edited_copy
from runs import assert_identical
from safetensors.torch import load_file, save_file
from toys import tiny_bert, tiny_flags

STORED = places.STORED / "format-1"


def train(sumtk, corpus, encoder, *flags, **expected):
    return sumtk(
        "train", corpus, *tiny_flags("bert_abs"), "--pretrained", encoder, "--max-update", 0, *flags, **expected
    )


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("config.json", {"model_type": "planted", "auto_map": {"AutoConfig": "planted.Config"}}),
        ("config.json", {"attn_implementation": "eager", "output_attentions": True}),
    ],
)
def test_a_stored_model_is_data(sumtk, monkeypatch, file, changes):
    pytest.importorskip("transformers")
    monkeypatch.setattr("builtins.input", lambda prompt="": "yes")
    edited_copy(STORED / "models/bert_abs", "model", f"pretrained/{file}", **changes)
    Path("model/pretrained/planted.py").write_text("open('planted', 'w')")
    command = "--input", STORED / "input.src", "--max-len", 3, "--format", "jsonl"
    if "auto_map" in changes:
        assert "is a planted" in sumtk("generate", "model", *command, fails=True).err
    else:
        assert sumtk("generate", "model", *command).out == sumtk("generate", STORED / "models/bert_abs", *command).out
    assert not Path("planted").exists()


@pytest.mark.parametrize("key", ["vocab", "vocab_file"])
def test_a_stored_model_cannot_have_another_file_read_and_copied(sumtk, key):
    pytest.importorskip("transformers")
    secret = Path("secret.txt").resolve()
    secret.write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nswordfish\n")
    edited_copy(STORED / "models/bert_abs", "model", "pretrained/tokenizer_config.json", **{key: str(secret)})
    Path("model/pretrained/tokenizer.json").unlink()
    assert "has no tokenizer" in sumtk("average", "model", "model", fails=True).err
    assert not Path("averaged").exists()


def test_a_folder_without_a_tokenizer_or_with_other_weights_is_refused(sumtk, corpus):
    shutil.copytree(tiny_bert(), "bare", ignore=shutil.ignore_patterns("tokenizer*", "vocab*"))
    assert "has no tokenizer" in train(sumtk, corpus, "bare", fails=True).err
    path = shutil.copytree(tiny_bert(), Path("renamed")) / "model.safetensors"
    save_file({f"other.{name}": weight for name, weight in load_file(path).items()}, path)
    assert "lack a finite embeddings." in train(sumtk, corpus, "renamed", fails=True).err
    edited_copy("bare", "japanese", "tokenizer_config.json", tokenizer_class="BertJapaneseTokenizer")
    Path("japanese/vocab.txt").write_text("[UNK]\n")
    assert "not 'BertJapaneseTokenizer'" in train(sumtk, corpus, "japanese", fails=True).err


def test_an_old_layout_with_a_list_of_pieces_and_pickled_tensors_gives_the_same_model(sumtk, corpus):
    shutil.copytree(tiny_bert(), "old")
    ids = json.loads(Path("old/tokenizer.json").read_text())["model"]["vocab"]
    Path("old/vocab.txt").write_text("".join(f"{piece}\n" for piece in sorted(ids, key=ids.get)))
    weights = load_file("old/model.safetensors")
    renamed = {"bert." + name.replace("Norm.weight", "Norm.gamma"): weight for name, weight in weights.items()}
    torch.save(renamed, "old/pytorch_model.bin")
    for name in ("tokenizer.json", "model.safetensors"):
        Path("old", name).unlink()
    train(sumtk, corpus, "old", "--save-dir", "from-old")
    train(sumtk, corpus, tiny_bert())
    assert_identical("from-old", "checkpoints")

    class Planted:
        def __reduce__(self):
            return os.mkdir, ("planted",)

    torch.save({"a": Planted()}, "old/pytorch_model.bin")
    assert "holds more than tensors" in train(sumtk, corpus, "old", "--overwrite", fails=True).err
    assert not Path("planted").exists()


def test_sources_are_cut_to_the_encoders_positions_in_pieces_and_counted(sumtk, corpus):
    # The encoder has 24 positions, and each of the corpus's words is two pieces.
    lines = (corpus.parent / "text/train.src").read_text().splitlines()
    too_long = sum(2 * len(line.split()) - 1 + 2 > 24 for line in lines)
    assert too_long and f"cut {too_long} sources at 24 tokens" in train(sumtk, corpus, tiny_bert()).err
    Path("input").write_text("ab " * 11 + "\n" + "ab " * 12)
    assert "1 of 2 inputs were truncated to 24 tokens, first input 2" in sumtk("generate", "--input", "input").err


@pytest.mark.parametrize("design", ["word_piece", "sentence_piece"])
def test_a_word_with_vowel_signs_comes_back_whole(sumtk, design):
    tokenizers = pytest.importorskip("tokenizers")
    word, controls = "विश्वविद्यालयों", ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    letters = sorted(set(word + "नए"))
    if design == "word_piece":  # an uncased one, which drops some of the signs
        pieces = [*controls, *letters, *(f"##{letter}" for letter in letters)]
        tokenizer = tokenizers.BertWordPieceTokenizer({piece: at for at, piece in enumerate(pieces)})
    else:
        tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(p, -1) for p in [*controls, "▁", *letters]], 1))
        tokenizer.pre_tokenizer, tokenizer.decoder = (
            tokenizers.pre_tokenizers.Metaspace(),
            tokenizers.decoders.Metaspace(),
        )
    shutil.copytree(tiny_bert(), "bert")
    tokenizer.save("bert/tokenizer.json")
    Path("pairs.src").write_text("नए\n")
    Path("pairs.tgt").write_text(f"{word}\n")
    sumtk("preprocess", "--train", "pairs", "--valid", "pairs", "--min-count", 1, "--tokenizer", "none")
    sumtk("binarize")
    run = "--max-update", 120, "--lr", 0.02, "--warmup-updates", 50, "--update-freq", 1, "--validate-interval", 999
    train(sumtk, "data-bin", "bert", *run)
    assert sumtk("generate", "--input", "pairs.src", "--no-repeat-ngram-size", 0).out == f"{word}\n"
