"""A plug-in keeps working when sumtk has, or gains, one of its names."""

import json
import textwrap
from dataclasses import dataclass, make_dataclass
from pathlib import Path

import pytest
from runs import SMALL, events

from sumtk.core.errors import SumtkError
from sumtk.core.options import fields, option
from sumtk.core.registry import ARCHITECTURES, CRITERIA

FAST = [*SMALL, "--valid-summaries", 0, "--user-dir", "plugins"]
BASE = ARCHITECTURES["s2s"]


@pytest.fixture
def plug_in(sumtk, monkeypatch):
    """Write a folder of plug-ins, which the other tests will not see."""
    for registry in (ARCHITECTURES, CRITERIA):
        registry.all()
        for name, value in list(vars(registry).items()):
            if isinstance(value, dict):
                monkeypatch.setattr(registry, name, dict(value))

    def write(text):
        head = "from dataclasses import dataclass\nfrom sumtk.plugin import *\nBase = ARCHITECTURES['s2s']\n"
        Path("plugins").mkdir()
        Path("plugins/mine.py").write_text(head + textwrap.dedent(text))

    return write


def architecture(name, *options):
    return f"""
    @dataclass(frozen=True)
    class MyOptions(Base.Options):
        {"; ".join(options) or "pass"}

    @ARCHITECTURES.register("{name}")
    class Mine(Base):
        "My own."
        Options = MyOptions
    """


def criterion(*options):
    return f"""
    @dataclass(frozen=True)
    class PenaltyOptions:
        {"; ".join(options)}

    @CRITERIA.register("penalty")
    class Penalty(Criterion):
        Options = PenaltyOptions

        def forward(self, step):
            return Term(step.scores.target.sum() * 0, {{}})
    """


def stored_options(run="checkpoints"):
    return json.loads(Path(run, "last/model.json").read_text())["options"]


def test_a_plug_in_hides_a_built_in_name(sumtk, corpus, plug_in):
    built_in = ARCHITECTURES["transformer"]
    plug_in(architecture("transformer", "mine: int = 1"))
    assert "My own." in sumtk("list", "--user-dir", "plugins").out
    sumtk("train", corpus, *FAST, "--arch", "transformer", "--max-update", 0)
    assert stored_options()["mine"] == 1
    assert ARCHITECTURES.built_in("transformer") is built_in is not ARCHITECTURES["transformer"]
    with pytest.raises(SumtkError, match="registered twice"):
        ARCHITECTURES.register("transformer")(type("Another", (BASE,), {}))


@pytest.mark.parametrize(("name", "flag"), [("heads", "--heads"), ("hierarchical", "--hierarchical")])
def test_an_option_keeps_its_type_when_another_architecture_has_its_name(sumtk, corpus, plug_in, name, flag):
    plug_in(architecture("zebra", f'{name}: str = "few"'))
    Path("run.toml").write_text('arch = "zebra"')
    sumtk("train", corpus, *FAST, "--config", "run.toml", flag, "many", "--max-update", 1)
    sumtk("train", corpus, *FAST, "--resume", flag, "many", "--max-update", 2)
    sumtk("train", corpus, *FAST, "--init-from", "checkpoints", flag, "most", "--max-update", 0, "--save-dir", "new")
    assert [stored_options(run)[name] for run in ("checkpoints", "new")] == ["many", "most"]


@pytest.mark.parametrize(("kind", "default", "value"), [("int", 1, 7), ("str", "a", "b")])
def test_a_criterion_keeps_an_option_that_its_architecture_gains(
    sumtk, corpus, plug_in, monkeypatch, kind, default, value
):
    plug_in(criterion(f"revision: {kind} = {default!r}"))
    flags = [corpus, *FAST, "--arch", "s2s", "--criterion", "penalty"]
    sumtk("train", *flags, "--revision", value, "--max-update", 1, "--save-dir", "before")

    gained = make_dataclass(
        "Gained", [("revision", str, option("main", "", from_scratch=True))], bases=(BASE.Options,), frozen=True
    )
    gained.__module__ = BASE.__module__
    monkeypatch.setattr(BASE, "Options", gained)
    monkeypatch.setattr(BASE, "training_defaults", {"revision": "paper"})
    Path("run.toml").write_text(f'revision = {json.dumps(value)}\n"model.revision" = "v2"')
    for run, more, expected in [
        ("before", ["--resume"], [value, "paper"]),
        ("flag", ["--revision", value], [value, "paper"]),
        ("flag", ["--resume", "--revision", value, "--max-update", 3], [value, "paper"]),
        ("default", [], [default, "paper"]),
        ("config", ["--config", "run.toml"], [value, "v2"]),
        ("config", ["--resume", "--max-update", 3], [value, "v2"]),
        ("tuned", ["--init-from", "config"], [default, "v2"]),
        ("retuned", ["--init-from", "config", "--revision", value], [value, "v2"]),
    ]:
        sumtk("train", *flags, "--max-update", 2, *more, "--save-dir", run)
        assert [events(run, "start")[-1]["options"]["revision"], stored_options(run)["revision"]] == expected, more


def test_options_named_like_the_trainers(sumtk, corpus, plug_in):
    plug_in(architecture("zebra", "max_source_len: int = 9", 'patience: str = "some"', "seed: int = 5"))
    flags = [corpus, *SMALL[:6], "--user-dir", "plugins", "--valid-summaries", 0, "--device", "cpu"]
    sumtk("train", *flags, "--arch", "zebra", "--max-source-len", 7, "--patience", "much", "--max-update", 1)
    sumtk("train", *flags, "--resume", "--max-update", 2)
    assert [stored_options()[name] for name in ("max_source_len", "patience", "seed")] == [7, "much", 5]
    options = events("checkpoints", "start")[-1]["options"]
    assert [options[name] for name in ("train.max_source_len", "run.patience", "train.seed")] == [7, 5, 1]


def test_an_unused_plug_in_leaves_the_flags_alone(sumtk, corpus, plug_in):
    plug_in(criterion('max_update: str = "never"'))
    sumtk("train", corpus, *FAST, "--max-update", 1)


def test_an_option_of_another_type_inherits_no_limits():
    @dataclass(frozen=True)
    class Mine(BASE.Options):
        layers: str = "all"
        embed_dim: int = 3

    assert fields(Mine)["layers"].check("some") == "some"
    assert fields(Mine)["embed_dim"].min == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (architecture("zebra", "resume: bool = False"), "--arch zebra has an option resume"),
        (architecture("zebra") + criterion("config: int = 1"), "--criterion penalty has an option config"),
        (architecture("zebra", "no_copy: int = 1"), "--no-copy is both an option and the opposite of --copy"),
        (architecture("zebra", "size: int = 1") + criterion('size: str = ""'), "Two plug-ins of this run have --size"),
    ],
    ids=["architecture", "criterion", "negation", "types"],
)
def test_a_clash_that_cannot_work_is_explained(sumtk, corpus, plug_in, text, message):
    plug_in(text)
    flags = ["--arch", "zebra", *(["--criterion", "penalty", "--size", 1] if "size" in text else [])]
    assert message in sumtk("train", corpus, *FAST, *flags, "--max-update", 0, fails=True).err
