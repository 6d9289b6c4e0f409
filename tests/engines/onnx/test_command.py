"""`export --to onnx` and `--precision`, as users call them."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from published import tiny_published

from sumtk import Summarizer
from sumtk.apps.cli.main import main

pytest.importorskip("onnxruntime")
DECIMAL = re.compile(r"(\d\.\d+)")  # such as an attention weight, which a page rounds
WITHOUT_TORCH = """
import sys
from sumtk.apps.cli.main import main
try:
    main()
finally:
    assert "torch" not in sys.modules
"""


@pytest.fixture(scope="module")
def export(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("command") / "export"
    with pytest.raises(SystemExit, match="0"):
        main(["export", str(trained), "--to", "onnx", "--output", str(folder)])
    return folder


@pytest.fixture
def source(corpus):
    return corpus.parent / "pairs/valid.src"


def without_torch(*arguments):
    return subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH, *map(str, arguments)], text=True)


def test_an_export_writes_what_its_model_does_without_torch(sumtk, trained, export, source):
    flags = "--input", source, "--nbest", 2
    ours = without_torch("generate", export, *flags, "--report", "export.html")
    assert ours == sumtk("generate", trained, *flags, "--report", "model.html").out
    ours, theirs = (DECIMAL.split(Path(name).read_text()) for name in ("export.html", "model.html"))
    assert ours[::2] == theirs[::2] and len(ours) > 20 * len(source.read_text().splitlines())
    assert list(map(float, ours[1::2])) == pytest.approx(list(map(float, theirs[1::2])), abs=0.011)


@pytest.mark.parametrize("options", [{"max_words": 2}, {"max_chars": 7}, {"bare": True}, {"sampling": True}], ids=str)
def test_an_export_takes_the_same_options_in_python(trained, export, source, options):
    texts = [*source.read_text().splitlines(), "", "zebra quagga ab cd ef gh ij."]
    ours, theirs = (Summarizer.load(path).summarize(texts, **options) for path in (export, trained))
    assert ours == theirs != Summarizer.load(export).summarize(texts, min_len=9)


@pytest.mark.parametrize("kind", ["t5", "original_t5", "bart", "unforced_bart"])
def test_a_published_model_exports_with_its_prompt_and_its_rule_on_numbers(sumtk, kind):
    Path("in.txt").write_text("the price rose 12 to 350\n</s> is text\n")
    model = "--pretrained", tiny_published(kind), "--prompt", "Title: {text}", "--precision", "float32"
    flags = "--input", "in.txt", "--max-len", 8, "--nbest", 2
    sumtk("export", *model, "--to", "onnx", "--output", "export")
    found = without_torch("generate", "export", *flags) if kind == "t5" else sumtk("generate", "export", *flags).out
    assert found == sumtk("generate", *model, *flags).out


def test_int8_keeps_a_trained_models_summaries_in_both_engines(sumtk, trained, source):
    def records(*model):
        return [
            json.loads(line)
            for line in sumtk("generate", *model, "--input", source, "--format", "jsonl").out.splitlines()
        ]

    sumtk("export", trained, "--to", "onnx", "--precision", "int8", "--output", "small")
    exact = records(trained)
    for rounded in (records("small"), records(trained, "--precision", "int8")):
        assert sum(a["summary"] == b["summary"] for a, b in zip(exact, rounded, strict=True)) >= len(exact) - 1
        assert [each["score"] for each in rounded] != pytest.approx([each["score"] for each in exact], abs=1e-5)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--precision", "int8"], "exported in float32"),
        (["--device", "cuda"], "runs on the CPU"),
        (["--cuda-graphs"], "runs on the CPU"),
        (["--lm", "anything"], "runs alone"),
        (["other"], "runs alone"),
    ],
)
def test_what_an_export_cannot_do_is_refused(sumtk, export, source, flags, cause):
    assert cause in sumtk("generate", export, *flags, "--input", source, fails=True).err


def test_an_export_is_not_taken_for_a_model(sumtk, export, corpus):
    assert "is an ONNX export" in sumtk("train", corpus, "--init-from", export, fails=True).err
    assert "is an ONNX export" in sumtk("export", export, "--to", "onnx", "--output", "again", fails=True).err
    assert "is an ONNX export" in sumtk("report", export, fails=True).err


@pytest.mark.parametrize("name", ["decoder.onnx", "weights.data", "vocabulary.txt", "export.json"])
def test_a_damaged_export_names_its_file(sumtk, export, source, name):
    path = shutil.copytree(export, Path("copy")) / name
    path.write_bytes(path.read_bytes()[:-9])
    assert name in sumtk("generate", "copy", "--input", source, fails=True).err


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_16_bits_are_refused_on_a_cpu(sumtk, trained, source, precision):
    flags = "--precision", precision, "--device", "cpu"
    assert "for a CUDA GPU" in sumtk("generate", trained, "--input", source, *flags, fails=True).err
