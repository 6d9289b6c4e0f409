"""A plug-in that has one of sumtk's names."""

import json
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path

import places
import pytest
from runs import SMALL, assert_writes_what_it_wrote, events

from sumtk.core.errors import SumtkError
from sumtk.core.options import fields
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


def test_an_option_may_have_the_name_of_another_architectures(sumtk, corpus, plug_in):
    plug_in(architecture("zebra", 'cell: str = "few"'))  # that of ras takes only its own choices
    Path("run.toml").write_text('arch = "zebra"')
    sumtk("train", corpus, *FAST, "--config", "run.toml", "--cell", "many", "--max-update", 1)
    sumtk("train", corpus, *FAST, "--resume", "--cell", "many", "--max-update", 2)
    tuning = "--init-from", "checkpoints", "--cell", "most", "--max-update", 0, "--save-dir", "new"
    sumtk("train", corpus, *FAST, *tuning)
    assert [stored_options(run)["cell"] for run in ("checkpoints", "new")] == ["many", "most"]


def test_a_run_that_a_release_stored_with_clashing_names_opens_resumes_and_is_tuned(sumtk, plug_in):
    folder = places.STORED / "format-2-v0.2.0"
    shutil.copytree(folder / "plugins", "plugins")
    shutil.copytree(folder / "clashing-run", "checkpoints")
    assert_writes_what_it_wrote(sumtk, folder, "clashing-run", "checkpoints", "--user-dir", "plugins")
    before = json.loads(Path("checkpoints/last/model.json").read_text())
    apart = {key: value for key, value in before["training"].items() if "." in key}
    assert (apart["model.seed"], apart["train.seed"], apart["criterion_scaled.log_interval"]) == (5, 1, 7)

    train = "train", folder / "data-bin", "--user-dir", "plugins"
    for update in (4, 5):  # from what the release stored, and from what today's code stores
        sumtk(*train, "--resume", "--max-update", update)
        assert events("checkpoints", "start")[-1]["options"].items() >= apart.items()
        assert events("checkpoints", "end")[-1]["update"] == update
    sumtk(*train, "--init-from", "checkpoints", "--max-update", 1, "--save-dir", "tuned")
    assert stored_options() == stored_options("tuned") == before["options"]
    assert "The option seed is declared by" in sumtk(*train, "--resume", "--seed", 5, fails=True).err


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
        (architecture("zebra", "seed: int = 5"), "option seed is declared by sumtk train and by --arch zebra. Rename"),
        (architecture("zebra", 'heads: str = "few"'), "option heads is declared by --arch bert_abs and by"),
        (
            architecture("zebra", "size: int = 1") + criterion("size: int = 1"),
            "--arch zebra and by --criterion penalty",
        ),
    ],
    ids=["architecture", "criterion", "negation", "trainer", "type", "two plug-ins"],
)
def test_a_clash_is_refused_with_the_name_to_change(sumtk, corpus, plug_in, text, message):
    plug_in(text)
    flags = ["--arch", "zebra", *(["--criterion", "penalty"] if "size" in text else [])]
    assert message in sumtk("train", corpus, *FAST, *flags, "--max-update", 0, fails=True).err
