"""`sumtk train`."""

import argparse
import inspect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.apps.api import training
from sumtk.apps.cli.common.flags import Command, UserDir, with_flags
from sumtk.core.errors import SumtkError
from sumtk.core.options import Field, fields
from sumtk.core.registry import ARCHITECTURES, CRITERIA, import_user_dir
from sumtk.training.settings.options import RunOptions, TrainOptions
from sumtk.training.settings.resolving import DEFAULT_ARCH, declarations, defaults
from sumtk.training.signals import stopping_on_request

_SAVE_DIR = Path("checkpoints")


def train(
    given: dict[str, Any],
    data_dir: Annotated[Path, typer.Argument(help="The corpus that binarize wrote.")] = Path("data-bin"),
    arch: Annotated[str | None, typer.Option(help="Architecture; see sumtk list.", show_default=DEFAULT_ARCH)] = None,
    preset: Annotated[str | None, typer.Option(help="small: settings for thousands of pairs and a CPU.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file whose keys are these flags. Flags win.")] = None,
    save_dir: Annotated[Path, typer.Option(help="Where to write best/, last/ and log.jsonl.")] = _SAVE_DIR,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on exactly where the run in --save-dir stopped.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run in --save-dir.")] = False,
    init_from: Annotated[Path | None, typer.Option(help="Start a new run from this model's weights.")] = None,
    user_dir: UserDir = None,
) -> None:
    """Train a model. With --arch or --preset, the help shows their flags and defaults."""
    with stopping_on_request():
        training.train(
            data_dir,
            arch=arch or None,
            preset=preset or None,
            config=config,
            save_dir=save_dir,
            resume=resume,
            overwrite=overwrite,
            init_from=init_from,
            user_dir=user_dir,
            **given,
        )


def make_command(arguments: Sequence[str]) -> Command:
    """The flags depend on the plug-ins, and their help on the architecture and the preset, so those are read first."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("--arch", "--preset", "--user-dir"):
        parser.add_argument(name, nargs="?")
    early = parser.parse_known_args(arguments)[0]
    if early.user_dir:
        import_user_dir(early.user_dir)
    declared = declarations()
    for name in declared.keys() & {"help", *inspect.signature(train).parameters}:
        owner = min(declared[name])
        raise SumtkError(f"{owner} has an option {name}, which sumtk train needs for itself. Rename the option.")
    arch = early.arch or DEFAULT_ARCH
    values = defaults(arch, early.preset or None)

    def shown(options: type) -> list[Field]:
        return [replace(field, default=values.get(name, field.default)) for name, field in fields(options).items()]

    # The flags of other architectures are hidden. A config file or a stored model may yet choose one of those.
    others = [next(iter(owners.values())) for owners in declared.values()]
    return with_flags(
        (f"Model ({arch})", shown(ARCHITECTURES[arch].Options)),
        ("Training", shown(TrainOptions)),
        ("The run", shown(RunOptions)),
        ("Criteria", [field for criterion in CRITERIA.all().values() for field in shown(criterion.Options)]),
        (None, [replace(field, kind=field.plain_kind) for field in others]),
    )(train)
