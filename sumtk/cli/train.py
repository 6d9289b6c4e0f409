import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.cli.flags import Command, UserDir, with_flags
from sumtk.options import Field, fields
from sumtk.registry import ARCHITECTURES, CRITERIA, import_user_dir
from sumtk.training.options import RunOptions, TrainOptions
from sumtk.training.settings import DEFAULT_ARCH, all_fields, defaults, read_config


def train(
    given: dict[str, Any],
    data_dir: Annotated[Path, typer.Argument(help="The corpus that binarize wrote.")] = Path("data-bin"),
    arch: Annotated[str | None, typer.Option(help="Architecture; see sumtk list.", show_default=DEFAULT_ARCH)] = None,
    preset: Annotated[str | None, typer.Option(help="small: settings for thousands of pairs and a CPU.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file whose keys are these flags. Flags win.")] = None,
    save_dir: Annotated[Path, typer.Option(help="Where to write best/, last/ and log.jsonl.")] = Path("checkpoints"),
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on exactly where the run in --save-dir stopped.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run in --save-dir.")] = False,
    init_from: Annotated[Path | None, typer.Option(help="Start a new run from this model's weights.")] = None,
    user_dir: UserDir = None,
) -> None:
    """Train a model. With --arch or --preset, the help shows their flags and defaults."""
    from sumtk.training.start import train

    named = {name: value for name, value in (("arch", arch), ("preset", preset)) if value}
    train(data_dir, save_dir, (read_config(config) if config else {}) | named | given, resume, overwrite, init_from)


def make_command(arguments: Sequence[str]) -> Command:
    """The flags depend on the plug-ins, and their defaults on the architecture, so those are read first."""
    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("--arch", "--preset", "--user-dir"):
        early.add_argument(name, nargs="?")
    chosen = early.parse_known_args(arguments)[0]
    if chosen.user_dir:
        import_user_dir(chosen.user_dir)
    arch = chosen.arch or DEFAULT_ARCH
    values = defaults(arch, chosen.preset)

    def of(*options: type) -> list[Field]:
        found = (field for each in options for field in fields(each).values())
        return [dataclasses.replace(field, default=values.get(field.name, field.default)) for field in found]

    return with_flags(
        (f"Model ({arch})", of(ARCHITECTURES[arch].Options)),
        ("Training", of(TrainOptions)),
        ("Criteria", of(*(criterion.Options for criterion in CRITERIA.all().values()))),
        ("The run", of(RunOptions)),
        (None, [field for field, _ in all_fields().values()]),
    )(train)
