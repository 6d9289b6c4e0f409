"""Training with --cuda-graphs."""

import copy

import pytest
import torch
from recording import DEVICES, count_graphs, variants_on_devices
from runs import SMALL, assert_identical, events, fault, weights
from torch.testing import assert_close
from toys import example, tiny_model, tiny_values

from sumtk.models import reuse
from sumtk.models.layers.gaussian import Gaussian
from sumtk.text.pipeline import Pipeline
from sumtk.training.objective import Objective
from sumtk.training.settings.resolving import resolve
from sumtk.training.updater import Updater
from sumtk.training.world import World

# Their lengths differ, and pad to one bucket.
BATCHES = [
    [example("a b x c . d", "b x d"), example("c", "c h")],
    [example("e z e . a", "z e"), example("h g y . b", "y")],
    [example("g", "g"), example("y . b y", "b y a")],
]


@pytest.fixture(autouse=True)
def the_code_of_a_gpu(monkeypatch):
    monkeypatch.setattr(reuse, "_DEVICE", None)


def updater_for(arch, changes, device, graphs, **options):
    """In float64. There is no dropout and a bottleneck gives its mean, since noise depends on the padding."""
    model = tiny_model(arch, **changes)
    for module in model.modules():
        if isinstance(module, Gaussian | torch.nn.Dropout):
            module.train = lambda mode: None
    values = {"arch": arch, "precision": "float32", "scheduled_sampling": 0.0, "cuda_graphs": graphs, "lr": 0.01}
    settings = resolve({}, values | {"optimizer": "sgd"} | tiny_values(arch) | changes | options)
    objective = Objective(model, settings, Pipeline(tokenizer="none")).to(device)
    batcher = model.batcher(options.get("train_shortlist", 0))
    return Updater(objective, settings, World(torch.device(device)), lambda examples: batcher(examples).to(device))


def compare(arch, changes, device, updates, between=lambda updater: None, **options):
    results = []
    for graphs in (False, True):
        updater = updater_for(arch, changes, device, graphs, **options)
        for number, batches in enumerate(updates, 1):
            updater.update(dict(enumerate(map(updater.make_batch, batches))), 8, number, [0.01] * len(updater.groups))
            between(updater)
        results.append((copy.deepcopy(updater.objective.state_dict()), updater.tally.take(updater.world)))
    assert_close(results[1], results[0], atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize(("arch", "changes", "device"), list(variants_on_devices()))
def test_graphs_give_the_plain_weights_and_figures(arch, changes, device, monkeypatch, caplog):
    replays = count_graphs(monkeypatch, device)
    compare(arch, changes, device, [BATCHES[:2], BATCHES[2:]])  # the capture comes in the middle of an update
    if arch in ("bert_abs", "hier_cross_s2s") or changes.get("hierarchical"):
        assert not replays and "reads the lengths of a batch" in caplog.text
    elif changes.get("gradient_checkpointing"):
        assert not replays and "--gradient-checkpointing" in caplog.text
    else:
        assert replays and "CUDA graphs" not in caplog.text


@pytest.mark.parametrize("device", DEVICES)
def test_a_shortlist_smoothing_and_the_warm_up_of_kl(device, monkeypatch):
    replays = count_graphs(monkeypatch, device)
    options = {"train_shortlist": 11, "label_smoothing": 0.1, "kl_warmup_updates": 3}
    compare("drgd", {}, device, [[each] for each in BATCHES * 2], **options)
    assert replays == [3]


@pytest.mark.parametrize("device", DEVICES)
def test_weights_that_move_get_new_graphs(device, monkeypatch):
    def move(updater):
        weight = updater.objective.model.readout.weight
        weight.data = weight.data.clone()

    replays = count_graphs(monkeypatch, device)
    compare("s2s", {}, device, [BATCHES, BATCHES], between=move)
    assert replays == [2, 2]


@pytest.mark.parametrize("device", DEVICES)
def test_a_resumed_run_ends_in_the_same_weights_though_it_captures_anew(sumtk, corpus, device, monkeypatch):
    replays = count_graphs(monkeypatch, device)
    flags = corpus, *SMALL, "--device", device, "--cuda-graphs", "--dropout", 0.2, "--valid-summaries", 2
    sumtk("train", *flags, "--max-update", 8, "--validate-interval-updates", 4, "--save-dir", "whole")
    assert len(replays) <= 3 < sum(replays)
    sumtk("train", *flags, "--max-update", 4, "--validate-interval-updates", 4, "--save-dir", "halves")
    sumtk("train", corpus, "--resume", "--max-update", 8, "--save-dir", "halves")
    assert_identical("whole", "halves")
    assert events("whole", "train")[-1]["skipped"] == 0


def test_off_cuda_the_flag_is_refused(sumtk, corpus):
    assert "--cuda-graphs needs a CUDA GPU" in sumtk("train", corpus, *SMALL, "--cuda-graphs", fails=True).err


def test_a_plug_in_criterion_trains_without_graphs(sumtk, corpus, monkeypatch):
    replays = count_graphs(monkeypatch, "cpu")
    flags = corpus, *SMALL, *fault("nan", 2), "--max-update", 3, "--valid-summaries", 0
    assert "the criterion fault has no form with fixed shapes" in sumtk("train", *flags, "--cuda-graphs").err
    sumtk("train", *flags, "--save-dir", "plain")
    assert not replays
    assert_close(weights("checkpoints"), weights("plain"), atol=0, rtol=0)
