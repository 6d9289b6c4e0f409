"""T5 and BART through the commands."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import torch
from published import edited_copy, tiny_published
from runs import assert_identical, events, finish, launch, weights
from safetensors.torch import load_file, save_file
from toys import tiny_bert, tiny_flags

both = pytest.mark.parametrize("arch", ["t5", "bart"])
PAIRS = [("The Corby ferry is back.", "CORBY FERRY BACK"), ("Acme cut 1,350 jobs.", "ACME CUTS 1,350")]


@pytest.fixture
def news(sumtk):
    Path("news.csv").write_text("text,title\n" + "".join(f'"{text}","{title}"\n' for text, title in PAIRS * 2))
    sumtk("preprocess", "--train", "news.csv", "--valid", "news.csv", "--tokenizer", "verbatim", "--workers", 1)
    sumtk("binarize")


@both
def test_fine_tuning_learns_recased_targets_and_then_needs_the_published_model_no_more(sumtk, news, arch):
    shutil.copytree(tiny_published(arch), "published")
    run = "--prompt", "T: {text}", "--dropout", 0, "--lr", 0.03, "--max-update", 80, "--validate-interval", 99
    log = sumtk("train", "--arch", arch, "--pretrained", "published", *run).err
    assert "4 targets are in capitals" in log and "verbatim" not in log
    shutil.rmtree("published")
    found = sumtk("generate", "--input", "news.csv", "--report", "page.html").out
    assert found.splitlines() == ["Corby ferry back", "Acme cuts 1,350"] * 2
    assert events("checkpoints", "valid")[-1]["rouge1"] == 100
    assert re.findall(r"<button [^>]*>([^<]*)<", Path("page.html").read_text())[:3] == ["Corby", "ferry", "back"]
    assert json.loads(Path("checkpoints/best/model.json").read_text())["options"]["prompt"] == "T: {text}"
    assert sumtk("generate", "checkpoints", "checkpoints/last", "--input", "news.csv").out == found
    for flags in (["--nbest", 3], ["--sampling", "--nbest", 3]):
        assert sumtk("generate", "--input", "news.csv", *flags).out.count("\t") == 8


def test_capitals_can_be_kept(sumtk, news):
    run = "--keep-capitals", "--lr", 0.03, "--max-update", 80, "--validate-interval", 99
    assert "in capitals" not in sumtk("train", *tiny_flags("bart"), *run).err
    assert sumtk("generate", "--input", "news.csv").out.startswith("CORBY FERRY BACK\n")


def test_a_corpus_of_the_default_preprocess_teaches_case_and_digits(sumtk):
    Path("news.csv").write_text("text,title\n" + '"Then Acme cut 1,350 jobs.","Acme CUTS 1,350"\n' * 4)
    sumtk("preprocess", "--train", "news.csv", "--valid", "news.csv", "--workers", 1)
    sumtk("binarize")
    sumtk("train", *tiny_flags("bart"), "--lr", 0.03, "--max-update", 60, "--validate-interval", 99)
    assert sumtk("generate", "--input", "news.csv", "--bare").out == "Acme CUTS 1,350\n" * 4


@both
def test_adapters_leave_the_published_weights_alone_and_resume_exactly(sumtk, news, arch):
    flags = [*tiny_flags(arch), "--dropout", 0.2, "--lora-rank", 2, "--batch-size", 2, "--total-num-update", 4]
    flags += ["--criterion", "self_critical", "--valid-summaries", 1, "--validate-interval", 99]
    sumtk("train", *flags, "--max-update", 0, "--save-dir", "before")
    sumtk("train", *flags, "--max-update", 4, "--save-dir", "whole")
    changed = [name for name, each in weights("whole").items() if not torch.equal(each, weights("before")[name])]
    assert changed and all(name.endswith((".up", ".down")) for name in changed)

    # Working layers out again, under the same dropout, changes nothing either.
    sumtk("train", *flags, "--gradient-checkpointing", "--max-update", 1)
    sumtk("train", "--resume", "--max-update", 4)
    assert_identical("whole", "checkpoints")


def test_two_processes_equal_one_that_accumulates(sumtk, news):
    flags = [*tiny_flags("t5"), "--lora-rank", 2, "--gradient-checkpointing", "--batch-size", 1, "--max-update", 3]
    finish(launch("train", *flags, "--device", "cpu", "--save-dir", "two", processes=2))
    sumtk("train", *flags, "--device", "cpu", "--update-freq", 2, "--save-dir", "one")
    torch.testing.assert_close(weights("two"), weights("one"))


def test_what_is_cut_or_cannot_be_spelt_is_reported(sumtk):
    Path("input").write_text("Short.\n" + "long " * 99 + "\nŁodz {x}\n\n")
    limits = "--max-source-len", 40, "--min-len", 5, "--max-len", 5, "--no-shorten", "--no-block-repeats"
    result = sumtk("generate", "--pretrained", tiny_published("t5"), "--input", "input", "--long", "cut", *limits)
    assert "3 of 4 summaries were stopped unfinished. --max-len is 5" in result.err
    assert "1 of 4 inputs were truncated to 40 tokens, first input 2" in result.err
    assert "cannot spell 3 characters in 1 of 4 inputs, and reads them as unknown: Ł { }" in result.err
    assert [bool(line) for line in result.out.splitlines()] == [True, True, True, False]


def test_bart_reads_no_more_than_its_positions(sumtk):
    Path("input").write_text("long " * 99)
    command = "generate", "--pretrained", tiny_published("bart"), "--input", "input", "--long", "cut"
    assert "truncated to 120 tokens" in sumtk(*command, "--max-source-len", 500, "--max-len", 2).err
    assert "at most 118 tokens" in sumtk(*command, "--max-len", 119, fails=True).err


def spoil_weights(folder, change):
    save_file(change(load_file(f"{folder}/model.safetensors")), f"{folder}/model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: Path("m/tokenizer.json").unlink(), "has no tokenizer"),
        (lambda: Path("m/tokenizer.json").write_text("{}"), "tokenizer.json of 'm' is damaged"),
        (lambda: Path("m/config.json").write_text("[1"), "config.json is damaged"),
        (lambda: Path("m/model.safetensors").rename("m/pytorch_model.bin"), "holds more than tensors"),
        (lambda: Path("m/model.safetensors").unlink(), "has no model.safetensors"),
        (lambda: os.truncate("m/model.safetensors", 5000), "cut short"),
        (lambda: spoil_weights("m", lambda old: {f"x.{k}": v for k, v in old.items()}), "lack encoder."),
        (lambda: spoil_weights("m", lambda old: {k: v * torch.nan for k, v in old.items()}), "not finite"),
        (lambda: Path("m/config.json").write_text('{"model_type": "bert"}'), "a bert, which writes no text"),
        (lambda: Path("m/config.json").write_text('{"model_type": "t5", "d_kv": "8"}'), "d_kv must be a whole number"),
    ],
)
def test_a_spoilt_model_is_refused(sumtk, spoil, message):
    shutil.copytree(tiny_published("t5"), "m")
    spoil()
    assert message in sumtk("generate", "--pretrained", "m", fails=True).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("generate --pretrained T5 --prompt Title:", "must hold {text} once"),
        ("generate --pretrained T5 --max-source-len 5", "leaves no room"),
        ("generate --pretrained T5 --revision main", "no effect on the folder"),
        ("generate --pretrained ./nowhere", "there is no such folder"),
        ("generate --pretrained T5 RUN", "not both"),
        ("generate RUN --prompt {text}", "no effect without --pretrained"),
        ("generate RUN --allow-new-numbers", "It is for t5 and bart"),
        ("generate --pretrained RUN", "name it without --pretrained"),
        ("train CORPUS --arch bart --pretrained T5", "Use --arch t5"),
        ("train CORPUS --arch t5 --pretrained T5 --precision fp16", "overflows in fp16"),
        ("train CORPUS --arch t5 --pretrained T5 --vocab-size 99", "has its own vocabulary"),
        ("export RUN --to huggingface --output out", "Only t5 and bart"),
    ],
)
def test_refusals(sumtk, corpus, trained, command, message):
    paths = {"T5": tiny_published("t5"), "RUN": trained, "CORPUS": corpus}
    assert message in sumtk(*(paths.get(word, word) for word in command.split()), fails=True).err


def test_a_name_that_is_not_in_the_cache_gets_a_message_from_a_fresh_process(tmp_path):
    pytest.importorskip("huggingface_hub")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    log = finish(launch("generate", "--pretrained", "maker/model", env=offline), fails=True)
    assert log.startswith("error: Cannot load the pretrained model 'maker/model'") and len(log.splitlines()) == 1


def test_an_input_in_an_unknown_script_is_refused_unless_the_model_was_tuned_on_it(sumtk):
    russian = "Паром вернулся в порт после долгой бури, сказал мэр города в пятницу."
    english = "The ferry came back to port after a long storm, the mayor said on Friday."
    Path("input").write_text(f"{russian}\n{english}\n")
    options = "--input", "input", "--format", "jsonl", "--max-len", 5

    def refused(*model, fails):
        return [
            "error" in json.loads(line) for line in sumtk("generate", *model, *options, fails=fails).out.splitlines()
        ]

    assert refused("--pretrained", tiny_published("bart"), fails=True) == [True, False]
    Path("mixed").write_text(f"{english} {english} {russian} {russian}\n")
    in_pieces = "--pretrained", tiny_published("bart"), "--input", "mixed", "--long", "chunks", "--max-len", 5
    assert "cannot read the Cyrillic script" in sumtk("generate", *in_pieces, fails=True).err
    Path("news.csv").write_text(f'text,title\n"{russian}",Паром\n')
    sumtk("preprocess", "--train", "news.csv", "--valid", "news.csv", "--tokenizer", "verbatim", "--workers", 1)
    sumtk("binarize")
    sumtk("train", *tiny_flags("bart"), "--max-update", 1, "--max-target-len", 12)
    sumtk("export", "--to", "huggingface", "--output", "exported")
    assert refused("checkpoints", fails=False) == refused("--pretrained", "exported", fails=False) == [False, False]


@pytest.mark.parametrize("arch", ["t5", "bert_abs"])
def test_a_published_folder_runs_no_code_and_names_no_other_file(sumtk, corpus, arch):
    Path("secret.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nhidden\n")
    code = {"AutoConfig": "planted.Config", "AutoModel": "planted.Model", "AutoTokenizer": ["planted.A", "planted.B"]}
    source = tiny_bert() if arch == "bert_abs" else tiny_published(arch)
    edited_copy(source, "a", "config.json", auto_map=code, attn_implementation="eager")
    edited_copy("a", "b", "tokenizer_config.json", auto_map=code, vocab=str(Path("secret.txt").resolve()))
    Path("b/planted.py").write_text("open('planted', 'w')")
    for name, folder in (("plain", source), ("strange", "b")):
        sumtk("train", corpus, *tiny_flags(arch), "--pretrained", folder, "--max-update", 1, "--save-dir", name)
    assert_identical("plain", "strange")
    assert not Path("planted").exists()
    assert not any(b'hidden"' in path.read_bytes() for path in Path("strange").rglob("*.json"))
