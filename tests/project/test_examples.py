"""Run each page's examples in order, in a folder that has the files which docs/install.md says the examples assume.

Published models are replaced by tiny untrained ones, and training stops after two updates. So this shows that the
commands work and fit together, and says nothing about the summaries.
"""

import contextlib
import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual import PAGES, ROOT, blocks, pipelines
from published import tiny_published

import sumtk as library

PUBLISHED = {"google/flan-t5-small": "t5", "google/flan-t5-base": "t5", "facebook/bart-large-cnn": "bart"}
PROGRAMS = ("sumtk", "echo", "head", "curl")


def is_run(block):
    """Installing, recipes and benchmarks are not run here. test_guides.py and test_docs.py run the guides."""
    if block.marked_not_run or any(sign in block.code for sign in ("sumtk.plugin", "--user-dir", "test.article")):
        return False
    if block.language == "sh":
        commands = [words for pipeline in pipelines(block) for words in pipeline]
        return all(words[0] in PROGRAMS or "synthetic_news.py" in shlex.join(words) for words in commands)
    return block.language in ("python", "toml")


def head(path, count):
    return "".join(Path(path).read_text().splitlines(keepends=True)[:count])


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("furnished")
    with contextlib.chdir(folder):
        for output in ("news.csv", "corpus"):
            subprocess.run([sys.executable, ROOT / "recipes/synthetic_news.py", output, "40"], check=True)
        for side in ("src", "tgt"):
            for split in ("valid", "test"):
                Path(f"corpus/{split}.{side}").write_text(head(f"corpus/{split}.{side}", 4))
        copies = {"test.src": "test.src", "test.tgt": "test.tgt", "test.hyp": "valid.tgt", "first8.hyp": "valid.src"}
        copies |= {"input.txt": "valid.src", "input.ref": "valid.tgt", "headlines.txt": "train.tgt"}
        for name, original in copies.items():
            shutil.copy(f"corpus/{original}", name)
        Path("reports").mkdir()
        Path("reports/annual.txt").write_text(head("test.src", 2))
        library.binarize(library.preprocess("corpus/train", "corpus/valid", workers=1))
        for run in ("checkpoints", "small"):
            library.train(preset="small", embed_dim=8, hidden_dim=8, max_update=2, save_dir=run)
    return folder


class Terminal:
    """Runs a page's blocks. sumtk runs in this process, except as a server."""

    def __init__(self, sumtk, monkeypatch):
        self.sumtk = sumtk
        self.monkeypatch = monkeypatch
        self.server = None
        self.address = "no server has started"

    def run_block(self, block):
        if block.language == "toml":
            Path("run.toml").write_text(block.code)
        elif block.language == "python":
            exec(block.code.replace("localhost:8000", self.address), {})
        else:
            for pipeline in pipelines(block):
                piped = ""
                for words in pipeline:
                    piped = self.run_command(words, piped)

    def run_command(self, words, piped):
        if words[-2] == "<":
            return self.run_command(words[:-2], Path(words[-1]).read_text())
        if words[-2] == ">":
            Path(words[-1]).write_text(self.run_command(words[:-2], piped))
            return ""
        if words[:2] == ["sumtk", "serve"]:
            self.serve(words[1:])
            return ""
        if words[0] == "sumtk":
            return self.run_sumtk(words[1:], piped)
        if words[0] == "curl":
            url = words[1].replace("localhost:8000", self.address)
            reply = subprocess.check_output(
                ["curl", "--silent", "--fail", "--noproxy", "*", url, *words[2:]], text=True
            )
            assert '"summary"' in reply
            return reply
        return subprocess.check_output(words, text=True)

    def run_sumtk(self, arguments, piped):
        if "*" in "".join(arguments):
            arguments = subprocess.check_output(f"echo {' '.join(arguments)}", shell=True, text=True).split()
        if arguments[0] == "preprocess":
            arguments += ["--workers", 1]
        if arguments[0] == "train":
            arguments += ["--max-update", 3 if "--resume" in arguments else 2]
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
        output = self.sumtk(*arguments).out
        if arguments[0] in ("generate", "score"):
            written = (
                Path(arguments[arguments.index("--output") + 1]).read_text() if "--output" in arguments else output
            )
            assert written, arguments
        return output

    def serve(self, arguments):
        self.stop_server()
        command = [sys.executable, "-m", "sumtk", *arguments, "--port", "0"]
        self.server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        for line in self.server.stderr:
            if ready := re.search(r"Ready at http://([\d.:]+)/", line):
                self.address = ready[1]
                return
        pytest.fail(f"The server did not start: {arguments}")

    def stop_server(self):
        if self.server:
            self.server.kill()
            self.server.communicate()


@pytest.mark.parametrize("page", [page for page in PAGES if any(map(is_run, blocks(page)))], ids=lambda page: page.name)
def test_the_examples_run(page, furnished, sumtk, monkeypatch, tmp_path):
    if "curl " in page.read_text() and not shutil.which("curl"):
        pytest.skip("curl is not installed")
    (tmp_path / "recipes").symlink_to(ROOT / "recipes")
    if page.name == "fine-tuning.md":  # it starts from nothing
        (tmp_path / "runs/tutorial").mkdir(parents=True)
        monkeypatch.chdir("runs/tutorial")
    else:
        shutil.copytree(furnished, tmp_path, dirs_exist_ok=True)
    for name, kind in PUBLISHED.items():
        if name in page.read_text():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).symlink_to(tiny_published(kind))  # a folder of that name comes before the hub
    terminal = Terminal(sumtk, monkeypatch)
    try:
        for block in filter(is_run, blocks(page)):
            terminal.run_block(block)
    finally:
        terminal.stop_server()
