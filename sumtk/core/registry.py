"""Names for architectures, attention mechanisms, criteria and readers, built in or plugged in."""

import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from sumtk.core.errors import SumtkError

T = TypeVar("T", bound=Callable[..., Any])


class Registry:
    """Finds the classes that register themselves in one of sumtk's folders, or in a plug-in.

    A plug-in's class hides a built-in one of the same name, since its stored models know it by that name.
    """

    def __init__(self, kind: str, package: str, entry_points: str = "sumtk.plugins") -> None:
        self.kind = kind
        self._package = package
        self._entry_points = entry_points
        self._built_in: dict[str, Any] = {}
        self._plugged_in: dict[str, Any] = {}
        self._discovered = False

    def register(self, name: str) -> Callable[[T], T]:
        def decorate(cls: T) -> T:
            classes = self._built_in if cls.__module__.startswith("sumtk.") else self._plugged_in
            if name in classes:
                raise SumtkError(f"The {self.kind} '{name}' is registered twice. Give one of them another name.")
            classes[name] = cls
            return cls

        return decorate

    def _discover(self) -> None:
        if self._discovered:
            return
        self._discovered = True
        for module in pkgutil.walk_packages(importlib.import_module(self._package).__path__, f"{self._package}."):
            importlib.import_module(module.name)
        for plugin in entry_points(group=self._entry_points):
            plugin.load()

    def all(self) -> dict[str, Any]:
        self._discover()
        return dict(sorted((self._built_in | self._plugged_in).items()))

    def built_in(self, name: str) -> Any:
        """sumtk's own class of that name, whatever plug-ins have registered."""
        self._discover()
        if name not in self._built_in:
            raise SumtkError(f"sumtk has no {self.kind} '{name}'. It has {', '.join(sorted(self._built_in))}.")
        return self._built_in[name]

    def __getitem__(self, name: str) -> Any:
        classes = self.all()
        if name not in classes:
            raise SumtkError(
                f"There is no {self.kind} '{name}'. Choose from {', '.join(classes)}, "
                "or name a plug-in's folder with --user-dir."
            )
        return classes[name]


ARCHITECTURES = Registry("architecture", "sumtk.models.architectures")
ATTENTION = Registry("attention mechanism", "sumtk.models.attention")
CRITERIA = Registry("criterion", "sumtk.training.criteria")
# By suffix. They have a group of their own, since loading an installed architecture would import torch.
READERS = Registry("reader", "sumtk.documents.filetypes", "sumtk.readers")


def import_user_dir(folder: str | Path) -> None:
    """Import a folder of plug-ins as a package: its `__init__.py`, if any, then each Python file in it."""
    folder = Path(folder).resolve()
    if not any(folder.glob("*.py")):
        raise SumtkError(f"--user-dir {folder} is not a folder with Python files in it.")
    name = "sumtk_plugins_" + "".join(letter if letter.isalnum() else "_" for letter in str(folder))
    if name in sys.modules:
        return
    start = folder / "__init__.py"
    spec = importlib.util.spec_from_file_location(name, start, submodule_search_locations=[str(folder)])
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    if start.exists():
        spec.loader.exec_module(sys.modules[name])
    for module in pkgutil.iter_modules([str(folder)]):
        importlib.import_module(f"{name}.{module.name}")
