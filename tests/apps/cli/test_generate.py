import json
import os
import pty
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import events, finish, launch
from toys import tiny_flags

import sumtk as package
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.vocabulary import EOS, UNK


@pytest.fixture
def valid(corpus):
    return corpus.parent / "pairs/valid.src"


@pytest.mark.parametrize("arch", [name for name, cls in ARCHITECTURES.all().items() if cls.reads_source])
def test_every_architecture_trains_and_generates_with_its_own_optimiser(sumtk, corpus, valid, arch):
    sumtk("train", corpus, *tiny_flags(arch), "--max-update", 2)
    assert events("checkpoints", "train")[-1]["skipped"] == 0
    lines = sumtk("generate", "--input", valid, "--replace-unk", "--beam", 2).out.splitlines()
    assert len(lines) == 12 and all(lines)


def test_the_five_steps_learn_the_task(sumtk, trained, valid):
    sumtk("generate", trained, "--input", valid, "--output", "valid.hyp")
    scores = json.loads(sumtk("score", "--hyp", "valid.hyp", "--ref", valid.with_suffix(".tgt"), "--json").out)
    assert scores["rouge1"]["f1"] > 75


def test_batch_size_and_order_change_nothing(sumtk, trained, valid):
    lines = valid.read_text().splitlines()
    expected = dict(zip(lines, sumtk("generate", trained, "--input", valid).out.splitlines(), strict=True))
    for size in (1, 2, 7):
        random.Random(size).shuffle(lines)
        Path("shuffled").write_text("\n".join(lines))
        found = sumtk("generate", trained, "--input", "shuffled", "--batch-size", size).out
        assert found.splitlines() == [expected[line] for line in lines]


def test_nbest_in_both_formats(sumtk, trained, valid):
    command = ["generate", trained, "--input", valid, "--lenpen", 2]
    best, five = sumtk(*command).out.splitlines(), sumtk(*command, "--nbest", 5).out.splitlines()
    rows = map(json.loads, sumtk(*command, "--nbest", 5, "--format", "jsonl").out.splitlines())
    for first, line, row in zip(best, five, rows, strict=True):
        assert line.split("\t") == [each["summary"] for each in row["nbest"]] and len(row["nbest"]) == 5
        assert first == row["summary"] == line.split("\t")[0]
        assert row["score"] == max(each["score"] for each in row["nbest"])


def test_blank_and_overlong_lines_keep_their_places(sumtk, trained):
    Path("input").write_text("ab cd ef\n\n   \n" + "ab " * 500 + "\ngh ij\n")
    result = sumtk("generate", trained, "--input", "input")
    assert [bool(line) for line in result.out.split("\n")] == [True, False, False, True, True, False]
    assert "1 of 5 inputs were truncated to 400 tokens, first input 4" in result.err
    rows = sumtk("generate", trained, "--input", "input", "--format", "jsonl").out.splitlines()
    assert [json.loads(row)["source_truncated"] for row in rows] == [False, False, False, True, False]


def test_an_unseen_word_is_copied_from_a_table(sumtk, trained):
    Path("input.csv").write_text('id;Text\n1;"zebra quux\nfoo bar baz ."\n')
    assert sumtk("generate", trained, "--input", "input.csv").out.startswith("zebra ")


def test_a_failure_leaves_no_output(sumtk, trained):
    Path("input").write_bytes(b"ab cd\n\xff\n")
    assert "--encoding" in sumtk("generate", trained, "--input", "input", "--output", "out", fails=True).err
    assert [path.name for path in Path().iterdir()] == ["input"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--beam", 2, "--nbest", 3], "needs a --beam"),
        (["--min-len", 5, "--max-len", 4], "above --max-len"),
        (["--temperature", 2], "without --sampling"),
        (["--sampling", "--beam", 3], "--sampling replaces"),
        (["--input", "missing"], "missing"),
        (["nowhere"], "nowhere is not a model"),
    ],
)
def test_refusals(sumtk, trained, flags, message):
    assert message in sumtk("generate", trained, *flags, fails=True).err


def test_ensembles(sumtk, corpus, trained, valid):
    assert sumtk("generate", trained, trained, "--input", valid).out == sumtk("generate", trained, "--input", valid).out
    sumtk("train", corpus, *tiny_flags("seass"), "--max-update", 1)
    assert "another vocabulary" in sumtk("generate", trained, "checkpoints", fails=True).err


def test_tuning_stores_weights_that_generate_uses(sumtk, corpus, valid):
    sumtk("train", corpus, *tiny_flags("abs"), "--max-update", 1)
    search = ["--input", valid, "--beam", 30, "--min-len", 2, "--max-len", 2]
    weights = sumtk("tune", *search, "--ref", valid.with_suffix(".tgt"), "--rounds", 2).out.split()
    assert len(weights) == 4 and float(weights[3]) <= 0
    references = valid.with_suffix(".tgt").read_text().splitlines()
    before, after = (
        package.score(sumtk("generate", model, *search).out.splitlines(), references)["rouge1"].f1
        for model in ("checkpoints", "tuned")
    )
    assert after > before + 10


def test_piping_to_head_is_quiet(trained, valid, tmp_path):
    (tmp_path / "input").write_text(valid.read_text() * 500)
    process = launch("generate", trained, "--input", tmp_path / "input", "--batch-size", 1)
    assert process.stdout.readline()
    process.stdout.close()
    assert [line.split()[:2] for line in process.stderr] == [["Running", "on"]] and process.wait() == 0


def test_a_terminal_is_answered_line_by_line(trained):
    keyboard, terminal = pty.openpty()
    process = launch("generate", trained, stdin=terminal)
    for word in ("zebra", "quux"):
        os.write(keyboard, f"{word} ab cd ef .\n".encode())
        assert process.stdout.readline().startswith(word)
    os.write(keyboard, b"\x04")
    finish(process)


def test_the_light_commands_never_import_torch(corpus, tmp_path):
    pairs = corpus.parent / "pairs"
    commands = [["--help"], ["preprocess", "--train", f"{pairs}/train"], ["binarize"]]
    commands.append(["score", "--hyp", f"{pairs}/valid.src", "--ref", f"{pairs}/valid.tgt"])
    script = f"""
import sys
from sumtk.apps.cli.main import main
for command in {commands}:
    try:
        main(command)
    except SystemExit as stop:
        assert not stop.code and "torch" not in sys.modules, command
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)


@pytest.fixture(scope="module")
def raw_model(tmp_path_factory):
    """Barely trained on raw text with numbers, then biased towards UNK and masked numbers."""
    folder = tmp_path_factory.mktemp("raw")
    (folder / "train.src").write_text("Acme sold 12 cars, 3.5 pct more than in 1987.\n" * 20)
    (folder / "train.tgt").write_text("Acme sold 12 cars, 3.5 pct more in 1987\n" * 20)
    for command in (
        ["preprocess", "--train", "train", "--valid", "train", "--workers", 1],
        ["binarize"],
        ["train", *tiny_flags("cross_s2s"), "--copy", "--max-update", 1],
    ):
        finish(launch(*command, cwd=folder))
    return folder / "checkpoints"


@pytest.fixture(scope="module")
def biased(raw_model):
    summarizer = package.Summarizer.load(raw_model)
    bias, ids = summarizer.backend.engine.models[0].head.bias, summarizer.backend.vocabulary.ids
    bias[[ids["####"], ids["#.#"], UNK, EOS]] += bias.new_tensor([30, 20, 15, 10])
    summarizer.backend.engine.models[0].head.gate.bias += 20
    return summarizer


def test_a_masked_number_is_never_invented(biased):
    texts = ["Zorg closed in 2031.", "Zorg rose 7.2 pct.", "Zorg"]
    assert biased.summarize(texts, min_len=1, max_len=1) == ["2031", "7.2", "Zorg"]
    assert biased.summarize(texts, min_len=1, max_len=1, bare=True) == ["####"] * 3


@given(st.lists(st.text(max_size=30), max_size=4))
def test_any_text_gives_one_line_each(biased, texts):
    summaries = biased.summarize(texts, beam=2, max_len=3)
    assert len(summaries) == len(texts) and all(len(each.splitlines()) <= 1 for each in summaries)


def test_the_python_api(trained):
    summarizer = package.Summarizer.load(str(trained), device="cpu")
    one = summarizer.summarize("zebra ab cd ef .", beam=12)
    assert isinstance(one, str) and summarizer.summarize(["zebra ab cd ef .", ""], beam=12) == [one, ""]
    with pytest.raises(TypeError, match="beams"):
        summarizer.summarize("a", beams=2)
    with pytest.raises(package.SumtkError, match="at least 1"):
        summarizer.summarize("a", beam=0)


def test_the_report_lights_up_each_layer_and_keeps_text_as_text(sumtk, trained, visit):
    Path("input").write_text("<b>zebra</b> </script><script>document.title='x'</script> ab cd ef .\n")
    sumtk("generate", trained, "--input", "input", "--report", "report.html")
    page = visit("report.html")
    page.locator("button").first.hover()
    assert page.title() == "sumtk: attention" and page.locator("section span b, section script").count() == 0
    top, bottom = (layer.locator("span").first for layer in page.locator(".layer").all())
    assert top.text_content().startswith("<b>zebra") and float(top.get_attribute("title")) > 0.5
    assert top.get_attribute("style") and top.get_attribute("title") != bottom.get_attribute("title")
    assert re.fullmatch(r"Copy probability [01]\.\d\d", page.inner_text("output"))
