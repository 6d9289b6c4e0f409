"""A stopped and resumed run is the run that never stopped."""

import os
import random
import signal
import time
from pathlib import Path

import pytest
import torch
from runs import SMALL, assert_identical, events, finish, launch, wait_until, weights
from toys import tiny_flags, write_pairs

from sumtk.models.checkpoint import Checkpoint
from sumtk.training.updater import Updater

NOISY = ["--dropout", 0.3, "--batch-size", 8, "--patience", 0, "--device", "cpu"]
ADVERSARIAL = [
    "--criterion",
    "adversarial",
    "--discriminator-warmup-updates",
    2,
    "--rollouts",
    1,
    "--discriminator-dim",
    4,
]


@pytest.mark.parametrize(
    ("arch", "flags", "stop", "end"),
    [
        ("cross_s2s", ["--copy", "--lr", 0.3], 23, 50),  # a rate at which the plateau schedule makes cuts
        ("drgd", ["--update-freq", 2, "--kl-warmup-updates", 9], 4, 8),
        ("cgu", [], 5, 14),
        ("convs2s", ["--train-shortlist", 9], 12, 14),
        ("pointer_generator", ADVERSARIAL, 3, 5),
        ("intra_attention", ["--criterion", "self_critical"], 2, 4),
        ("bert_abs", ["--copy", "--warmup-updates", 2], 2, 4),
    ],
)
def test_two_parts_equal_the_whole_bit_for_bit(sumtk, corpus, arch, flags, stop, end):
    flags = [corpus, *tiny_flags(arch), *NOISY, *flags]
    sumtk("train", *flags, "--max-update", end, "--save-dir", "whole")
    sumtk("train", *flags, "--max-update", stop, "--save-dir", "parts")
    sumtk("train", corpus, "--resume", "--max-update", end, "--save-dir", "parts")
    assert_identical("whole", "parts")
    whole, parts = (torch.load(f"{run}/last/trainer.pt")["standing"] for run in ("whole", "parts"))
    assert all(whole[name] == parts[name] for name in ("stale", "cuts", "best_scheduled", "position"))
    assert not any("discriminator" in name for name in weights("whole"))


@pytest.mark.parametrize("stop", [2, 4, 6])
def test_short_sources_end_at_their_share_in_any_parts(sumtk, corpus, monkeypatch, stop):
    widths = []
    update = Updater.update

    def watching(self, batches, *rest):
        widths.append(batches[0].source.size(1))
        update(self, batches, *rest)

    monkeypatch.setattr(Updater, "update", watching)
    flags = [corpus, *SMALL, "--copy", "--valid-summaries", 0, "--lr-scheduler", "linear", "--total-num-update", 8]
    flags += ["--short-source-len", 2, "--short-source-share", 0.3]
    sumtk("train", *flags, "--save-dir", "whole")
    assert widths[:4] == [2] * 4 and min(widths[4:]) > 2 and len(widths) == 8
    assert Checkpoint.load(Path("whole")).max_source_len == 400
    sumtk("train", *flags, "--max-update", stop, "--save-dir", "parts")
    sumtk("train", corpus, "--resume", "--max-update", 8, "--save-dir", "parts")
    assert_identical("whole", "parts")
    assert [each["update"] for each in events("parts", "full_sources")] == [4]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--short-source-len", 2], "give it an end"),
        (["--short-source-len", 400, "--max-update", 1], "must be below --max-source-len"),
        (["--short-source-share", 0.2], "--short-source-len"),
    ],
)
def test_short_sources_that_would_do_nothing_or_never_end_are_refused(sumtk, corpus, flags, message):
    assert message in sumtk("train", corpus, *SMALL, *flags, fails=True).err


@pytest.mark.parametrize("optimizer", ["adam", "adagrad", "nag", "sgd", "adadelta"])
def test_frozen_parameters_are_stored_once(sumtk, corpus, optimizer):
    flags = [corpus, *tiny_flags("bert_abs"), *NOISY, "--encoder-lr-scale", 0, "--optimizer", optimizer]
    flags += ["--warmup-updates", 1, "--update-freq", 1, "--valid-summaries", 0]
    sumtk("train", *flags, "--max-update", 2, "--save-dir", "whole")
    sumtk("train", *flags, "--max-update", 1, "--save-dir", "parts")
    sumtk("train", corpus, "--resume", "--max-update", 2, "--save-dir", "parts")
    assert_identical("whole", "parts")
    state = torch.load("parts/last/trainer.pt")
    trained = {f"model.{name}" for name in weights("parts") if not name.startswith("encoder.")}
    assert state["weights"].keys() == trained
    assert len(state["optimizers"][0]["state"]) == (0 if optimizer == "sgd" else len(trained))


def test_resuming_explains_itself(sumtk, corpus):
    assert "starts afresh" in sumtk("train", corpus, *SMALL, "--max-update", 2, "--resume").err
    assert (
        "Nothing to do: the run ended at update 2 because it reached --max-update 2"
        in sumtk("train", corpus, "--resume").err
    )
    assert [entry["update"] for entry in events("checkpoints", "end")] == [2]
    assert "--lr was 0.001, and is 0.5" in sumtk("train", corpus, "--resume", "--lr", 0.5, "--max-update", 3).err
    assert events("checkpoints", "train")[-1]["lr"] == 0.5
    assert "--seed was 1 in this run" in sumtk("train", corpus, "--resume", "--seed", 2, fails=True).err


def test_a_folder_that_holds_a_run_is_not_overwritten_unasked(sumtk, corpus):
    sumtk("train", corpus, *SMALL, "--max-update", 2)
    Path("checkpoints/notes.txt").write_text("mine")
    assert "already holds a run" in sumtk("train", corpus, *SMALL, "--max-update", 1, fails=True).err
    sumtk("train", corpus, *SMALL, "--max-update", 1, "--overwrite")
    assert [entry["update"] for entry in events("checkpoints", "valid")] == [1]
    assert Path("checkpoints/notes.txt").exists()
    Path("checkpoints/last/trainer.pt").unlink()
    assert "no trainer.pt to resume from" in sumtk("train", corpus, "--resume", fails=True).err


def test_adding_coverage_to_a_trained_model(sumtk, corpus):
    sumtk("train", corpus, *tiny_flags("pointer_generator"), "--max-update", 3)
    log = sumtk(
        "train",
        corpus,
        "--init-from",
        "checkpoints",
        "--criterion",
        "coverage",
        "--lr",
        0,
        "--max-update",
        1,
        "--save-dir",
        "covered",
    ).err
    assert "New parameters, not in checkpoints: attention.coverage\n" in log
    before, after = events("checkpoints", "valid")[-1], events("covered", "valid")[-1]
    assert after["perplexity"] == pytest.approx(before["perplexity"]) and after["coverage"] > 0
    refusal = sumtk("train", corpus, "--init-from", "checkpoints", "--hidden-dim", 8, "--save-dir", "x", fails=True)
    assert "sizes cannot change" in refusal.err


def test_fine_tuning_on_a_new_corpus(sumtk, corpus, tmp_path):
    sumtk("train", corpus, *SMALL, "--max-update", 1)
    write_pairs(tmp_path / "new", 40, seed=5, words=35)
    sumtk("preprocess", "--train", "new", "--tokenizer", "none")
    sumtk("binarize")
    tuning = ["train", "--init-from", "checkpoints", "--save-dir", "tuned", "--max-update", 1]
    assert "sumtk preprocess --like checkpoints" in sumtk(*tuning, fails=True).err
    assert "not the corpus that this run was trained on" in sumtk("train", "--resume", fails=True).err
    sumtk("preprocess", "--train", "new", "--like", "checkpoints")
    sumtk("binarize")
    sumtk(*tuning)
    sumtk(*tuning[:-1], 2, "--resume")
    assert Path("tuned/last/vocabulary.txt").read_text() == Path("checkpoints/last/vocabulary.txt").read_text()


def test_kept_models_are_pruned_and_averaged(sumtk, corpus):
    sumtk("train", corpus, *SMALL, "--max-update", 8, "--validate-interval-updates", 2, "--keep-last", 2)
    kept = sorted(path.name for path in Path("checkpoints").glob("update-*"))
    assert kept == ["update-000000006", "update-000000008"]
    sumtk("average")
    first, second = (weights("checkpoints", name) for name in kept)
    torch.testing.assert_close(weights(".", "averaged"), {name: (first[name] + second[name]) / 2 for name in first})


def latest_update():
    return max((entry["update"] for entry in events("broken", "train")), default=0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_exits(sumtk, corpus, number):
    process = launch("train", corpus, *SMALL, "--log-interval", 1, "--validate-interval", 10**6, "--save-dir", "broken")
    wait_until(lambda: latest_update() >= 3, process)
    process.send_signal(number)
    log = finish(process, fails=True)
    assert "and saved" in log and "Traceback" not in log and process.returncode == 128 + number
    limit = ["--max-update", latest_update() + 3]
    sumtk("train", corpus, *limit, "--resume", "--save-dir", "broken")
    sumtk("train", corpus, *SMALL, *limit, "--validate-interval", 10**6, "--save-dir", "whole")
    assert_identical("whole", "broken")


def test_kills_at_random_moments_lose_nothing(sumtk, corpus):
    """SUMTK_KILLS sets their number. Most land in a save, since the run does little else."""
    chance = random.Random(0)
    flags = [corpus, *SMALL, "--save-interval-updates", 1, "--log-interval", 1, "--valid-summaries", 2]
    for _ in range(int(os.environ.get("SUMTK_KILLS", 4))):
        goal = latest_update() + chance.randint(1, 5)
        process = launch("train", *flags, "--resume", "--save-dir", "broken")
        wait_until(lambda goal=goal: latest_update() >= goal, process)
        time.sleep(chance.uniform(0, 0.05))
        process.kill()
        finish(process, fails=True)
        if Path("broken/last").exists():
            Checkpoint.load(Path("broken/last"))
    limit = ["--max-update", latest_update() + 12]
    sumtk("train", *flags, *limit, "--resume", "--save-dir", "broken")
    sumtk("train", *flags, *limit, "--save-dir", "whole")
    assert_identical("whole", "broken")
    assert_identical("whole", "broken", "best")
    assert [entry["update"] for entry in events("broken", "train")] == list(range(1, limit[1] + 1))


def test_each_update_has_noise_of_its_own(sumtk):
    """With one pair and a learning rate of 0, only dropout can make two updates differ."""
    write_pairs(Path("one"), 1, seed=1)
    sumtk("preprocess", "--train", "one", "--valid", "one", "--tokenizer", "none", "--min-count", 1)
    sumtk("binarize")
    sumtk("train", *SMALL, "--lr", 0, "--dropout", 0.5, "--max-update", 3, "--validate-interval", 9)
    assert len({entry["loss"] for entry in events("checkpoints", "train")}) == 3
