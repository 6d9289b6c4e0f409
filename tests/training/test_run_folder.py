"""A run touches only its own files, and its folder is whole at every moment."""

import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import places
import pytest
import torch
from runs import SMALL, assert_identical, events, finish, launch, wait_until

from sumtk.models.checkpoint import Checkpoint
from sumtk.training import start

FAST = [*SMALL, "--valid-summaries", 0]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["log.jsonl", "run.lock", "best", "last/trainer.pt", "best/model.safetensors"])
def test_a_link_is_refused_and_a_copy_resumes(sumtk, corpus, name):
    sumtk("train", corpus, *FAST, "--max-update", 1)
    Path("outside").mkdir()
    link = Path("checkpoints", name)
    link.symlink_to(link.rename("outside/it").absolute())
    before = contents("outside")
    assert f"{link} is a link" in sumtk("train", corpus, "--resume", "--max-update", 3, fails=True).err
    assert contents("outside") == before
    shutil.copytree("checkpoints", "copy")
    sumtk("train", corpus, "--resume", "--max-update", 3, "--save-dir", "copy")


def test_nothing_is_written_through_leftovers_or_hard_links(sumtk, corpus):
    sumtk("train", corpus, *FAST, "--max-update", 1)
    Path("outside").mkdir()
    for name in ("lock", "new"):
        Path("outside", name).write_text("mine")
    for name in (".trainer.pt.partial", ".model.json.partial"):
        Path("checkpoints/last", name).symlink_to(Path("outside/new").absolute())
    Path("checkpoints/last/.sumtk-x.partial").symlink_to(Path("outside").absolute())
    Path("outside/backup").hardlink_to("checkpoints/log.jsonl")
    before = contents("outside")
    sumtk("train", corpus, "--resume", "--max-update", 2)
    assert contents("outside") == before


def test_curves_are_replaced_on_resuming_and_never_begun_elsewhere(sumtk, corpus):
    reading = pytest.importorskip("tensorboard.backend.event_processing.plugin_event_accumulator")
    sumtk("train", corpus, *FAST, "--max-update", 1, "--log-interval", 1, "--tensorboard-logdir", "curves")
    shutil.copytree("checkpoints", "earlier")
    sumtk("train", corpus, "--resume", "--max-update", 3)
    sumtk("train", corpus, "--resume", "--max-update", 2, "--save-dir", "earlier")
    drawn = reading.EventAccumulator("curves").Reload().Tensors("train/loss")
    assert [each.step for each in drawn] == [1, 2]
    shutil.rmtree("curves")
    assert "give --tensorboard-logdir" in sumtk("train", corpus, "--resume", "--max-update", 4).err
    assert not Path("curves").exists()
    sumtk("train", corpus, "--resume", "--max-update", 5, "--tensorboard-logdir", "curves")
    assert list(Path("curves").iterdir())


@pytest.mark.parametrize("flags", [[], ["--overwrite"], ["--resume"]])
@pytest.mark.parametrize("name", ["log.jsonl", "best/model.json", "last/model.safetensors"])
def test_a_users_file_with_one_of_our_names_stays(sumtk, corpus, name, flags):
    mine = Path("checkpoints", name)
    mine.parent.mkdir(parents=True)
    mine.write_text('{"event": "party"}\n')
    assert f"{mine} would be replaced" in sumtk("train", corpus, *FAST, "--max-update", 1, *flags, fails=True).err
    assert contents("checkpoints") == {mine: b'{"event": "party"}\n'}


def test_notes_among_the_models_outlive_overwriting_and_pruning(sumtk, corpus):
    flags = [corpus, *FAST, "--validate-interval-updates", 1, "--keep-last", 1]
    sumtk("train", *flags, "--max-update", 1)
    shutil.copytree("checkpoints/best", "checkpoints/update-favourite")
    notes = [Path("checkpoints", name, "notes.txt") for name in ("best", "last", "update-000000001")]
    for path in notes:
        path.write_text("mine")
    sumtk("train", *flags, "--max-update", 2, "--overwrite")
    assert [path.read_text() for path in notes] == ["mine"] * 3
    assert list(notes[2].parent.iterdir()) == [notes[2]]
    for name in ("best", "last", "update-000000002", "update-favourite"):
        Checkpoint.load(Path("checkpoints", name))


def test_a_run_that_saved_while_this_one_started_is_not_cleared(sumtk, corpus, trained, monkeypatch):
    make_loop = start.make_loop

    def slowly(*arguments):
        shutil.copytree(trained, "checkpoints")
        return make_loop(*arguments)

    monkeypatch.setattr(start, "make_loop", slowly)
    assert "Another run has just saved" in sumtk("train", corpus, *FAST, "--max-update", 1, fails=True).err
    assert_identical(trained, "checkpoints")


def test_a_kill_between_any_two_steps_of_saving_loses_nothing(sumtk, corpus, monkeypatch):
    flags = [corpus, *FAST, "--validate-interval-updates", 1, "--keep-last", 1, "--max-update", 2, "--resume"]
    Path("checkpoints/last").mkdir(parents=True)  # so that even the first save goes file by file
    moments = []

    def copying_first(step):
        def stepping(*paths, **settings):
            if "checkpoints" in str(paths[-1]) and ".partial" not in str(paths[-1]):
                moments.append(shutil.copytree("checkpoints", Path(f"killed-{len(moments)}")))
            return step(*paths, **settings)

        return stepping

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        sumtk("train", *flags)
    assert len(moments) > 20
    for run in moments:
        for header in run.glob("[!.]*/model.json"):
            Checkpoint.load(header.parent)
        sumtk("train", *flags, "--save-dir", run)
        assert_identical("checkpoints", run)
        assert_identical("checkpoints", run, "best")
        assert not list(run.rglob(".*"))


@pytest.mark.parametrize("closing", ["pipe", "terminal"])
def test_a_run_saves_when_its_log_closes(sumtk, corpus, closing):
    reader, writer = pty.openpty() if closing == "terminal" else os.pipe()
    flags = [corpus, *FAST, "--log-interval", 1, "--validate-interval", 10**6, "--max-update", 2000]
    process = launch("train", *flags, stderr=writer, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    os.close(writer)
    while not events("checkpoints", "train"):
        assert os.read(reader, 10_000)
    os.close(reader)
    if closing == "terminal":
        process.send_signal(signal.SIGHUP)
    finish(process, fails=True)
    assert process.returncode == 128 + (signal.SIGHUP if closing == "terminal" else signal.SIGTERM)
    saved = torch.load("checkpoints/last/trainer.pt")["standing"]["update"]
    assert saved == events("checkpoints", "train")[-1]["update"] < 2000


def test_a_run_under_nohup_outlives_its_terminal(sumtk, corpus, monkeypatch):
    make_loop = start.make_loop

    def with_hangups(*arguments):
        loop = make_loop(*arguments)
        loop.checkpoint.model.constrain = lambda ended: signal.raise_signal(signal.SIGHUP)
        return loop

    monkeypatch.setattr(start, "make_loop", with_hangups)
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        sumtk("train", corpus, *FAST, "--max-update", 3)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert events("checkpoints", "end")[0]["update"] == 3


STAND_INS = {
    "scontrol": "echo first; echo second",
    "hostname": "echo 127.0.1.1",
    "ip": "echo default via 192.0.2.1 dev ib0 proto static",
    "scancel": '[[ $* == "--signal=TERM 7" ]] && kill -TERM "$(cat task)"',
    # Like the real one, it answers SIGTERM by killing its task.
    "srun": """
        echo "$*" > arguments
        while [[ $1 != torchrun ]]; do shift; done
        "$@" &
        trap 'kill -KILL $!' TERM
        wait $!
    """,
    "torchrun": """
        trap 'sleep 0.2; echo "$TORCH_ELASTIC_SHUTDOWN_TIMEOUT $GLOO_SOCKET_IFNAME" > saved; exit 9' TERM
        echo $$ > starting; mv starting task
        while true; do sleep 0.02; done
    """,
}


def test_a_slurm_job_that_is_signalled_has_time_to_save(tmp_path):
    for name, script in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    job = {"SLURM_JOB_NODELIST": "both", "SLURM_NNODES": "2", "SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "16"}
    script = places.ROOT / "recipes/slurm.sh"
    environment = job | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    process = subprocess.Popen(["bash", script], cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True)
    wait_until((tmp_path / "task").exists, process)
    process.terminate()
    finish(process, fails=True)
    assert (tmp_path / "saved").read_text() == "120 ib0\n" and process.returncode == 9
    assert "--cpus-per-task 16" in (tmp_path / "arguments").read_text()
