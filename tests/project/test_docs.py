"""What the docs name must exist: pages, headings, scripts, commands and flags. test_examples.py runs their examples."""

import pkgutil
import re
import shutil
import subprocess
import sys

import pytest
import typer
from manual import FLAG, PAGES, ROOT, blocks, parameters_of, pipelines, prose

from sumtk.apps.cli.main import COMMANDS, build_app

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_reference_is_up_to_date():
    script = "import runpy, sys; print(runpy.run_path(sys.argv[1])['reference'](), end='')"
    current = subprocess.check_output([sys.executable, "-c", script, ROOT / "docs/make_reference.py"], text=True)
    assert (ROOT / "docs/reference.md").read_text() == current, "run python docs/make_reference.py"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!http)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_every_page_can_be_reached_from_the_readme():
    reached = set()
    waiting = {ROOT / "README.md"}
    while waiting:
        page = waiting.pop()
        reached.add(page)
        linked = re.findall(r"\]\((?!http)([^)#]+\.md)", prose(page))
        waiting |= {(page.parent / name).resolve() for name in linked} - reached
    assert set(ROOT.glob("docs/*.md")) - reached == set()


def test_every_import_path_in_the_manual_resolves():
    text = "".join(page.read_text() for page in PAGES)
    names = set(re.findall(r"\bsumtk(?:\.[A-Za-z_]+)+", text)) - {"sumtk.plugins", "sumtk.readers"}  # entry points
    assert "sumtk.scoring.Scorer" in names
    for name in names:
        pkgutil.resolve_name(name)


@each_page
def test_the_files_that_a_page_names_exist(page):
    paths = re.findall(r"(?<![\w/])(?:\.\./)*((?:recipes|tests|docs)/[\w/-]+\.(?:sh|py|toml))", page.read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []


def sumtk_commands(page):
    """The arguments of each sumtk command in the page's shell blocks, including those that are not run."""
    for block in blocks(page):
        if block.language == "sh":
            for pipeline in pipelines(block):
                for words in pipeline:
                    if words[0] in ("sumtk", "torchrun"):
                        yield words[words.index("sumtk") + 1 :]


@each_page
def test_the_real_parser_accepts_each_command(page):
    for arguments in sumtk_commands(page):
        if "<" in arguments:
            arguments = arguments[: arguments.index("<")]
        # A config file or a plug-in has to exist before the flags are known, so those are only run.
        if arguments[0] != "--version" and not {"--config", "--user-dir"} & set(arguments):
            command = typer.main.get_command(build_app(arguments)).commands[arguments[0]]
            assert command.make_context(arguments[0], arguments[1:]).args == []


def test_the_flags_in_the_prose_exist():
    known = {"--help", "--version"}.union(*map(parameters_of, COMMANDS))
    others = ROOT / "docs/migrating.md", ROOT / "docs/reference.md"  # other tools' flags, and a page that is generated
    unknown = set()
    for page in set(PAGES) - set(others):
        for span in re.findall(r"`([^`]+)`", prose(page)):
            if span.startswith("--") or span.removeprefix("sumtk ").split(" ")[0] in COMMANDS:
                unknown |= {(page.name, flag) for flag in re.findall(FLAG, span) if flag not in known}
    assert unknown == set()


def test_the_walk_through_adding_an_architecture(corpus, tmp_path):
    _, plug_in, commands, *_ = blocks(ROOT / "docs/extending.md")
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/tiny_gru.py").write_text(plug_in.code)
    shutil.copytree(corpus, tmp_path / "data-bin")
    (tmp_path / "input.txt").write_text("zebra ab cd ef .\n")
    output = subprocess.check_output(["bash", "-ec", commands.code], cwd=tmp_path, text=True)
    assert "One GRU layer on each side" in output and output.splitlines()[-1].startswith("zebra")


@pytest.mark.parametrize("columns", [80, 120])
@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_cuts_no_flags_name(sumtk, monkeypatch, command, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    shown = sumtk(command, "--help").out
    assert "--help" in shown and "…" not in shown
