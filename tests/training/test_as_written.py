"""T5 and BART learn from text as it was written, however the corpus was cut. All pairs here are synthetic."""

import json
import shutil
from pathlib import Path

import places
import pytest
from runs import assert_identical, events
from toys import tiny_flags

ROWS = [
    {"text": "Then Acme <ACM> cut 1,350 jobs in Corby.", "title": ["Acme cuts 1,350", "Jobs go (photo)"]},
    {"text": ["The iPod can't sell.", "AT&T's fell 2.5%."], "title": ["iPod <APL> sales down 2.5%"]},
    {"text": "", "title": ["Dropped"]},
]
BRIEF = "--max-update", 2, "--batch-size", 2, "--valid-summaries", 0


def prepare(sumtk, name, *flags):
    Path("news.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    sumtk("preprocess", "--train", "news.jsonl", "--valid", "news.jsonl", "--workers", 1, *flags)
    return sumtk("binarize", "--destdir", name).err


@pytest.mark.parametrize(
    ("arch", "cutting", "both"),
    [
        ("t5", [], []),
        ("bart", ["--bpe-merges", 5], ["--keep-brackets"]),
        ("t5", ["--tokenizer", "char"], ["--split-sentences"]),
    ],
)
def test_the_run_is_that_on_a_verbatim_corpus(sumtk, arch, cutting, both):
    prepare(sumtk, "cut", *cutting, *both)
    prepare(sumtk, "verbatim", "--tokenizer", "verbatim", *both)
    for corpus in ("cut", "verbatim"):
        log = sumtk("train", corpus, *tiny_flags(arch), *BRIEF, "--save-dir", f"{corpus}-run").err
        assert "sumtk-" not in log  # the temporary folder
    assert_identical("cut-run", "verbatim-run")
    assert len({events(run, "valid")[-1]["perplexity"] for run in ("cut-run", "verbatim-run")}) == 1
    assert len({Path(run, "last/pipeline.json").read_text() for run in ("cut-run", "verbatim-run")}) == 1


def test_it_resumes_and_goes_on_to_another_default_corpus(sumtk):
    prepare(sumtk, "data-bin")
    sumtk("train", *tiny_flags("t5"), *BRIEF, "--total-num-update", 9, "--save-dir", "whole", "--max-update", 4)
    sumtk("train", *tiny_flags("t5"), *BRIEF, "--total-num-update", 9)
    sumtk("train", "--resume", "--max-update", 4)
    assert_identical("whole", "checkpoints")
    prepare(sumtk, "other", "--no-lowercase")
    sumtk("train", "other", "--init-from", "checkpoints", *BRIEF, "--save-dir", "further")
    assert json.loads(Path("further/last/pipeline.json").read_text())["tokenizer"] == "verbatim"


def test_tokens_that_lost_their_case_are_refused_with_a_cure_that_works(sumtk):
    prepare(sumtk, "data-bin", "--tokenizer", "none")
    message = sumtk("train", *tiny_flags("t5"), *BRIEF, fails=True).err
    prepare(sumtk, "data-bin", *message.partition("again with ")[2].partition(" and no")[0].split())
    sumtk("train", *tiny_flags("t5"), *BRIEF)


def test_text_that_came_lowercased_and_masked_but_for_a_stray_digit_is_taken(sumtk):
    Path("a.src").write_text("acme cut ### jobs , says UNK .\n" * 150 + "the quee7 spoke .\n")
    Path("a.tgt").write_text("acme cuts\n" * 151)
    sumtk("preprocess", "--train", "a", "--valid", "a", "--tokenizer", "none", "--workers", 1)
    sumtk("binarize")
    sumtk("train", *tiny_flags("bart"), "--max-update", 0, "--valid-summaries", 0)
    assert json.loads(Path("checkpoints/last/pipeline.json").read_text())["mask_digits"]


def test_a_corpus_without_its_text_is_refused(sumtk):
    prepare(sumtk, "data-bin")
    Path("text/train.tgt").write_text(Path("text/train.tgt").read_text().replace("cuts", "sheds"))
    assert "t5 and bart cannot learn" in sumtk("binarize").err
    for corpus in ("data-bin", places.STORED / "format-2/data-bin"):
        assert "--tokenizer verbatim" in sumtk("train", corpus, *tiny_flags("t5"), *BRIEF, fails=True).err


def test_a_run_that_a_release_began_on_tokens_goes_on_with_them(sumtk):
    pytest.importorskip("tokenizers")
    folder = places.STORED / "format-2-v0.2.0"
    shutil.copytree(folder / "t5-on-tokens", "checkpoints")
    sumtk("train", folder / "data-bin", "--resume", "--max-update", 4, "--total-num-update", 9)
    assert events("checkpoints", "end")[-1]["update"] == 4
