"""--max-minutes, on a clock that moves only when the run works."""

import re
import time

import pytest
from runs import SMALL, events

from sumtk.core import progress
from sumtk.training import loop, start
from sumtk.training.folder import RunFolder
from sumtk.training.updater import Updater


@pytest.fixture
def timed_run(sumtk, corpus, monkeypatch):
    """Gives the log, and the seconds that the run took."""
    now = 0.0

    def slow(owner, name, seconds):
        work = getattr(owner, name)

        def slowly(*arguments):
            nonlocal now
            now += seconds
            return work(*arguments)

        monkeypatch.setattr(owner, name, slowly)

    def run(*flags, validation=20, fails=False):
        task = progress._Task
        monkeypatch.setattr(time, "monotonic", lambda: now)
        monkeypatch.setattr(progress, "_Task", lambda *arguments: task(*arguments, start=now))
        monkeypatch.setattr(loop, "estimate_seconds", lambda *arguments: validation)
        slow(start, "make_loop", 15)
        slow(Updater, "update", 12)
        slow(loop, "validate", validation)
        slow(RunFolder, "save_last", 6)
        return sumtk("train", corpus, *SMALL, "--valid-summaries", 0, *flags, fails=fails).err, now

    return run


@pytest.mark.parametrize("flags", [["--batch-size", 2], ["--batch-size", 30], ["--validate-interval-updates", 4]])
def test_the_limit_covers_loading_validating_and_saving(timed_run, flags):
    log, seconds = timed_run("--max-minutes", 3, *flags)
    # At most half an update late. It may be early by what closing takes, if an epoch has just been validated.
    assert 180 - 35 <= seconds <= 180 + 6 and "take about" not in log
    assert events("checkpoints", "valid")[-1]["update"] == events("checkpoints", "end")[0]["update"]


@pytest.mark.parametrize(("limit", "closing"), [(("--max-minutes", 3), 0), (("--max-update", 9), 32)])
def test_the_time_left_is_true(timed_run, limit, closing):
    log, seconds = timed_run(*limit, "--batch-size", 2)
    done, each, minutes, rest = re.search(r"(\d+)/\d+ batches, ([\d.]+) s each, 0:(\d\d):(\d\d) left", log).groups()
    said_at = 15 + int(done) * float(each)
    assert said_at + 60 * int(minutes) + int(rest) + closing == pytest.approx(seconds, abs=10)


def test_a_linear_rate_has_fallen_when_time_is_up(timed_run):
    timed_run("--max-minutes", 10, "--batch-size", 1, "--lr-scheduler", "linear", "--lr", 0.01, validation=200)
    assert events("checkpoints", "train")[-1]["lr"] < 0.001


def test_a_limit_that_cannot_be_kept_is_said_at_the_start(timed_run):
    log, seconds = timed_run("--max-minutes", 3, "--batch-size", 2, validation=200)
    assert 60 * float(re.search(r"will take about ([\d.]+\d)", log)[1]) == pytest.approx(seconds, abs=15)


def test_schedules_that_follow_the_time_go_on_after_an_interruption(timed_run, sumtk, corpus, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(loop.StopRequest, "is_made", lambda self: time.monotonic() > 400)
        timed_run("--max-minutes", 10, "--batch-size", 1, "--lr-scheduler", "linear", "--log-interval", 1, fails=True)
    rates = [each["lr"] for each in events("checkpoints", "train")]
    sumtk("train", corpus, "--resume")
    assert time.monotonic() == pytest.approx(600, abs=20)
    assert events("checkpoints", "train")[len(rates)]["lr"] < rates[-1]
    sumtk("train", corpus, "--resume")  # a run that has used its time gets the limit anew
    assert time.monotonic() == pytest.approx(1200, abs=40)


def test_short_sources_follow_the_time(timed_run):
    timed_run("--max-minutes", 10, "--batch-size", 1, "--short-source-len", 2, "--short-source-share", 0.75)
    share = events("checkpoints", "full_sources")[0]["update"] / events("checkpoints", "end")[0]["update"]
    assert share == pytest.approx(0.75, abs=0.07)
