"""A program written against any release must keep working. Never change the surface files: add one at a release."""

import json
import pkgutil
import re
import subprocess
import sys

import places
import pytest

ROOT = places.ROOT
RELEASES = sorted((ROOT / "tests/data").glob("surface-*.json"))


def call_breaks(then, now):
    """Whether some call that suited the parameters `then` does not suit those `now`, or means something else."""
    positional = [each for each in then if "POSITIONAL_O" in each]
    added = [each for each in now if each not in then]
    required = [each for each in added if len(each.split()) == 2 and "VAR_" not in each]
    return now[: len(positional)] != positional or not set(then) <= set(now) or bool(required)


def losses(then, now, path=""):
    """The places where `now` no longer offers what `then` did."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name, entry in then.items():
            yield from losses(entry, now[name], f"{path}/{name}") if name in now else [f"{path}/{name}"]
    elif isinstance(then, list) and isinstance(now, list):
        if call_breaks(then, now) if not path.endswith("/choices") else not set(then) <= set(now):
            yield path
    elif then != now:
        became_optional = path.endswith("/required") and not now
        became_repeatable = path.endswith("/type") and (then, now) == ("str", "list")
        if not (became_optional or became_repeatable):
            yield path


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_released_has_gone(release):
    # In a process of its own, where no other test has registered a plug-in.
    now = json.loads(subprocess.check_output([sys.executable, ROOT / "tests/project/surface.py"]))
    assert list(losses(json.loads(release.read_text()), now)) == []


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        ({"f": ["a POSITIONAL_OR_KEYWORD", "b POSITIONAL_OR_KEYWORD 1", "c KEYWORD_ONLY 2"], "g": None}, False),
        ({"f": ["a POSITIONAL_OR_KEYWORD", "b POSITIONAL_OR_KEYWORD 1", "c KEYWORD_ONLY"]}, True),
        ({"f": ["a POSITIONAL_OR_KEYWORD", "c POSITIONAL_OR_KEYWORD 2", "b POSITIONAL_OR_KEYWORD 1"]}, True),
        ({"f": ["a POSITIONAL_OR_KEYWORD", "b POSITIONAL_OR_KEYWORD 2"]}, True),
        ({"g": None}, True),
    ],
)
def test_the_comparison_tells_growth_from_loss(now, lost):
    assert bool(list(losses({"f": ["a POSITIONAL_OR_KEYWORD", "b POSITIONAL_OR_KEYWORD 1"]}, now))) == lost


def test_every_import_path_in_the_manual_resolves():
    text = "".join(page.read_text() for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    names = set(re.findall(r"\bsumtk(?:\.[A-Za-z_]+)+", text)) - {"sumtk.plugins"}  # that one is an entry point group
    assert "sumtk.scoring.Scorer" in names
    for name in names:
        pkgutil.resolve_name(name)
