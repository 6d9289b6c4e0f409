"""Describe the public surface as JSON: `python tests/project/surface.py > tests/stored/surface-N.json` at a release."""

import dataclasses
import inspect
import json
from importlib import import_module
from typing import Literal, get_args, get_origin

import typer.main

from sumtk.apps.cli.main import COMMANDS, build_app
from sumtk.core.options import fields
from sumtk.core.registry import ARCHITECTURES, ATTENTION, CRITERIA

MODULES = ("sumtk", "sumtk.plugin", "sumtk.scoring")
# Of these classes, only the members that the manual names are public.
NAMED_MEMBERS = {"Summarizer": ("load", "from_pretrained", "summarize"), "Scorer": ("__init__", "pair")}
# Members and parameters that only sumtk itself uses. The manual does not name them, so they may change.
INTERNAL = {
    "Batch": ("from_arrays",),
    "GRU": ("freeze",),
    "Model": ("dependent_defaults", "overflows_in_fp16", "reads_source"),
    "Result": ("_metrics",),
    "Vocabulary": ("spell",),
    "search": ("graphs",),
}


def is_ours(thing):
    return thing.__module__.split(".")[0] == "sumtk"


def describe_parameter(parameter):
    kind = parameter.type_descriptor.annotation
    return {
        "type": "choice" if get_origin(kind) is Literal else getattr(kind, "__name__", str(kind)),
        "choices": list(get_args(kind)) if get_origin(kind) is Literal else [],
        "required": parameter.required,
        "default": None if parameter.default is None else str(parameter.default),
    }


def describe_command(name):
    flags = {}
    for parameter in typer.main.get_command(build_app([name])).commands[name].params:
        for spelling in (*parameter.opts, *parameter.secondary_opts):
            flags[spelling if spelling.startswith("-") else "ARGUMENT"] = describe_parameter(parameter)
    return flags


def describe_function(function, internal=()):
    """Each parameter as "NAME KIND DEFAULT", where a required one has no default."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name in internal:
            continue
        default = "" if parameter.default is parameter.empty else f" {parameter.default!r}"
        described.append(f"{parameter.name} {parameter.kind.name}{default}")
    return described


def describe_class(name, cls):
    members = {}
    internal = INTERNAL.get(name, ())
    for member in dir(cls):
        owner = next((base for base in cls.__mro__ if member in vars(base)), object)
        private = member.startswith("_") and member != "__init__"
        if private or not is_ours(owner) or member not in NAMED_MEMBERS.get(name, [member]):
            continue
        value = getattr(cls, member)
        is_function = inspect.isfunction(value) or inspect.ismethod(value)
        members[member] = describe_function(value, internal) if is_function else None
    if dataclasses.is_dataclass(cls):
        members |= {field.name: None for field in dataclasses.fields(cls)}
    if issubclass(cls, tuple):
        members["_fields"] = " ".join(cls._fields)  # compared whole, since a new field would break unpacking
    return {member: entry for member, entry in members.items() if member not in internal}


def describe_name(name, value):
    if inspect.isclass(value):
        return describe_class(name, value)
    if inspect.isfunction(value):
        return describe_function(value, INTERNAL.get(name, ()))
    if isinstance(value, int):
        return str(value)
    if hasattr(value, "keys"):
        return dict.fromkeys(value)
    return {"register": describe_function(value.register)}


def describe_registry(registry):
    """Each built-in name, with its options and their defaults."""
    described = {}
    for name, cls in registry.all().items():
        if is_ours(cls):
            options = fields(cls.Options).values() if hasattr(cls, "Options") else ()
            described[name] = {field.name: repr(field.default) for field in options}
    return described


def surface():
    described = {f"sumtk {name}": describe_command(name) for name in COMMANDS}
    for module in map(import_module, MODULES):
        described[module.__name__] = {name: describe_name(name, getattr(module, name)) for name in module.__all__}
    for registry in (ARCHITECTURES, ATTENTION, CRITERIA):
        described[registry.kind] = describe_registry(registry)
    return described


if __name__ == "__main__":
    parts = []
    for title, entries in surface().items():
        lines = (f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
        parts.append(f" {json.dumps(title)}: {{\n" + ",\n".join(lines) + "\n }")
    print("{\n" + ",\n".join(parts) + "\n}")
