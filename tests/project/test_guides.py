"""The examples of docs/extending.md and docs/migrating.md, run as they are printed."""

import re
import shlex
import shutil
from pathlib import Path
from typing import Literal, get_args, get_origin

import places
import pytest
from manual import FLAG, parameters_of
from runs import events, weights
from toys import write_pairs

from sumtk.apps.cli.main import COMMANDS
from sumtk.core.registry import ARCHITECTURES, ATTENTION, CRITERIA

DOCS = places.ROOT / "docs"


def sections(page):
    return {part.split("\n")[0]: part for part in re.split(r"^## ", (DOCS / page).read_text(), flags=re.MULTILINE)}


def block(section, language):
    return re.search(rf"^```{language}\n(.*?)^```", section, re.MULTILINE | re.DOTALL)[1]


def commands(section):
    return [shlex.split(line)[1:] for line in block(section, "sh").splitlines()]


@pytest.fixture
def plug_in(sumtk, corpus, monkeypatch):
    """Save a section's plug-in where the page says, and give the section's commands."""
    for registry in (ATTENTION, CRITERIA):  # other tests must not meet these plug-ins
        registry.all()
        monkeypatch.setattr(registry, "_plugged_in", dict(registry._plugged_in))
    shutil.copytree(corpus, "data-bin")
    Path("plugins").mkdir()

    def save(title):
        section = sections("extending.md")[title]
        Path(re.search(r"`(plugins/\w+\.py)`", section)[1]).write_text(block(section, "python"))
        return commands(section)

    return save


def test_the_attention_mechanism_trains_and_searches(sumtk, plug_in):
    train, generate = plug_in("An attention mechanism")
    sumtk(*train)
    scale = weights("cosine")["decoder.attention.scale"]
    assert scale.isfinite() and scale != 5
    Path("input.txt").write_text("zebra ab cd ef .\nokapi gh ij kl mn op qr .\n")
    together = sumtk(*generate).out
    assert len(together.split("\n")) == 3 and together == sumtk(*generate, "--batch-size", 1).out


def test_the_criterion_is_weighted_into_the_loss_and_sharpens_the_attention(sumtk, plug_in):
    (train,) = plug_in("A criterion")
    sumtk(*train, "--valid-summaries", 0)
    sumtk(*(part.replace(":0.5", ":0.000001") for part in train), "--valid-summaries", 0, "--save-dir", "control")
    focused = events("focused", "valid")[-1]
    assert focused["loss"] == pytest.approx(focused["nll"] + 0.5 * focused["entropy"], rel=1e-4)
    assert focused["entropy"] < events("control", "valid")[-1]["entropy"] - 0.05


def test_the_run_for_those_who_migrate(sumtk):
    for seed, split in enumerate(("train", "valid", "test")):
        write_pairs(Path(split), 8, seed)
        Path(f"{split}.src").rename(f"{split}.article")
        Path(f"{split}.tgt").rename(f"{split}.title")
    for command in commands(sections("migrating.md")["The same run in sumtk"]):
        result = sumtk(*command, *(["--workers", 1] if command[0] == "preprocess" else []))
    assert "ROUGE-1" in result.out and "count:8" in result.out


@pytest.mark.parametrize("command", ["preprocess", "train", "generate"])
def test_each_of_our_flags_on_the_migration_page_exists(command):
    lines = sections("migrating.md")[f"Flags of `sumtk {command}`"].splitlines()
    ours = "\n".join(line.split("|", 3)[3] if line.startswith("|") else line for line in lines)
    known = parameters_of(command)
    named = set(re.findall(FLAG, ours))
    assert len(named) > 8 and named - known.keys() == set()
    registered = {"--arch": ARCHITECTURES.all(), "--criterion": CRITERIA.all()}
    for flag, value in re.findall(rf"`({FLAG}) (\w+)", ours):
        kind = known[flag].type_descriptor.annotation
        choices = get_args(kind) if get_origin(kind) is Literal else registered.get(flag)
        assert value in choices if choices else value.isdigit()


def test_the_migration_page_names_no_other_flags_and_only_commands_that_exist():
    for title, section in sections("migrating.md").items():
        assert set(re.findall(r"`sumtk (\w+)", section)) <= COMMANDS.keys()
        if not title.startswith("Flags of"):
            assert not re.findall(FLAG, re.sub("```.*?```", "", section, flags=re.DOTALL))
