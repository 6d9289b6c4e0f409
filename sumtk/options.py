"""Options are frozen dataclasses. Flags, TOML keys, stored settings and the reference docs all come from their fields.

A subclass changes a default by redeclaring the field (`layers: int = 6`), and keeps its help and limits.
"""

import dataclasses
import math
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar

from sumtk.errors import SumtkError

T = TypeVar("T")
Needs = tuple[str, Callable[[Any], object]]


def option(
    default: Any,
    help: str,
    *,
    min: float | None = None,
    max: float | None = None,
    needs: Needs | None = None,
    from_scratch: bool = False,
) -> Any:
    """A field with its help.

    `needs` is (what else must be set, a test of that on the whole options object). An option `from_scratch` matters
    only when a model is first made.
    """
    metadata = {"help": help, "min": min, "max": max, "needs": needs, "from_scratch": from_scratch}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Field:
    name: str
    kind: Any  # bool, int, float, str or a Literal
    optional: bool
    repeated: bool
    default: Any
    help: str = ""
    min: float | None = None
    max: float | None = None
    needs: Needs | None = None
    from_scratch: bool = False

    @property
    def choices(self) -> tuple[Any, ...]:
        return typing.get_args(self.kind) if typing.get_origin(self.kind) is Literal else ()

    def check(self, value: Any) -> Any:
        """The value in this field's type, or an error that names the flag."""
        if value is None and self.optional:
            return None
        if self.repeated:
            return tuple(map(self._check_one, value if isinstance(value, list | tuple) else [value]))
        return self._check_one(value)

    def _check_one(self, value: Any) -> Any:
        if self.kind is float and isinstance(value, int | float) and not isinstance(value, bool):
            value = float(value)
        if self.choices:
            wanted = "" if value in self.choices else "one of " + ", ".join(map(str, self.choices))
        elif type(value) is not self.kind or (self.kind is float and not math.isfinite(value)):
            wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}[self.kind]
        elif self.min is not None and value < self.min:
            wanted = f"at least {self.min}"
        elif self.max is not None and value > self.max:
            wanted = f"at most {self.max}"
        else:
            wanted = ""
        if wanted:
            raise SumtkError(f"{flag(self.name)} must be {wanted}, not {value!r}.")
        return value


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@cache
def fields(options: type) -> dict[str, Field]:
    hints = typing.get_type_hints(options)
    found = {}
    for field in dataclasses.fields(options):
        declared = (vars(base).get("__dataclass_fields__", {}).get(field.name) for base in options.__mro__)
        metadata: Mapping[str, Any] = next((each.metadata for each in declared if each and each.metadata), {})
        kind = hints[field.name]
        optional = typing.get_origin(kind) in (typing.Union, types.UnionType)
        if optional:
            (kind,) = (part for part in typing.get_args(kind) if part is not type(None))
        repeated = typing.get_origin(kind) is tuple
        if repeated:
            kind = typing.get_args(kind)[0]
        found[field.name] = Field(field.name, kind, optional, repeated, field.default, **metadata)
    return found


def build(options: type[T], values: Mapping[str, Any], given: Iterable[str] = ()) -> T:
    """Make `options` from those of `values` that it has. A name in `given` that would have no effect is refused."""
    known = fields(typing.cast(type, options))
    built = options(**{name: known[name].check(value) for name, value in values.items() if name in known})
    for name in given:
        needs = known[name].needs if name in known else None
        if needs and not needs[1](built):
            raise SumtkError(f"{flag(name)} has no effect without {needs[0]}.")
    return built
