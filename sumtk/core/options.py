"""Options are frozen dataclasses. Flags, TOML keys, stored settings and the reference docs all come from their fields.

A subclass changes a default by redeclaring the field (`layers: int = 6`), and keeps its help and limits.
"""

import dataclasses
import reprlib
import sys
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar

from sumtk.core.errors import SumtkError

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
    only when a model is first made. A whole number with no `max` must fit in 64 bits, as arrays need.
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

    @property
    def plain_kind(self) -> type:
        """The kind, or the type of its choices."""
        return type(self.choices[0]) if self.choices else self.kind

    def wanted(self, value: Any) -> str:
        """What `value` must be and is not, as in "at least 1, not 0". Empty if it will do."""
        if value is None and self.optional:
            return ""
        for item in self._items(value):
            if wanted := self._wanted_of_one(item):
                return f"{wanted}, not {reprlib.repr(item)}"
        return ""

    def check(self, value: Any) -> Any:
        """The value in this field's type, or an error that names the flag."""
        if wanted := self.wanted(value):
            raise SumtkError(f"{flag(self.name)} must be {wanted}.")
        if value is None:
            return None
        items = tuple(float(item) if self.kind is float else item for item in self._items(value))
        return items if self.repeated else items[0]

    def _items(self, value: Any) -> Iterable[Any]:
        return value if self.repeated and isinstance(value, list | tuple) else [value]

    def _wanted_of_one(self, value: Any) -> str:
        if self.choices:
            return "" if value in self.choices else "one of " + ", ".join(map(str, self.choices))
        if self.kind is float:
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            if not (is_number and abs(value) <= sys.float_info.max):
                return "a number"
        elif type(value) is not self.kind:
            return {bool: "true or false", int: "a whole number", str: "text"}[self.kind]
        elif self.kind is not int:  # it may have inherited the limits of a number
            return ""
        if self.min is not None and value < self.min:
            return f"at least {self.min}"
        if self.max is not None and value > self.max:
            return f"at most {self.max}"
        if self.max is None and self.kind is int and abs(value) > sys.maxsize:
            return f"at most {sys.maxsize}"
        return ""


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _unwrap(hint: Any) -> tuple[Any, bool, bool]:
    """The kind of value in a type hint, whether it may be None, and whether it is repeated."""
    optional = typing.get_origin(hint) in (typing.Union, types.UnionType)
    if optional:
        (hint,) = (part for part in typing.get_args(hint) if part is not type(None))
    repeated = typing.get_origin(hint) is tuple
    if repeated:
        hint = typing.get_args(hint)[0]
    return hint, optional, repeated


@cache
def fields(options: type) -> dict[str, Field]:
    hints = typing.get_type_hints(options)
    described: dict[str, Mapping[str, Any]] = {}
    for base in filter(dataclasses.is_dataclass, reversed(options.__mro__)):
        described |= {each.name: each.metadata for each in dataclasses.fields(base) if each.metadata}
    return {
        each.name: Field(each.name, *_unwrap(hints[each.name]), each.default, **described.get(each.name, {}))
        for each in dataclasses.fields(options)
    }


def fields_of(options: object) -> dict[str, Field]:
    """The fields of an options object's class."""
    cls: type = type(options)
    return fields(cls)


def build(options: type[T], values: Mapping[str, Any], given: Iterable[str] = ()) -> T:
    """Make `options` from those of `values` that it has. A name in `given` that would have no effect is refused."""
    known = fields(typing.cast(type, options))
    built = options(**{name: known[name].check(value) for name, value in values.items() if name in known})
    for name in given:
        needs = known[name].needs if name in known else None
        if needs and not needs[1](built):
            raise SumtkError(f"{flag(name)} has no effect without {needs[0]}.")
    return built
