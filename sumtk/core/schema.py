"""Checking the keys and types of stored JSON, so that a message can name the file and the key."""

import re
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError

_TYPES = {bool: "true or false", int: "a whole number", float: "a number", str: "text", dict: "an object"}


@dataclass(frozen=True)
class Matching:
    pattern: str
    meaning: str


@dataclass(frozen=True)
class Table:
    """An object with any number of keys."""

    keys: Any
    values: Any


@dataclass(frozen=True)
class OrNull:
    shape: Any


# A name that becomes part of a file's name, and a path that stays within its folder.
NAME = Matching(r"\w[\w.-]*", "a plain name, not a path")
INNER_PATH = Matching(r"(?!(.*/)?\.\.(/|$))[^/\\:\0\n]+(/[^/\\:\0\n]+)*", "the name of a file within the folder")


def _expect(fits: object, value: Any, key: str, wanted: str) -> None:
    if not fits:
        raise ValueError(f"{key or 'it'} must be {wanted}, not {reprlib.repr(value)}")


def _check_object(value: Any, shape: Mapping[str, Any], key: str) -> None:
    _check(value, dict, key)
    prefix = f"{key}." if key else ""
    for name in value:
        if name not in shape:
            raise ValueError(f"it has the unknown key {prefix}{name}")
    for name in shape:
        if name not in value:
            raise ValueError(f"it lacks the key {prefix}{name}")
        _check(value[name], shape[name], prefix + name)


def _check(value: Any, shape: Any, key: str) -> None:
    match shape:
        case dict():
            _check_object(value, shape, key)
        case Table(keys, values):
            _check(value, dict, key)
            for name, item in value.items():
                _check(name, keys, f"each key of {key}")
                _check(item, values, f"{key}.{name}")
        case [items]:
            _expect(isinstance(value, list), value, key, "a list")
            for item in value:
                _check(item, items, f"each of {key}")
        case OrNull(inner):
            if value is not None:
                _check(value, inner, key)
        case Matching(pattern, meaning):
            _expect(isinstance(value, str) and re.fullmatch(pattern, value), value, key, meaning)
        case _:
            _expect(shape is object or type(value) is shape, value, key, _TYPES.get(shape, f"a {shape.__name__}"))


def check_shape(value: Any, shape: Any, path: Path, cure: str) -> None:
    """A shape is a type (`object` for any), a dict of all keys' shapes, `[shape]` for a list, or a class above."""
    try:
        _check(value, shape, "")
    except ValueError as misfit:
        raise SumtkError(f"{path} is damaged: {misfit}. {cure}") from None
