"""Read the README and the manual: their examples, and the commands in those."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import typer

from sumtk.apps.cli.main import build_app
from sumtk.core.registry import ARCHITECTURES

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*"
_BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    language: str
    code: str
    marked_not_run: bool


def blocks(page):
    return [Block(language, code, bool(mark)) for mark, language, code in _BLOCK.findall(page.read_text())]


def prose(page):
    return _BLOCK.sub("", page.read_text())


def pipelines(block):
    """For each line of a shell block, the words of each command between its pipes."""
    for line in block.code.replace("\\\n", "").replace("|\n", "|").splitlines():
        commands = [[]]
        for word in shlex.split(line, comments=True):
            if word == "|":
                commands.append([])
            else:
                commands[-1].append(word)
        yield commands


def parameters_of(command):
    """A command's parameters by their flags. Those of `train` include every architecture's."""
    choices = [["--arch", name] for name in ARCHITECTURES.all()] if command == "train" else [[]]
    found = {}
    for arguments in choices:
        for parameter in typer.main.get_command(build_app([command, *arguments])).commands[command].params:
            found |= dict.fromkeys([*parameter.opts, *parameter.secondary_opts], parameter)
    return found
