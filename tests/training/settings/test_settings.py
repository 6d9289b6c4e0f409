import math

import pytest
from runs import SMALL, events

from sumtk.core.errors import SumtkError
from sumtk.training.schedule import TrainState, learning_rate
from sumtk.training.settings.options import TrainOptions
from sumtk.training.settings.resolving import resolve


def test_a_flag_beats_the_config_which_beats_the_preset_which_beats_the_architecture(sumtk, corpus, tmp_path):
    (tmp_path / "run.toml").write_bytes(
        b'\xef\xbb\xbfarch = "seass"\r\npreset = "small"\r\nlr = 1\r\nembed-dim = 6\r\nhidden_dim = 6\r\n'
    )
    sumtk("train", corpus, "--config", "run.toml", "--hidden-dim", 4, "--max-update", 1)
    options = events("checkpoints", "start")[0]["options"]
    assert [options[name] for name in ("hidden_dim", "embed_dim", "lr", "dropout", "lr_patience")] == [4, 6, 1, 0.2, 5]
    assert options["max_epoch"] is None


def test_the_flagship_defaults_to_its_paper():
    settings = resolve({})
    assert (settings.arch, settings.weights, settings.train.vocab_size) == (
        "cross_s2s",
        {"nll": 1, "vib": 1e-3},
        50_000,
    )
    assert (settings.model.layers, settings.model.hidden_dim, settings.model.copy) == (3, 512, False)
    assert settings.run.patience > 0


@pytest.mark.parametrize(
    ("given", "weights"),
    [
        ({"bottleneck": False}, {"nll": 1}),
        ({"arch": "s2s", "bottleneck": True}, {"nll": 1, "vib": 1e-3}),
        ({"criterion": ["vib:0.1", "coverage"]}, {"nll": 1, "vib": 0.1, "coverage": 1}),
        ({"arch": "seass", "attention": "coverage"}, {"nll": 1, "coverage": 1}),
        ({"arch": "seass", "attention": "coverage", "criterion": "coverage:0"}, {"nll": 1}),
    ],
)
def test_criteria(given, weights):
    assert resolve(given).weights == weights
    assert resolve({}, resolve(given).values()) == resolve(given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"arch": "lstm"}, "no architecture 'lstm'. Choose from abs"),
        ({"attention": "x"}, "no attention mechanism"),
        ({"arch": "seass", "layers": 2}, "--layers has no effect on this run"),
        ({"arch": "pointer_net", "copy": True}, "--copy has no effect"),
        ({"arch": "abs", "encoder": "bow", "copy": True}, "without --encoder attention"),
        ({"momentum": 0.9}, "without --optimizer nag"),
        ({"total_num_update": 9}, "without --lr-scheduler linear"),
        ({"rollouts": 2}, "belongs to --criterion adversarial"),
        ({"lr_scheduler": "linear"}, "needs an end"),
        ({"criterion": ["nll:x"]}, "weight must be a number"),
        ({"criterion": ["nll:0", "vib:0"]}, "nothing to train"),
        ({"max_updates": 3}, "Did you mean max-update"),
        ({"dropout": 2}, "--dropout must be at most"),
        ({"layers": "3"}, "must be a whole number"),
        ({"preset": "tiny"}, "Choose from small"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(SumtkError, match=message):
        resolve(given)


def rates(updates, total=10, warmup=None, **options):
    options = TrainOptions(lr=1, **options)
    return [learning_rate(options, TrainState(update=at - 1), (at - 1) / total, warmup) for at in updates]


def test_schedules_by_hand():
    assert rates([1, 4, 16], lr_scheduler="inverse_sqrt", warmup_updates=4) == [0.25, 1, 0.5]
    assert rates([4, 16, 64], lr_scheduler="inverse_sqrt", warmup_updates=4, warmup=16) == [0.25, 1, 0.5]
    assert rates([1, 2, 6, 10], lr_scheduler="linear", warmup_updates=2, decay_start=0.5) == pytest.approx(
        [0.5, 1, 1, 0.2]
    )
    annealed = TrainOptions(lr=1, lr_scheduler="fixed", force_anneal=3)
    assert [learning_rate(annealed, TrainState(epoch=epoch), 0) for epoch in (2, 3, 4)] == [1, 0.5, 0.25]


def test_the_plateau_schedule_cuts_after_its_patience():
    options, state, seen = TrainOptions(lr=1, lr_patience=1), TrainState(), []
    for figure in (5, 4, 4, math.nan, 6, 3, 7, 7):
        state.record(figure, options)
        seen.append(learning_rate(options, state, 0))
    assert seen == [1, 1, 1, 0.5, 0.5, 0.5, 0.5, 0.25]


def test_patience_ends_a_run_without_limits(sumtk, corpus):
    assert "no gain in --patience 2" in sumtk("train", corpus, *SMALL, "--lr", 0, "--patience", 2).err
    assert [entry["best"] for entry in events("checkpoints", "valid")] == [True, False, False]


def test_the_help_shows_the_chosen_architectures_flags(sumtk, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    shown = sumtk("train", "--arch", "drgd", "--help").out
    assert "--latent-dim" in shown and "--kernel-width" not in shown
