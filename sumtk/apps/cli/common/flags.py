"""Turn the fields of options dataclasses into a command's flags."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.core.options import Field, flag

Command = Callable[..., None]
UserDir = Annotated[Path | None, typer.Option(help="A folder of plug-ins: architectures, attention, criteria.")]

# Flags that take one file or one field. Repeating one is more likely a wish for both values than for the last.
_ONE_FILE_OR_FIELD = {
    "--train", "--valid", "--test", "--input", "--source", "--like", "--config", "--init-from", "--user-dir",
    "--word-vectors", "--output", "--destdir", "--save-dir", "--report", "--per-example",
    "--source-field", "--valid-source-field", "--test-source-field", "--hyp-field",
    "--source-suffix", "--target-suffix",
}  # fmt: skip


def note_dropped_values(arguments: Sequence[str]) -> None:
    """Of a repeated flag the last value counts. Say so where that drops a file or a field."""
    values: dict[str, list[str]] = {}
    for argument, following in pairwise([*arguments, ""]):
        name, equals, attached = argument.partition("=")
        if name in _ONE_FILE_OR_FIELD:
            values.setdefault(name, []).append(attached if equals else following)
    for name, (*earlier, last) in values.items():
        if dropped := [value for value in earlier if value != last]:
            message = "%s takes one value, so the last counts: %s is used, and not %s."
            logging.getLogger("sumtk").warning(message, name, last, " or ".join(dropped))


def shown_default(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def _parameter(field: Field, panel: str | None) -> inspect.Parameter:
    name = flag(field.name)
    kind: Any = list[field.kind] if field.repeated else field.kind  # type: ignore[name-defined]
    declaration = typer.Option(
        f"{name}/--no-{name[2:]}" if kind is bool else name,
        help=field.help,
        show_default=shown_default(field.default) or False,
        rich_help_panel=panel,
        hidden=panel is None,
    )
    annotation = Annotated[kind | None, declaration]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_flags(*panels: tuple[str | None, Iterable[Field]]) -> Callable[[Command], Command]:
    """Add a flag for each field, under its panel's title in the help (None hides it).

    The command's parameter `given` receives only the flags that the user typed, so that defaults can be layered.
    """
    added: dict[str, inspect.Parameter] = {}
    for panel, fields in panels:
        for field in fields:
            added.setdefault(field.name, _parameter(field, panel))

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            flags = {name: values.pop(name) for name in added}
            command(**values, given={name: value for name, value in flags.items() if value not in (None, [])})

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "given"]
        parameters = [*own, *added.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
