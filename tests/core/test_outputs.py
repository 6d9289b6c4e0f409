"""An output is one command's, whole, and costs the user no file of their own."""

import errno
import fcntl
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from runs import SMALL, finish, launch, wait_until
from toys import write_pairs

from sumtk.core import files
from sumtk.core.errors import SumtkError
from sumtk.core.files import atomic_file, atomic_folder, write_header
from sumtk.data.corpus import Corpus

FAST = [*SMALL, "--valid-summaries", 0, "--max-update", 1]


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def refuse(number):
    def refusing(*arguments, **settings):
        raise OSError(number, os.strerror(number))

    return refusing


def fill(folder, *parts):
    for part in parts:
        (folder / part).write_text(part)
    write_header(folder / "head.json", 1, {"parts": parts})


@pytest.mark.parametrize("exists", [False, True])
def test_two_writers_of_one_folder_never_mix(tmp_path, exists):
    folder = tmp_path / "out"
    if exists:
        folder.mkdir()
    with atomic_folder(folder, "head.json", "[a-z]") as slow:
        (slow / "a").write_text("slow")
        with atomic_folder(folder, "head.json", "[a-z]") as quick:
            fill(quick, "a", "b")
        assert names(folder)[-3:] == ["a", "b", "head.json"]
        fill(slow, "c")
    assert names(folder) == ["a", "c", "head.json"] and (folder / "a").read_text() == "slow"
    assert names(tmp_path) == ["out"]


def test_two_writers_of_one_file_never_mix(tmp_path):
    with atomic_file(tmp_path / "out") as slow, slow.open("w") as file:
        print("slow", file=file, flush=True)
        with atomic_file(tmp_path / "out") as quick:
            quick.write_text("a quicker one\n")
        print("again", file=file)
    assert (tmp_path / "out").read_text() == "slow\nagain\n"


def test_a_file_that_appears_during_the_work_stays(tmp_path):
    with atomic_folder(tmp_path / "out", "head.json", "[a-z]") as partial:
        fill(partial, "a")
        (tmp_path / "out").mkdir()
        (tmp_path / "out/notes.txt").write_text("mine")
    assert names(tmp_path / "out") == ["a", "head.json", "notes.txt"]


def test_a_file_that_only_looks_like_ours_stays(sumtk, corpus):
    shutil.copytree(corpus, "data-bin")
    Path("data-bin/customers.ids").write_text("mine")
    assert "did not write customers.ids" in sumtk("binarize", corpus.parent / "text", fails=True).err


def test_text_that_is_replaced_during_binarize_is_refused(sumtk, corpus, tmp_path, monkeypatch):
    shutil.copytree(corpus.parent / "text", "text")
    write_pairs(tmp_path / "other", 30, seed=9, words=50)
    sumtk("preprocess", "--train", "other", "--tokenizer", "none", "--destdir", "new")
    module = sys.modules["sumtk.data.binarize"]
    count = module._count_words

    def count_and_replace(text):
        vocabulary = count(text)
        shutil.copytree("new", "text", dirs_exist_ok=True)
        return vocabulary

    monkeypatch.setattr(module, "_count_words", count_and_replace)
    assert "text was replaced while" in sumtk("binarize", fails=True).err
    assert not Path("data-bin").exists()


def test_outputs_keep_their_permissions(sumtk, corpus, trained):
    Path("out").touch(0o600)
    sumtk("generate", trained, "--input", corpus.parent / "pairs/valid.src", "--output", "out", "--beam", 1)
    Path("data-bin").mkdir(0o700)
    sumtk("binarize", corpus.parent / "text")
    assert Path("out").read_text() and stat.S_IMODE(Path("out").stat().st_mode) == 0o600
    assert stat.S_IMODE(Path("data-bin").stat().st_mode) == 0o700


def test_an_output_may_not_be_an_input_by_any_name(tmp_path, monkeypatch):
    texts = tmp_path / "texts"
    texts.write_text("mine")
    (tmp_path / "hard").hardlink_to(texts)
    (tmp_path / "soft").symlink_to(texts)
    with texts.open() as reading, texts.open("a") as appending, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", reading)
        patch.setattr(sys, "stdout", appending)
        for inputs, outputs in [
            ([None], [texts]),
            ([texts], [None]),
            ([texts], [tmp_path / "hard"]),
            ([tmp_path / "soft"], [texts]),
            ([], [tmp_path / "new", tmp_path / "sub/../new"]),
        ]:
            with pytest.raises(SumtkError, match="must be different files"):
                files.require_separate(inputs, outputs)
        files.require_separate([texts, None, Path(os.devnull)], [tmp_path / "new", Path(os.devnull)])


def test_the_shells_own_folder_is_filled_and_not_replaced(sumtk, corpus):
    for _ in range(2):
        sumtk("binarize", corpus.parent / "text", "--destdir", ".")
        assert len(Corpus(Path()).splits["train"]) == 90
        assert names() == names(corpus)


def test_a_mount_point_is_filled(sumtk, corpus, trained, tmp_path, monkeypatch):
    def as_if_mounted(move):
        def moving(source, destination):
            ends = [Path(each).absolute() for each in (source, destination)]
            if tmp_path / "mount" in ends:
                raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
            if len({each.is_relative_to(tmp_path / "mount") for each in ends}) > 1:
                raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
            move(source, destination)

        return moving

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, as_if_mounted(getattr(os, name)))
    Path("mount").mkdir()
    sumtk("average", trained / "best", trained / "last", "--output", "mount")
    assert names("mount") == names(trained / "best")


def test_a_mounted_file_is_written_over(tmp_path, monkeypatch):
    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(os, "replace", refuse(errno.EBUSY))
    with atomic_file(tmp_path / "out") as partial:
        partial.write_text("new")
    assert (tmp_path / "out").read_text() == "new"


def test_an_output_that_cannot_be_written_is_refused_before_the_work(sumtk):
    Path("file").touch()
    assert "Could not write file/model" in sumtk("average", "no", "such", "--output", "file/model", fails=True).err


@pytest.mark.parametrize(
    ("module", "name", "number"),
    [(os, "fsync", errno.EINVAL), (os, "chmod", errno.EPERM), (fcntl, "flock", errno.ENOLCK)],
)
def test_a_file_system_may_refuse_what_is_not_needed(sumtk, corpus, monkeypatch, module, name, number):
    monkeypatch.setattr(module, name, refuse(number))
    sumtk("train", corpus, *FAST)
    sumtk("train", corpus, "--resume", "--max-update", 2)
    assert json.loads(Path("checkpoints/last/model.json").read_text())["training"]["max_update"] == 2


@contextmanager
def preprocessing(folder):
    """A preprocess whose workers have just started on a long job, and those workers' ids."""
    (folder / "long.src").write_text(("a b c d e f g h i j " * 50 + "\n") * 20_000)
    (folder / "long.tgt").write_text("a\n" * 20_000)
    write_pairs(folder / "valid", 5, seed=1)
    process = launch("preprocess", "--train", "long", "--valid", "valid", "--tokenizer", "char", "--workers", 2)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    workers = []
    try:
        wait_until(lambda: len(children.read_text().split()) == 2, process)
        workers = list(map(int, children.read_text().split()))
        yield process, workers
    finally:
        process.kill()
        for worker in filter(is_running, workers):
            os.kill(worker, signal.SIGKILL)
        process.communicate()


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_preprocess_and_nothing_is_left(sumtk, tmp_path, number):
    with preprocessing(tmp_path) as (process, workers):
        process.send_signal(number)
        assert process.wait(60) != 0
        deadline = time.monotonic() + 20
        while any(map(is_running, workers)):
            assert time.monotonic() < deadline
            time.sleep(0.01)
    if number == signal.SIGKILL:  # the next command tidies up
        sumtk("preprocess", "--train", "valid", "--valid", "valid", "--tokenizer", "none")
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("command", ["preprocess", "binarize"])
def test_a_full_disk_is_named_with_the_output(sumtk, corpus, command):
    inputs = ["--train", corpus.parent / "pairs/train"] if command == "preprocess" else [corpus.parent / "text"]
    limited = ["bash", "-c", 'ulimit -f 1; exec "$@"', "-", sys.executable, "-m", "sumtk"]
    done = subprocess.run([*limited, command, *inputs, "--destdir", "out"], capture_output=True, text=True)
    assert "error: Could not write out: File too large. Make room" in done.stderr
    assert names() == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")
def test_a_full_disk_under_standard_output_is_named(corpus):
    references = corpus.parent / "pairs/valid.tgt"
    with Path("/dev/full").open("w") as full:
        log = finish(launch("score", "--hyp", references, "--ref", references, "--json", stdout=full), fails=True)
    assert log.splitlines()[-1].startswith("error: Could not write standard output: No space left on device")


def test_a_command_finishes_its_work_when_its_log_is_closed(sumtk, corpus):
    reader, writer = os.pipe()
    os.close(reader)
    process = launch("binarize", corpus.parent / "text", stderr=writer)
    os.close(writer)
    finish(process)
    assert names("data-bin") == names(corpus)


@pytest.mark.parametrize("escape", ["\x1b[2J", "\x9b2J", "\x1b]0;title\x07", "\r", "\u202e"])
def test_names_cannot_command_the_terminal(sumtk, escape):
    Path("pairs.jsonl").write_text(json.dumps({f"a{escape}": "x", "b": "y", "c": "z"}) + "\n")
    logs = [
        sumtk("preprocess", "--train", "pairs.jsonl", fails=True).err,
        sumtk("binarize", f"a{escape}", fails=True).err,
        sumtk("score", "--hyp", f"a{escape}", "--ref", "pairs.jsonl", fails=True).err,
    ]
    assert all(log.replace("\n", "").isprintable() for log in logs)
    assert "a" + ascii(escape)[1:-1] in logs[1]
