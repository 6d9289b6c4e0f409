"""The systems of a report: their names, their runs, and the options in which they differ."""

import os
import re
from collections.abc import Sequence
from itertools import compress, takewhile
from pathlib import Path
from typing import Any

from sumtk.apps.reports.runs import Run
from sumtk.apps.reports.score_tables import Table
from sumtk.core.errors import SumtkError, printable
from sumtk.core.options import flag

# Runs are seeds of one system even if they differ in these.
_INCIDENTAL = {"seed", "device", "tensorboard_logdir", "log_interval", "save_interval_updates", "keep_last"}
_UNIT = re.compile(r"\d+|[^\W\d_]+|.", re.DOTALL)  # a whole number, a whole word, or a sign
_SEPARATORS = "-_./ ,=:#@(["
_SEED_WORD = re.compile(r"seed[\W_]?$|(?<![^\W_])(?:run[\W_]?|s)$", re.IGNORECASE)
_LACKING = "–"


def name_runs(runs: Sequence[Run], names: Sequence[str] | None, group_seeds: bool) -> None:
    """Give each run the name of its system: the user's, or one from its path."""
    given = list(zip((run.path.resolve() for run in runs), names or [""] * len(runs), strict=False))
    if twice := [run.path for run, each in zip(runs, given, strict=False) if given.count(each) > 1]:
        raise SumtkError(f"{twice[-1]} is named twice. Name it once, or give it a different --name each time.")
    if not names:
        is_path = [run.has_folder or run.path.exists() for run in runs]  # and not a model's name
        shortened = iter(_short_paths([run.path for run in compress(runs, is_path)]))
        names = [next(shortened) if own else run.path.as_posix() for run, own in zip(runs, is_path, strict=True)]
        if group_seeds:
            names = _names_by_options(runs, names)
    if len(names) != len(runs):
        raise SumtkError(f"Give one --name for each run: there are {len(names)} and {len(runs)}.")
    if not group_seeds and (repeated := [name for name in names if names.count(name) > 1]):
        raise SumtkError(f"Several runs have the --name {repeated[0]}. If they are its seeds, add --group-seeds.")
    for run, name in zip(runs, names, strict=True):
        run.name = printable(name)


def run_label(run: Run, runs: Sequence[Run]) -> str:
    """Its name, and its seed if other runs have that name too."""
    if all(other is run or other.name != run.name for other in runs):
        return run.name
    if not run.has_folder:
        return f"{run.name}, {printable(str(run.path))}"
    return f"{run.name}, seed {run.options.get('seed', 'unknown')}"


def _shared_length(sequences: Sequence[Sequence[str]]) -> int:
    """How many items at their start are the same in all."""
    alike = takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))
    return len(list(alike))


def _short_paths(paths: Sequence[Path]) -> list[str]:
    """Each path without the folders that all lie in, or as typed if that makes the names shorter."""
    parts = [Path(os.path.normpath(path.absolute())).parts for path in paths]
    shared = _shared_length([each[:-1] for each in parts])
    trimmed = [Path(*each[shared:]).as_posix() for each in parts]
    typed = [path.as_posix() if path.name else own for path, own in zip(paths, trimmed, strict=True)]
    return min(trimmed, typed, key=lambda names: len("".join(names)))


def _names_by_options(runs: Sequence[Run], paths: Sequence[str]) -> list[str]:
    """Runs that differ only in their seed share a name: what their paths start with."""
    groups: dict[str, list[int]] = {}
    for at, run in enumerate(runs):
        essential = sorted(item for item in run.options.items() if item[0] not in _INCIDENTAL)
        groups.setdefault(repr(essential) if run.options else paths[at], []).append(at)
    names = list(paths)
    for members in groups.values():
        if len(members) == 1:
            continue
        own = [paths[at] for at in members]
        seeds = [runs[at].options.get("seed") for at in members]
        vocabularies = {runs[at].vocabulary_hash for at in members} - {None}
        corpora = {runs[at].corpus_hash for at in members} - {None}
        if len(set(seeds)) < len(seeds) or len(vocabularies) > 1 or len(corpora) > 1:
            raise SumtkError(
                f"{', '.join(own)} have the same options, but share a seed or differ in their corpus. "
                "Give each run the --name of its system."
            )
        name = _shared_name(own)
        if not name or any(other == name for at, other in enumerate(names) if at not in members):
            name = ", ".join(own)
        for at in members:
            names[at] = name
    return names


def _shared_name(paths: Sequence[str]) -> str:
    """The whole words and numbers that all start with, less what only leads up to a seed's number."""
    units = [_UNIT.findall(path) for path in paths]
    shared = "".join(units[0][: _shared_length(units)])
    if shared in paths:
        return shared
    if all(path[len(shared)].isdecimal() for path in paths):
        shared = _SEED_WORD.sub("", shared)
    return shared.rstrip(_SEPARATORS)


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return " ".join(map(str, value)) or "none"
    return "none" if value is None else str(value)


def _flags(run: Run) -> dict[str, str]:
    flags = {flag(name): _shown(value) for name, value in run.options.items()}
    return flags | {f"generate {flag(name)}": _shown(value) for name, value in run.search.items()}


def compare_options(runs: Sequence[Run]) -> tuple[Table | None, dict[str, str]]:
    """A table of the options in which the runs differ, if any, and the options that they share."""
    by_system: dict[str, list[dict[str, str]]] = {}
    for run in runs:
        if run.options:  # a run that has only just been launched has logged none
            by_system.setdefault(run.name, []).append(_flags(run))
    by_run = [flags for seeds in by_system.values() for flags in seeds]
    differing = []
    shared = {}
    for option in dict.fromkeys(option for flags in by_run for option in flags):
        # A run that was not decoded has no search to differ in.
        concerned = [flags for flags in by_run if option in flags or not option.startswith("generate ")]
        values = {flags.get(option, _LACKING) for flags in concerned}
        if len(values) > 1:
            differing.append(option)
        else:
            shared[option] = values.pop()
    if not differing:
        return None, shared
    # An option that only some runs have says less than one that they set differently, so it comes later.
    differing.sort(key=lambda option: len({flags[option] for flags in by_run if option in flags}) == 1)

    def cell(seeds: list[dict[str, str]], option: str) -> str:
        return ", ".join(dict.fromkeys(flags.get(option, _LACKING) for flags in seeds))

    grid = [["", *differing]]
    grid += [[name, *(cell(seeds, option) for option in differing)] for name, seeds in by_system.items()]
    if len(differing) > len(by_system):  # the longer list runs down the page
        grid = [list(column) for column in zip(*grid, strict=True)]
    caption = f"{_LACKING}: the run has no such option." if any(_LACKING in row for row in grid) else ""
    return Table(caption, grid[0], grid[1:]), shared
