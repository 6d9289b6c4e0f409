"""Write docs/reference.md from the commands and their options: `python docs/make_reference.py`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer.main

from sumtk.apps.cli.common.flags import shown_default
from sumtk.apps.cli.main import COMMANDS, build_app
from sumtk.core.options import fields, flag
from sumtk.core.registry import ARCHITECTURES

HEAD = """# Command reference

Written by `python docs/make_reference.py`. A flag that is on or off has a `--no-` form.
The defaults under `train` are those of `cross_s2s`; [each architecture](#architectures) lists its own.
"""


def table(rows: Iterable[tuple[str, str, str, Iterable[str]]]) -> str:
    lines = ["| Argument | Default | Meaning |", "|---|---|---|"]
    for name, default, meaning, choices in rows:
        meaning += f" One of {', '.join(choices)}." if choices else ""
        lines.append(f"| `{name}` | {default} | {meaning.replace('|', '&#124;').replace('<', '&lt;')} |")
    return "\n".join(lines) + "\n"


def row(parameter: Any) -> tuple[str, str, str, Iterable[str]]:
    kind = parameter.type_descriptor.annotation
    name = parameter.opts[0] if parameter.opts[0].startswith("-") else parameter.name.upper()
    shown = parameter.show_default if isinstance(parameter.show_default, str) else shown_default(parameter.default)
    return (
        name,
        "required" if parameter.required else shown,
        parameter.help or "",
        get_args(kind) if get_origin(kind) is Literal else (),
    )


def reference() -> str:
    parts = [HEAD]
    for name, (_, summary, example) in COMMANDS.items():
        parameters = typer.main.get_command(build_app([name])).commands[name].params
        own = (each for each in parameters if not each.hidden and not (each.rich_help_panel or "").startswith("Model"))
        parts += [f"## sumtk {name}\n\n{summary}\n", f"<!-- not run -->\n```sh\n{example}\n```\n", table(map(row, own))]
    parts.append("## Architectures\n")
    for name, cls in ARCHITECTURES.all().items():
        if not cls.__module__.startswith("sumtk."):
            continue
        own = fields(cls.Options).values()
        parts += [f"### {name}\n", table((flag(f.name), shown_default(f.default), f.help, f.choices) for f in own)]
        changes = {
            "train": cls.training_defaults,
            "generate": cls.search_defaults,
            "--preset small": cls.presets.get("small"),
        }
        for where, values in changes.items():
            if values:
                listed = ", ".join(f"`{flag(key)}` {shown_default(value) or 'none'}" for key, value in values.items())
                parts.append(f"Its own defaults for `{where}`: {listed}.\n")
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8")
