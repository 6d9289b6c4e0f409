"""`sumtk list`."""

import inspect

from rich.console import Console
from rich.table import Table

from sumtk.apps.cli.common.flags import UserDir
from sumtk.core.registry import ARCHITECTURES, ATTENTION, CRITERIA, import_user_dir


def command(user_dir: UserDir = None) -> None:
    """Show the architectures, attention mechanisms and criteria."""
    if user_dir:
        import_user_dir(user_dir)
    for flag, registry in (("--arch", ARCHITECTURES), ("--attention", ATTENTION), ("--criterion", CRITERIA)):
        table = Table(flag, "", box=None, padding=(0, 2, 0, 0))
        table.columns[0].min_width = 18
        for name, cls in registry.all().items():
            table.add_row(name, inspect.cleandoc(cls.__doc__ or "").partition("\n")[0])
        Console(markup=False).print(table, "")
