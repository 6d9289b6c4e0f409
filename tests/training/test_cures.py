"""Each test meets a message, and then does what it says."""

import re
from pathlib import Path

import pytest
import torch
from runs import SMALL, assert_identical, events, fault

from sumtk.models.checkpoint import Checkpoint
from sumtk.training import start, world
from sumtk.training.settings.options import RunOptions
from sumtk.training.updater import Updater

FAST = [*SMALL, "--valid-summaries", 0]


@pytest.mark.parametrize("cure", [["--batch-size", 3], ["--max-tokens", 25, "--valid-beam", 1]])
def test_out_of_memory_in_validation(sumtk, corpus, cure):
    plug_in = [*fault("validation", 6), "--fault-above", 4]
    flags = [*SMALL, *plug_in, "--valid-beam", 2, "--validate-interval-updates", 6, "--max-update", 8]
    log = sumtk("train", corpus, *flags, fails=True).err
    assert all(name in log.splitlines()[-1] for name in ("--resume", *cure[::2]))
    assert "goes on after number" in sumtk("train", corpus, *flags, "--resume", *cure).err
    assert [entry["update"] for entry in events("checkpoints", "valid")] == [6, 8]


def test_a_new_batch_size_keeps_the_place_in_the_epoch_and_later_resumes_exactly(sumtk, corpus):
    for run, stops in (("once", [30]), ("twice", [9, 30])):
        sumtk("train", corpus, *FAST, "--max-update", 6, "--save-dir", run)
        for stop in stops:
            sumtk("train", corpus, "--resume", "--batch-size", 3, "--max-update", stop, "--save-dir", run)
    assert_identical("once", "twice")
    assert [entry["update"] for entry in events("once", "valid")] == [6, 6 + 15, 30]  # half of 12, then of 30


def test_each_limit_names_its_own_cure(sumtk, corpus):
    flags = [corpus, *FAST, "--lr-scheduler", "linear", "--total-num-update", 2, "--max-update", 2, "--resume"]
    sumtk("train", *flags)
    assert "To go on, raise --max-update and raise --total-num-update." in sumtk("train", *flags).err
    sumtk("train", *flags, "--max-update", 3, "--total-num-update", 4)
    assert events("checkpoints", "train")[-1]["lr"] == pytest.approx(0.0005)

    flags = [corpus, *FAST, "--lr", 1e-20, "--validate-interval-updates", 1, "--resume", "--save-dir", "stale"]
    flags += ["--patience", 1, "--stop-min-lr", 0.9e-20]
    sumtk("train", *flags)
    assert "To go on, raise --patience and lower --stop-min-lr." in sumtk("train", *flags).err
    sumtk("train", *flags, "--patience", 2, "--stop-min-lr", 0)
    assert events("stale", "end")[-1]["update"] == 3


EXPLOSIVE = [*FAST, "--optimizer", "sgd", "--lr", 1e30, "--validate-interval", 100, "--max-update", 9]


@pytest.mark.parametrize(
    ("saving", "message"), [(0, "Nothing was saved"), (1, "The saved weights are the ones that fail")]
)
def test_diverging_with_no_good_checkpoint(sumtk, corpus, saving, message):
    flags = [corpus, *EXPLOSIVE, "--save-interval-updates", saving]
    log = sumtk("train", *flags, fails=True).err
    assert f"{message}. Start again with --overwrite" in log and "stands" not in log
    sumtk("train", *flags, "--overwrite", "--lr", 0.1)


@pytest.mark.parametrize("cure", [["--lr", 0.1], ["--clip-norm", 1e-32]])
def test_diverging_after_a_good_checkpoint(sumtk, corpus, cure):
    sumtk("train", corpus, *EXPLOSIVE, "--lr", 0.1, "--max-update", 2)
    flags = [corpus, *EXPLOSIVE, "--resume"]
    assert "checkpoint of update 2 stands. Go on with --resume" in sumtk("train", *flags, fails=True).err
    sumtk("train", *flags, *cure)
    assert events("checkpoints", "train")[-1]["skipped"] == 0


def test_pairs_that_never_fit_are_not_blamed_on_the_learning_rate(sumtk, corpus):
    flags = [corpus, *FAST, *fault("memory", 1, 2), "--max-update", 2]
    line = sumtk("train", *flags, fails=True).err.splitlines()[-1]
    assert "does not fit in memory" in line and "--max-source-len" in line
    sumtk("train", *flags, "--overwrite", "--max-source-len", 2)


def test_a_run_whose_best_model_is_damaged(sumtk, corpus):
    flags = [corpus, *FAST, "--resume", "--max-update"]
    sumtk("train", *flags, 1)
    Path("checkpoints/best/vocabulary.txt").unlink()
    sumtk("train", *flags, 2)
    Checkpoint.load(Path("checkpoints/best"))
    Path("checkpoints/best/model.json").unlink()
    assert "Move checkpoints/best away" in sumtk("train", *flags, 3, fails=True).err
    Path("checkpoints/best").rename("damaged")
    sumtk("train", *flags, 3)


def test_a_run_without_its_state(sumtk, corpus):
    flags = [corpus, *FAST, "--max-update", 1]
    sumtk("train", *flags)
    Path("checkpoints/last/trainer.pt").unlink()
    assert "Use --overwrite without --resume" in sumtk("train", *flags, fails=True).err
    sumtk("train", *flags, "--init-from", "checkpoints", "--save-dir", "new")
    sumtk("train", *flags, "--overwrite")


@pytest.mark.parametrize(
    "message",
    [
        "DefaultCPUAllocator: not enough memory: you tried to allocate 4096 bytes.",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "cuDNN error: CUDNN_STATUS_ALLOC_FAILED",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "std::bad_alloc",
    ],
)
def test_every_librarys_way_to_say_out_of_memory_splits_the_batch(sumtk, corpus, monkeypatch, message):
    autocast = Updater.autocast

    def failing_once(updater):
        monkeypatch.setattr(Updater, "autocast", autocast)
        raise RuntimeError(message)

    monkeypatch.setattr(Updater, "autocast", failing_once)
    assert "Splitting its batches" in sumtk("train", corpus, *FAST, "--max-update", 1).err


@pytest.mark.parametrize("command", ["preprocess", "binarize", "train", "generate", "score", "tune"])
def test_out_of_memory_names_only_the_commands_own_flags(sumtk, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "200")
    shown = sumtk(command, "--help").out
    monkeypatch.setattr("sumtk.apps.cli.main.build_app", lambda arguments: bytearray(1 << 60))
    log = sumtk(command, fails=True).err
    assert "Out of memory" in log and all(f" {name} " in shown for name in re.findall(r"--[\w-]+", log))


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("sumtk.models.runtime.devices._fault_of", lambda gpu: "")
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
    yield
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.allow_tf32 = True


def test_processes_cannot_all_be_put_on_one_gpu(sumtk, corpus, monkeypatch, two_gpus):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(start, "make_loop", lambda *arguments: pytest.fail("it began"))
    assert "Give --device cuda," in sumtk("train", corpus, "--device", "cuda:0", fails=True).err
    with world.join_world(RunOptions(device="cuda")) as joined:
        assert joined.device.index == 1


@pytest.mark.parametrize(("precision", "rounded"), [("float32", False), ("bf16", True)])
def test_float32_means_no_tf32(two_gpus, precision, rounded):
    with world.join_world(RunOptions(device="cuda", precision=precision)):
        assert torch.backends.cuda.matmul.allow_tf32 == rounded
        assert (torch.backends.cudnn.rnn.fp32_precision == "tf32") == rounded
        assert (torch.backends.cudnn.conv.fp32_precision == "tf32") == rounded


def test_a_run_on_a_gpu_has_cudnn_repeat_itself_and_leave_attention_alone(two_gpus):
    def settings():
        return torch.backends.cudnn.deterministic, torch.backends.cuda.cudnn_sdp_enabled()

    with world.join_world(RunOptions(device="cuda")):
        assert settings() == (True, False)
    assert settings() == (False, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lr = " + "[" * 5000, "run.toml is nested too deeply"),
        ("a" + ".a" * 5000 + " = 1", "run.toml is nested too deeply"),
        ("[train]\nlr = 1", "run.toml: train is a table"),
        ("max-update = 1\nmax_update = 2", "run.toml has max_update twice"),
        ("lr = 1" + "0" * 400, "--lr must be a number"),
        ("batch-size = " + "9" * 20, "--batch-size must be at most"),
        ("clip-value = 1e39", "--clip-value must be at most"),
        ("distributed-timeout = 1e300\nmax-update = 0", "--distributed-timeout must be at most"),
    ],
    ids=lambda value: value[:20],
)
def test_a_config_that_cannot_work_gets_one_line(sumtk, corpus, text, message):
    Path("run.toml").write_text(text)
    (line,) = sumtk("train", corpus, "--config", "run.toml", *SMALL[:4], "--max-epoch", 1, fails=True).err.splitlines()
    assert message in line and len(line) < 200


def test_huge_numbers_are_refused_by_flag_or_mean_no_limit(sumtk, corpus, trained):
    for command in (["train", corpus], ["generate", trained, "--input", corpus.parent / "pairs/valid.src"]):
        assert "--batch-size must be at most" in sumtk(*command, "--batch-size", "9" * 20, fails=True).err
    assert (
        "a smaller model"
        in sumtk("train", corpus, "--arch", "drgd", *SMALL[:4], "--latent-dim", 2**63 - 1, fails=True).err
    )
    unlimited = ["--batch-size", 2**63 - 1, "--max-tokens", 2**63 - 1, "--max-update", "9" * 20]
    sumtk("train", corpus, *FAST, *unlimited, "--max-epoch", 1)
    assert events("checkpoints", "end")[0]["update"] == 1
