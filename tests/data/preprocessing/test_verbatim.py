from pathlib import Path

import pytest

from sumtk.text.finishing.writer import Writer
from sumtk.text.pipeline import Pipeline

TEXT = "AT&T’s C# (2.5%) UNK <unk> <t> a@@ &num; Rare."
COMMAND = ("preprocess", "--train", "a", "--valid", "a", "--tokenizer", "verbatim")


@pytest.fixture(autouse=True)
def pairs(sumtk):
    Path("a.src").write_text(TEXT + "\n")
    Path("a.tgt").write_text("Up  2.5%\n")


def test_the_text_is_kept_as_written(sumtk):
    sumtk(*COMMAND)
    pipeline = Pipeline.load(Path("text"))
    tokens = Path("text/train.src").read_text().split()
    assert tokens == pipeline.encode(TEXT).tokens
    assert len(tokens) == len(TEXT.split()) and not {"<unk>", "<t>"} & set(tokens)
    assert pipeline.plain(tokens) == Writer(pipeline).line(tokens, pipeline.encode(TEXT), None) == TEXT
    assert Path("text/train.tgt").read_text() == "Up 2.5%\n"
    assert Writer(pipeline).barred_numbers(["#####"], pipeline.encode(TEXT)) == []


def test_marked_sentences_end_in_stops():
    pipeline = Pipeline(tokenizer="verbatim", lowercase=False, mask_digits=False)
    for tokens, line in [
        ("<t> It rose </t> <t> Why? </t>", "It rose. Why?"),
        ("<t> It rose </t>", "It rose"),
        ("<t> वह आया। </t> <t> सब खुश </t>", "वह आया। सब खुश।"),
    ]:
        assert Writer(pipeline).line(tokens.split(), pipeline.encode("a"), None) == line


@pytest.mark.parametrize("flags", ["--lowercase", "--mask-digits", "--min-count 2", "--bpe-merges 5"])
def test_flags_that_would_change_the_text_are_refused(sumtk, flags):
    assert f"{flags.split()[0]} has no effect" in sumtk(*COMMAND, *flags.split(), fails=True).err
