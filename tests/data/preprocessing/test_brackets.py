from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from published import tiny_published

from sumtk import Summarizer
from sumtk.data.corpus import Corpus
from sumtk.data.preprocessing.brackets import without_unfounded_brackets

SOURCE = "Kelmuir Corp said it bought <Tarn Mills Inc> from Orrin Ltd <ORR>, its rival, for cash."


@pytest.mark.parametrize(
    ("reference", "mended"),
    [
        ("KELMUIR <KLM> BUYS MILLS", "KELMUIR BUYS MILLS"),
        ("KELMUIR<KLM.O>BUYS MILLS <T>", "KELMUIR BUYS MILLS"),
        ("Kelmuir <S>, Orrin <ORR> in deal", "Kelmuir, Orrin <ORR> in deal"),
        ("KELMUIR <KELMUIR> BUYS MILLS", "KELMUIR BUYS MILLS"),  # unwrapped, it would double the name
        ("<KELMUIR CORP> BUYS <TARN MILLS>", "KELMUIR CORP BUYS TARN MILLS"),
        ("[Update 2] Kelmuir buys mills (photo)", "Kelmuir buys mills"),
        ("Kelmuir (KLM)'s deal\nOrrin sells [video].", "Kelmuir's deal\nOrrin sells."),
        ("<t> kelmuir -lrb- klm -rrb- buys < tm > mills </t>", "<t> kelmuir buys mills </t>"),
        ("凯米收购工厂（组图）成功【快讯】", "凯米收购工厂成功"),
    ],
)
def test_bracketed_text_without_ground_goes(reference, mended):
    assert without_unfounded_brackets(reference, SOURCE) == mended


@pytest.mark.parametrize(
    "reference",
    [
        "KELMUIR BUYS <TARN MILLS INC> FROM ORRIN <ORR>",
        "Kelmuir buys mills from Orrin  (its rival)",
        "f(x), (re)build and List<int>",
        "p < 0.05 and n > 30, from <5 to >10",
        "<t> <unk> buys <s> </s> <pad> </t>",
        "[Nothing but a label]",
        "An aside (" + "that goes on and on " * 4 + "is no label)",
        "A smile (:-) and a lone ( bracket",
    ],
)
def test_other_brackets_stay(reference):
    assert without_unfounded_brackets(reference, SOURCE) == reference


@given(st.lists(st.sampled_from([*"<>()[] ", "ab", "CD", "图", "\n"]), max_size=14).map("".join))
def test_a_summary_that_quotes_its_source_is_left_alone(text):
    text = text.replace("\n", " ")
    assert without_unfounded_brackets(text, text) == text


def write_headlines():
    Path("a.src").write_text("Kelmuir said it bought <Tarn Mills>.\nRain fell.\n")
    Path("a.tgt").write_text("Kelmuir <KLM> buys\nRain\n")


@pytest.mark.parametrize("tokenizer", ["moses", "ptb", "none", "verbatim"])
def test_only_train_is_mended_and_the_user_is_told(sumtk, tokenizer):
    write_headlines()
    splits = "--train", "a", "--valid", "a", "--test", "a"
    log = sumtk("preprocess", *splits, "--tokenizer", tokenizer, "--min-count", 1).err
    assert "train: 1 of 2 references have bracketed text" in log and "becomes 'Kelmuir buys'" in log
    assert Path("text/train.tgt").read_text().lower() == "kelmuir buys\nrain\n"
    for name in ("valid.tgt", "valid.raw.jsonl", "test.tgt"):
        assert "klm" in Path("text", name).read_text().lower()


def test_the_user_can_keep_them(sumtk):
    write_headlines()
    log = sumtk("preprocess", "--train", "a", "--valid", "a", "--tokenizer", "verbatim", "--keep-brackets").err
    assert "bracketed" not in log and Path("text/train.tgt").read_text() == Path("a.tgt").read_text()
    assert "unbracketed" not in Path("text/valid.raw.jsonl").read_text()


def test_t5_is_taught_no_ticker_though_its_source_has_other_brackets(sumtk):
    segmenter = Summarizer.from_pretrained(tiny_published("t5")).backend.vocabulary.segmenter
    write_headlines()
    sumtk("preprocess", "--train", "a", "--valid", "a", "--tokenizer", "verbatim")
    sumtk("binarize")
    taught = {name: segmenter.for_training(split[0]).target for name, split in Corpus(Path("data-bin")).splits.items()}
    assert taught == {"train": ["Kelmuir", "buys"], "valid": ["Kelmuir", "<KLM>", "buys"]}
