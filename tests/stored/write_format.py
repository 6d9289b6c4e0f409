"""Store examples of today's formats in a new folder: `python tests/stored/write_format.py tests/stored/format-N`.

After the folder, `--no-models` leaves out the models and exports, for a change to text folders and corpora alone.

Run it once when a format changes. Folders that exist are never written again: they stand for what users have on disk.
All text is synthetic.
"""

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from published import tiny_published  # noqa: E402
from toys import tiny_bert, tiny_flags  # noqa: E402

from sumtk.apps.cli.main import main  # noqa: E402
from sumtk.core.registry import ARCHITECTURES  # noqa: E402
from sumtk.data.corpus import Corpus  # noqa: E402

MORE = {
    "bert_abs": ["--pretrained", "bert", "--copy"],
    "cross_s2s": ["--copy"],
    "t5": ["--lora-rank", 2, "--prompt", "Title: {text}"],
    "feats2s": ["--hierarchical"],
    "pointer_generator": ["--attention", "coverage"],
}


def sumtk(*arguments):
    try:
        main([str(each) for each in arguments])
    except SystemExit as stop:
        assert not stop.code


folder = Path(sys.argv[1])
folder.mkdir()
with contextlib.chdir(folder):
    subprocess.run([sys.executable, ROOT / "recipes/synthetic_news.py", "news", "30"], check=True)
    for suffix in ("src", "tgt"):
        Path(f"input.{suffix}").write_text("".join(Path(f"news/valid.{suffix}").read_text().splitlines(True)[:3]))
    for source in (Path("news/train.src"), Path("input.src")):
        tags = (" ".join("NV"[word.islower()] for word in line.split()) for line in source.read_text().splitlines())
        Path(f"{source}.pos").write_text("\n".join(tags) + "\n")
    pipeline = "--bpe-merges", 60, "--min-count", 2, "--tags", "files", "--workers", 1
    sumtk("preprocess", "--train", "news/train", "--valid", "input", *pipeline)
    sumtk("binarize")
    Path("valid.json").write_text(json.dumps([vars(Corpus(Path("data-bin")).splits["valid"][at]) for at in range(3)]))
    shutil.copytree(tiny_bert(), "bert")
    sumtk(
        "preprocess", "--train", "news/train", "--valid", "input", "--tokenizer", "verbatim", "--destdir", "news/text"
    )
    sumtk("binarize", "news/text", "--destdir", "news/verbatim")
    brief = "--max-update", 3, "--lr", 0.05
    sizes = "--embed-dim", 4, "--hidden-dim", 4, "--vocab-size", 40, *brief
    with_models = "--no-models" not in sys.argv
    for arch in sorted(
        ARCHITECTURES.all() if with_models else (), key=lambda arch: arch == "lm"
    ):  # it needs a model to guide
        flags = [*tiny_flags(arch), *sizes]
        if arch in ("t5", "bart"):
            shutil.copytree(tiny_published(arch), f"news/{arch}")
            flags = ["news/verbatim", "--arch", arch, "--pretrained", f"news/{arch}", *brief]
        sumtk("train", *flags, *MORE.get(arch, []), "--save-dir", "run", "--overwrite")
        shutil.copytree("run/best", f"models/{arch}")
        search = "--beam", 2, "--max-len", 6, "--format", "jsonl"
        model = ["models/s2s", "--lm", "run"] if arch == "lm" else ["run"]
        sumtk("generate", *model, "--input", "input.src", *search, "--output", f"expected/{arch}.jsonl")
    for arch, precision in (("cross_s2s", "int8"), ("t5", "float32")) if with_models else ():
        name = f"onnx-{arch}"
        sumtk("export", f"models/{arch}", "--to", "onnx", "--precision", precision, "--output", f"models/{name}")
        sumtk("generate", f"models/{name}", "--input", "input.src", *search, "--output", f"expected/{name}.jsonl")
    sumtk("train", *tiny_flags("cross_s2s"), *sizes, "--batch-size", 4, "--save-dir", "run", "--overwrite")
    Path("run/log.jsonl").unlink()
    for temporary in ("news", "bert", "run/best"):
        shutil.rmtree(temporary)
