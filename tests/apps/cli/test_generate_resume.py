import io
import os
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from runs import launch, wait_until
from toys import tiny_flags

from sumtk.core.errors import SumtkError
from sumtk.engines.pytorch.engine import TorchEngine
from sumtk.summarizing.progress_file import open_progress

KEPT = Path("out.resume")


@pytest.fixture
def command(sumtk, corpus, trained):
    """Twelve texts and a blank line, which make six batches."""
    Path("input").write_text("\n" + (corpus.parent / "pairs/valid.src").read_text())
    return ["generate", trained, "--input", "input", "--format", "jsonl", "--batch-size", 2]


@contextmanager
def searches(allowed=100):
    """Counts them, and acts as Ctrl-C after so many."""
    made = []
    search = TorchEngine.search

    def counted(*arguments):
        if len(made) == allowed:
            raise KeyboardInterrupt
        made.append(1)
        return search(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TorchEngine, "search", counted)
        yield made


def interrupt(sumtk, command, after=3):
    with searches(after):
        sumtk(*command, "--resume", "--output", "out", fails=True)
    assert KEPT.exists() and not Path("out").exists()


@pytest.mark.parametrize("flags", [["--nbest", 2], ["--sampling", "--temperature", 3, "--nbest", 2]])
def test_a_resumed_run_repeats_no_work_and_equals_an_unbroken_one(sumtk, command, flags):
    command += flags
    unbroken = sumtk(*command).out
    interrupt(sumtk, command, after=1)
    interrupt(sumtk, command, after=3)
    with searches() as made:
        assert "had 8 finished" in sumtk(*command, "--resume", "--output", "out").err
    assert len(made) == 2 and Path("out").read_text() == unbroken
    assert sorted(path.name for path in Path().iterdir()) == ["input", "out"]


def test_the_file_may_be_torn_or_damaged_anywhere(sumtk, command):
    unbroken = sumtk(*command).out
    interrupt(sumtk, command)
    whole = KEPT.read_bytes()
    flipped = whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:]
    for content, left in [(b"", 6), (whole[:50], 6), (whole[:-1], 4), (whole[:-30], 4), (flipped, 4)]:
        KEPT.write_bytes(content)
        Path("out").unlink(missing_ok=True)
        interrupt(sumtk, command, after=1)  # what this adds must not be glued to the torn line
        with searches() as made:
            sumtk(*command, "--resume", "--output", "out")
        assert len(made) == left - 1 and Path("out").read_text() == unbroken


def test_a_changed_input_model_or_option_is_refused(sumtk, command, corpus, trained):
    shutil.copytree(trained / "best", "model")
    command[1] = "model"
    interrupt(sumtk, command)
    before = KEPT.read_bytes()

    def refusal(*flags):
        return sumtk(*command, *flags, "--resume", "--output", "out", fails=True).err

    assert "changed: --beam." in refusal("--beam", 2)
    assert "changed: --format." in refusal("--format", "text")
    Path("longer").write_text(Path("input").read_text() + "ab cd\n")
    assert "changed: the input." in refusal("--input", "longer")
    sumtk("train", corpus, *tiny_flags("seass"), "--max-update", 1)
    shutil.rmtree("model")
    shutil.copytree("checkpoints/last", "model")
    assert "the model" in refusal()
    assert KEPT.read_bytes() == before and not Path("out").exists()

    command[1] = trained  # the same weights in another place
    sumtk(*command, "--resume", "--output", "out")


def test_a_pipe_is_compared_batch_by_batch(sumtk, command, monkeypatch):
    text = Path("input").read_text()
    unbroken = sumtk(*command).out
    command[3] = "-"

    def pipe(content):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))

    pipe(text)
    interrupt(sumtk, command)
    for changed in (text.upper(), ""):
        pipe(changed)
        assert "changed: the input" in sumtk(*command, "--resume", "--output", "out", fails=True).err
    pipe(text)
    sumtk(*command, "--resume", "--output", "out")
    assert Path("out").read_text() == unbroken


def test_mistakes(sumtk, command):
    assert "--output" in sumtk(*command, "--resume", fails=True).err
    assert "--report" in sumtk(*command, "--resume", "--output", "out", "--report", "page", fails=True).err
    KEPT.write_text("my own notes")
    assert "did not write it" in sumtk(*command, "--resume", "--output", "out", fails=True).err
    assert "--resume would go on" in sumtk(*command, "--output", "out").err
    assert KEPT.read_text() == "my own notes"


def test_two_runs_cannot_share_the_file(tmp_path):
    second = open_progress(tmp_path / "out", {})
    with open_progress(tmp_path / "out", {}), pytest.raises(SumtkError, match="Another command"), second:
        pass


def test_kill_9(sumtk, command):
    """The input is a pipe that stays open, so the run is still waiting when it is killed."""
    flags = ["--batch-size", 1, "--sampling", "--temperature", 3]
    unbroken = sumtk(*command, *flags).out
    resumed = [*command, *flags, "--input", "-", "--resume", "--output", "out"]
    reading, writing = os.pipe()
    process = launch(*resumed, stdin=reading)
    try:
        os.write(writing, "".join(Path("input").read_text().splitlines(keepends=True)[:5]).encode())
        wait_until(lambda: KEPT.exists() and KEPT.read_bytes().count(b"\n") == 5, process)
    finally:
        process.send_signal(signal.SIGKILL)
        process.communicate()
        os.close(reading)
        os.close(writing)
    assert not Path("out").exists()
    with Path("input").open() as stdin, pytest.MonkeyPatch.context() as patch, searches() as made:
        patch.setattr(sys, "stdin", stdin)
        sumtk(*resumed)
    assert len(made) == 8 and Path("out").read_text() == unbroken
    assert sorted(path.name for path in Path().iterdir()) == ["input", "out"]


def test_finished_summaries_outlive_a_folder_that_vanishes(sumtk, command, monkeypatch):
    Path("in").mkdir()
    for number, line in enumerate(Path("input").read_text().split("\n")[1:7]):
        Path(f"in/{number}.txt").write_text(line)
    command += ["--input", "in", "--batch-size", 1]
    unbroken = sumtk(*command).out
    command += ["--resume", "--output", "out"]
    search = TorchEngine.search

    def vanishing(engine, arrays, options, rules, numbers):
        if numbers == [3]:
            Path("in").rename("away")
        return search(engine, arrays, options, rules, numbers)

    with monkeypatch.context() as patch:
        patch.setattr(TorchEngine, "search", vanishing)
        assert "2 input(s) could not be read" in sumtk(*command, fails=True).err
    sumtk(*command, fails=True)
    Path("away").rename("in")
    with searches() as made:
        sumtk(*command)
    assert len(made) == 2 and Path("out").read_text() == unbroken and not KEPT.exists()


def test_only_a_file_that_was_mended_is_summarized_again(sumtk, command):
    Path("in").mkdir()
    for name, content in {"a.txt": b"ab cd .", "b.txt": b"ab\0", "c.txt": b"ef gh ij ."}.items():
        Path("in", name).write_bytes(content)
    command += ["--input", "in", "--batch-size", 1]
    sumtk(*command, "--resume", "--output", "out", fails=True)
    Path("in/b.txt").write_text("kl mn .")
    with searches() as made:
        sumtk(*command, "--resume", "--output", "out")
    assert len(made) == 1 and Path("out").read_text() == sumtk(*command).out


def test_the_file_is_closed_before_it_is_removed(tmp_path, monkeypatch):
    """Windows removes no file that is open."""
    closed = []
    monkeypatch.setattr(Path, "unlink", lambda path, missing_ok: closed.append(progress._file.closed))
    with pytest.raises(KeyError), open_progress(tmp_path / "out", {}) as progress:
        raise KeyError
    assert closed == [True]
