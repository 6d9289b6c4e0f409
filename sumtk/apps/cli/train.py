"""`sumtk train`."""

import argparse
import dataclasses
import inspect
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.apps.api import training
from sumtk.apps.cli.common.flags import Command, UserDir, with_flags
from sumtk.core.errors import SumtkError
from sumtk.core.options import Field, fields, flag
from sumtk.core.registry import ARCHITECTURES, CRITERIA, import_user_dir
from sumtk.models.header import read_unverified_header
from sumtk.training.settings.namesakes import plug_in_fields
from sumtk.training.settings.options import RunOptions, TrainOptions
from sumtk.training.settings.resolving import DEFAULT_ARCH, all_fields, chosen_options, defaults, read_config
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
            config=_read_once(config) if config else None,
            save_dir=save_dir,
            resume=resume,
            overwrite=overwrite,
            init_from=init_from,
            user_dir=user_dir,
            **given,
        )


@cache
def _read_once(config: Path) -> dict[str, Any]:
    """The flags are made from the config before train reads it, and a pipe cannot be read twice."""
    return read_config(config)


def _given(config: Path | None, **flags: Any) -> dict[str, Any]:
    from_file = _read_once(config) if config else {}
    return from_file | {name: value for name, value in flags.items() if value}


def _stored_choices(early: argparse.Namespace) -> dict[str, Any]:
    """The architecture and criteria of the run that is resumed, or the architecture of the model that is tuned."""
    with suppress(SumtkError, OSError):  # there may be nothing to resume, and train itself reports any damage
        if early.resume:
            header = read_unverified_header(Path(early.save_dir or _SAVE_DIR, "last"))
            return {"arch": header["arch"], "criterion": header["training"].get("criterion", ())}
    with suppress(SumtkError, OSError):
        if early.init_from:
            return {"arch": read_unverified_header(Path(early.init_from))["arch"]}
    return {}


def _read_choices(arguments: Sequence[str]) -> dict[str, Any]:
    """Load the plug-ins, and find which architecture, preset and criteria the run will have."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("--arch", "--preset", "--user-dir", "--config", "--save-dir", "--init-from"):
        parser.add_argument(name, nargs="?")
    parser.add_argument("--criterion", nargs="?", action="append", default=[])
    parser.add_argument("--resume", nargs="?", const=True)
    early = parser.parse_known_args(arguments)[0]
    if early.user_dir:
        import_user_dir(early.user_dir)
    config = Path(early.config) if early.config else None
    criteria = [term for term in early.criterion if term]
    return _stored_choices(early) | _given(config, arch=early.arch, preset=early.preset, criterion=criteria)


def _refuse_reserved_names() -> None:
    reserved = {"help", "criterion", *inspect.signature(train).parameters} - {"given"}
    for name, (_, owners) in all_fields().items():
        if name in reserved:
            raise SumtkError(
                f"{owners[0]} has an option {name}, which sumtk train needs for itself. Rename the option."
            )


def _refuse_negated_names(used: dict[str, Field]) -> None:
    for name, field in used.items():
        if field.kind is bool and f"no_{name}" in used:
            raise SumtkError(f"{flag('no_' + name)} is both an option and the opposite of {flag(name)}. Rename it.")


def make_command(arguments: Sequence[str]) -> Command:
    """The flags depend on the plug-ins, and their types and defaults on what the run uses, so that is read first."""
    _read_once.cache_clear()
    choices = _read_choices(arguments)
    arch = choices.get("arch", DEFAULT_ARCH)
    values = defaults(arch, choices.get("preset"))
    classes = [*chosen_options(arch, values | choices), TrainOptions, RunOptions]
    used = {name: field for options in classes for name, field in fields(options).items()} | plug_in_fields(classes)
    _refuse_reserved_names()
    _refuse_negated_names(used)

    def of(*options: type) -> list[Field]:
        found = (used.get(name, field) for each in options for name, field in fields(each).items())
        return [dataclasses.replace(field, default=values.get(field.name, field.default)) for field in found]

    # The flags of other architectures are there to be refused by name.
    hidden = [field for name, (field, _) in all_fields().items() if f"no_{name}" not in used]
    return with_flags(
        (f"Model ({arch})", of(ARCHITECTURES[arch].Options)),
        ("Training", of(TrainOptions)),
        ("Criteria", of(*(criterion.Options for criterion in CRITERIA.all().values()))),
        ("The run", of(RunOptions)),
        (None, hidden),
    )(train)
