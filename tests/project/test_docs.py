"""What the docs name must exist: pages, headings, scripts, commands and flags. test_examples.py runs their examples."""

import pkgutil
import re
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from itertools import takewhile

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
    """That includes the examples of --help, which the reference repeats."""
    for arguments in sumtk_commands(page):
        arguments = list(takewhile(lambda word: word not in ("<", ">"), arguments))
        # A config file or a plug-in has to exist before the flags are known, so those are only run.
        if arguments[0] != "--version" and not {"--config", "--user-dir"} & set(arguments):
            command = typer.main.get_command(build_app(arguments)).commands[arguments[0]]
            assert command.make_context(arguments[0], arguments[1:]).args == []


@cache
def flags_of(command):
    return {"--help", *parameters_of(command)}


def code_lines(page):
    """The lines of the page's shell blocks, and the code within its prose."""
    shell = "".join(block.code for block in blocks(page) if block.language == "sh")
    return shell.replace("\\\n", "").splitlines() + re.findall(r"`([^`]+)`", prose(page))


@each_page
def test_a_command_within_prose_has_only_its_own_flags(page):
    unknown = []
    for span in re.findall(r"`([^`]+)`", prose(page)):
        command = span.removeprefix("sumtk ").split(" ")[0]
        if command in COMMANDS:
            unknown += [(command, flag) for flag in re.findall(FLAG, span) if flag not in flags_of(command)]
        else:
            assert not re.match(r"sumtk [a-z]", span)
    assert unknown == []


@each_page
def test_a_recipe_gets_only_flags_that_it_or_sumtk_has(page):
    """A Python script declares its flags. A shell script hands them on to sumtk, as it does those in its variables."""
    ours = set().union(*map(flags_of, COMMANDS))
    unknown = []
    for line in code_lines(page):
        if script := re.search(r"recipes/[\w/]+\.(py|sh)", line):
            declared = re.findall(rf'add_argument\(\s*"({FLAG})"', (ROOT / script[0]).read_text())
            known = declared if script[1] == "py" else ours
            unknown += [(script[0], flag) for flag in re.findall(FLAG, line) if flag not in known]
    assert unknown == []


def test_the_extras_that_are_named_exist():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    files = [*PAGES, *ROOT.glob("recipes/*.sh"), ROOT / ".ci/run", ROOT / ".github/workflows/tests.yml"]
    text = "".join(path.read_text() for path in files)
    named = re.findall(r'(?:"\.\[|sumtk\[|SUMTK_EXTRAS=)([a-z,]+)', text)
    assert named and set(",".join(named).split(",")) <= declared.keys()


def test_the_flags_in_the_prose_exist():
    known = {"--version"}.union(*map(flags_of, COMMANDS))
    others = ROOT / "docs/migrating.md", ROOT / "docs/reference.md"  # other tools' flags, and a page that is generated
    unknown = set()
    for page in set(PAGES) - set(others):
        for span in re.findall(r"`([^`]+)`", prose(page)):
            if span.startswith("--") or span.removeprefix("sumtk ").split(" ")[0] in COMMANDS:
                unknown |= {(page.name, flag) for flag in re.findall(FLAG, span) if flag not in known}
    assert unknown == {("CHANGELOG.md", "--faithfulness-model"), ("CHANGELOG.md", "--faithfulness-window")}  # removed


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
    assert "--help" in shown and "…" not in shown and f"Example: sumtk {command}" in shown


@pytest.mark.parametrize("columns", [80, 120])
def test_the_help_lists_each_command_under_its_job(sumtk, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    shown = sumtk("--help").out
    listed = {
        name: title
        for title, rows in re.findall(r"─ (\w.*?) ─+.\n((?:│.*\n)+)", shown)
        for name in re.findall(r"^│ ([a-z]+) ", rows, re.MULTILINE)
    }
    assert listed == {name: command.job for name, command in COMMANDS.items()}
    assert "Example: sumtk summarize" in shown
