import json
import os
import resource
import shutil
import socket
from pathlib import Path

import pytest
import torch
from runs import SMALL, assert_identical, events, fault, finish, launch, weights
from toys import tiny_flags

STEADY = [*SMALL, "--dropout", 0, "--no-bottleneck", "--optimizer", "sgd", "--lr", 0.5]


@pytest.mark.parametrize(
    "flags",
    [["--optimizer", each] for each in ("adam", "sgd", "nag", "adagrad", "adadelta")] + [["--precision", "fp16"]],
)
def test_one_batch_that_is_not_finite_is_skipped(sumtk, corpus, flags):
    sumtk("train", corpus, *SMALL, *flags, "--max-update", 2, "--save-dir", "before")
    log = sumtk("train", corpus, *SMALL, *flags, *fault("nan", 3), "--max-update", 3).err
    assert "Skipped 1 update(s) up to number 3" in log
    assert_identical("before", "checkpoints")
    assert events("checkpoints", "train")[-1]["skipped"] == 1
    assert events("checkpoints", "train")[-1]["loss"] == pytest.approx(events("before", "train")[-1]["loss"])


def test_many_stop_the_run_and_the_last_good_checkpoint_stays(sumtk, corpus):
    sumtk("train", corpus, *SMALL, "--max-update", 4, "--save-dir", "before")
    log = sumtk("train", corpus, *SMALL, *fault("nan", *range(5, 40)), "--save-interval-updates", 2, fails=True).err
    assert "The last 15 updates had no finite gradient" in log
    assert torch.load("checkpoints/last/trainer.pt")["standing"]["update"] == 4
    assert_identical("before", "checkpoints")


def test_out_of_memory_splits_the_batch(sumtk, corpus):
    sumtk("train", corpus, *STEADY, "--max-update", 4, "--save-dir", "roomy")
    log = sumtk("train", corpus, *STEADY, *fault("memory", 2), "--fault-above", 1, "--max-update", 4).err
    assert "Out of memory in update 2" in log and events("checkpoints", "train")[-1]["out_of_memory"] == 3
    torch.testing.assert_close(weights("checkpoints"), weights("roomy"))


def test_a_pair_that_never_fits_is_skipped(sumtk, corpus):
    sumtk("train", corpus, *SMALL, *fault("memory", 2), "--max-update", 3)
    assert events("checkpoints", "train")[-1]["skipped"] == 1


def test_the_checkpoint_is_saved_before_validation(sumtk, corpus):
    assert "Out of memory" in sumtk("train", corpus, *SMALL, *fault("validation", 12), fails=True).err
    state = torch.load("checkpoints/last/trainer.pt")["standing"]
    assert (state["update"], state["validation_due"]) == (12, True)


@pytest.mark.parametrize("file", ["model.safetensors", "trainer.pt"])
def test_a_full_disk_leaves_the_last_checkpoint(sumtk, corpus, file):
    sumtk("train", corpus, *SMALL, "--max-update", 2)
    room = Path("checkpoints/last", file).stat().st_size - 100
    process = launch(
        "train", corpus, "--resume", "--max-update", 4,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )  # fmt: skip
    log = finish(process, fails=True)
    assert f"Could not write checkpoints/last/{file}: File too large" in log and "Traceback" not in log
    assert not list(Path("checkpoints").rglob(".*"))
    sumtk("train", corpus, "--resume", "--max-update", 4)
    sumtk("train", corpus, *SMALL, "--max-update", 4, "--save-dir", "whole")
    assert_identical("whole", "checkpoints")


def test_a_model_that_ignores_its_input_is_shown_up(sumtk, corpus):
    log = sumtk("train", corpus, *SMALL, "--max-update", 1, "--lr", 0).err
    assert "summary: " in log and "Only 8% of the summaries are distinct" in log


class Planted:
    def __reduce__(self):
        return os.mkdir, ("planted",)


@pytest.mark.parametrize("file", ["model.safetensors", "trainer.pt"])
@pytest.mark.parametrize(
    "spoil", [lambda path: os.truncate(path, 3000), lambda path: torch.save({"format": Planted()}, path)]
)
def test_a_cut_or_pickled_checkpoint_is_refused(sumtk, corpus, trained, file, spoil):
    shutil.copytree(trained, "checkpoints")
    spoil(f"checkpoints/last/{file}")
    command = ["train", corpus, "--resume"] if file == "trainer.pt" else ["generate", "checkpoints/last"]
    assert f"checkpoints/last/{file} is cut short" in sumtk(*command, fails=True).err
    assert not Path("planted").exists()


def test_a_newer_format_is_refused_by_name(sumtk, trained):
    header = shutil.copytree(trained / "best", Path("model")) / "model.json"
    header.write_text(json.dumps(json.loads(header.read_text()) | {"format": 99}))
    assert "model of format 99" in sumtk("generate", "model", fails=True).err


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu(sumtk, corpus):
    assert "Use --device cpu" in sumtk("train", corpus, "--device", "cuda", fails=True).err


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("precision", ["auto", "fp16", "float32"])
def test_a_gpu_run_learns_skips_resumes_and_decodes(sumtk, corpus, precision):
    flags = [corpus, *SMALL, "--copy", "--lr", 0.01, *fault("nan", 3), "--device", "cuda", "--precision", precision]
    sumtk("train", *flags, "--max-update", 20)
    sumtk("train", *flags, "--max-update", 60, "--resume")
    validations = events("checkpoints", "valid")
    assert validations[-1]["perplexity"] < validations[0]["perplexity"]
    assert events("checkpoints", "train")[-1]["skipped"] >= 1
    cpu, cuda = (
        sumtk("generate", "--input", corpus.parent / "pairs/valid.src", "--device", each) for each in ("cpu", "cuda")
    )
    assert cpu.out == cuda.out


class TestTwoProcesses:
    def test_they_equal_one_process_that_accumulates(self, sumtk, corpus):
        # The token budget makes batches of 4 to 9 pairs, and an odd number of them, so one process has none at the end.
        flags = [corpus, *STEADY, "--copy", "--batch-size", 9, "--max-tokens", 85, "--max-epoch", 2]
        log = finish(launch("train", *flags, "--save-dir", "two", processes=2))
        sumtk("train", *flags, "--update-freq", 2, "--save-dir", "one")
        sumtk("train", *flags, "--max-epoch", 1, "--save-dir", "count")
        assert events("count", "end")[0]["update"] % 2 == 1
        torch.testing.assert_close(weights("two"), weights("one"))
        for one, two in zip(events("one", "valid"), events("two", "valid"), strict=True):
            assert (two["perplexity"], two["rougeL"]) == pytest.approx((one["perplexity"], one["rougeL"]))
        assert log.count("The run ended") == 1 and "FutureWarning" not in log

    def test_they_skip_together(self, sumtk, corpus):
        flags = [corpus, *STEADY, "--max-update", 3]
        finish(launch("train", *flags, *fault("memory", 3), "--save-dir", "two", processes=2))
        sumtk("train", *flags, "--update-freq", 2, "--max-update", 2, "--save-dir", "one")
        assert events("two", "train")[-1]["skipped"] == 1
        torch.testing.assert_close(weights("two"), weights("one"))

    def test_when_one_dies_the_other_exits_by_itself(self, sumtk, corpus, unused_port):
        flags = [corpus, *SMALL, *fault("kill", 3), "--save-interval-updates", 1, "--distributed-timeout", 1]
        world = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(unused_port), "WORLD_SIZE": "2"}
        for process in [launch("train", *flags, env=world | {"RANK": rank}) for rank in "01"]:
            finish(process, fails=True)
        assert torch.load("checkpoints/last/trainer.pt")["standing"]["update"] == 2

    def test_a_signal_to_one_stops_both_and_policy_gradients_resume_exactly(self, sumtk, corpus):
        rewards = ["--criterion", "self_critical", "--criterion", "adversarial", "--discriminator-warmup-updates", 1]
        flags = [corpus, *tiny_flags("cgu"), "--dropout", 0.2, *rewards, "--rollouts", 1, "--batch-size", 8]
        flags += ["--device", "cpu", "--max-update", 5]
        broken = ["train", *flags, *fault("stop", 2), "--resume", "--save-dir", "broken"]
        assert "Stopped at update 3 and saved" in finish(launch(*broken, processes=2), fails=True)
        finish(launch(*broken, processes=2))
        finish(launch("train", *flags, *fault("stop"), "--save-dir", "whole", processes=2))
        assert_identical("whole", "broken")


@pytest.fixture
def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
