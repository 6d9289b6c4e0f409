"""Which of a table's fields hold the sources and the summaries."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from sumtk.core.errors import SumtkError
from sumtk.documents.lines import name_of
from sumtk.documents.options import ReadOptions
from sumtk.documents.tables import generated

log = logging.getLogger("sumtk")
Role = Literal["source", "target"]
Fields = Sequence[tuple[str, Any]]  # a whole row, as names and values
# Each row's place in the file, for messages; for each `Wanted` the values of its fields; and the whole, if asked for.
TableRows = Iterator[tuple[str, list[list[Any]], Fields]]
MISSING = object()  # the value of a field that a row does not have at all
SAMPLE_ROWS = 30  # how far a reader looks ahead
USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "source": ("article", "document", "text", "source", "src", "short_text"),
    "target": ("summary", "highlights", "title", "headline", "target", "tgt"),
}
_NUMBER_AT_END = re.compile(r"_?\d{1,3}$")


class FieldsSoFar(list[tuple[str, Any]]):
    """A row of a format in which later rows may have further fields. Those come after these."""


def plain_name(name: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", name).casefold().replace("-", " ").split())


def is_number(field: str) -> bool:
    return field.strip().isdecimal() and len(field) < 10


def _unnumbered(name: str) -> str:
    """`summary` for `Summary 2`."""
    return _NUMBER_AT_END.sub("", plain_name(name))


@dataclass(frozen=True)
class Wanted:
    role: Role
    flag: str  # that names its fields
    fields: tuple[str, ...] = ()  # names or numbers; with none, a usual name is looked for
    several: bool = False  # whether it may have several fields, as references do
    generated: bool = False  # whether it is a system's summaries, and so prefers the column that `generate` adds
    judges: bool = False  # whether it is references to score against, which that column is only if it is named

    @property
    def plural(self) -> str:
        return "summaries to score" if self.generated else f"{self.role}s"


@dataclass(frozen=True)
class Request:
    """What is wanted from one file, or for a `path` of None from standard input."""

    path: Path | None
    wanted: tuple[Wanted, ...]
    options: ReadOptions
    quiet: bool = False
    shares_fields: bool = False  # the same fields are asked of other files, so this one need not have them all
    all_fields: bool = False  # each row comes whole too, with the names of those before it

    @property
    def name(self) -> str:
        return name_of(self.path)

    def say(self, message: str, level: int = logging.INFO) -> None:
        if not self.quiet:
            log.log(level, "%s: %s", self.name, message)

    @property
    def fields(self) -> list[str]:
        return [field for wanted in self.wanted for field in wanted.fields]

    @property
    def numbered(self) -> bool:
        return all(wanted.fields for wanted in self.wanted) and all(map(is_number, self.fields))

    @cached_property
    def _known_names(self) -> set[str]:
        asked = (plain_name(field) for field in self.fields if not is_number(field))
        return {*asked, *USUAL_NAMES["source"], *USUAL_NAMES["target"]}

    def count_names(self, cells: Iterable[str]) -> int:
        """How many of the cells are a name that was asked for, or a usual one."""
        return len([cell for cell in cells if self._is_known(cell)])

    def _is_known(self, name: str) -> bool:
        is_ours = generated.NAME.fullmatch(plain_name(name))
        return bool(is_ours) or plain_name(name) in self._known_names or _unnumbered(name) in USUAL_NAMES["target"]

    def choose(self, names: Sequence[str], hint: str = "") -> list[list[int]]:
        """For each `Wanted`, the indices of its fields in `names`."""
        chosen = [self._indices(wanted, names, hint) for wanted in self.wanted]
        if len(chosen) == 2 and (both := set(chosen[0]) & set(chosen[1])):
            raise SumtkError(f"{self.name}: field {min(both) + 1} would be both source and target. Name two fields.")
        told = [len(wanted.fields) == len(indices) for wanted, indices in zip(self.wanted, chosen, strict=True)]
        if not all(told):
            picks = zip(self.wanted, chosen, strict=True)
            self.say(" and ".join(f"{each.plural} are in {_quoted(names, indices)}" for each, indices in picks) + ".")
        return chosen

    def _indices(self, wanted: Wanted, names: Sequence[str], hint: str) -> list[int]:
        barred = generated.generated_fields(names) if wanted.judges and not wanted.fields else set()
        allowed = [(index, name) for index, name in enumerate(names) if index not in barred]

        def refuse(problem: str) -> SumtkError:
            cure = f"Give {wanted.flag} a name or a number.{hint}"
            return SumtkError(f"{self.name}: {problem}. {cure}\nIts fields are {_listed(names)}.")

        def find(spellings: Collection[str], exact: str | None) -> list[int]:
            found = [index for index, name in allowed if plain_name(name) in spellings]
            if not found and wanted.several:  # summary1, summary2...
                found = [index for index, name in allowed if _unnumbered(name) in spellings]
                if len({_unnumbered(names[index]) for index in found}) == 1:
                    return found
            found = [index for index in found if names[index] == exact] or found
            if len(found) > 1:
                raise refuse(f"{_quoted(names, found[:5])} could each be the {wanted.role}")
            return found

        if not wanted.fields:
            ours = [index for index, name in enumerate(names) if generated.NAME.fullmatch(plain_name(name))]
            if wanted.generated and ours:
                return [max(reversed(ours), key=lambda index: len(plain_name(names[index])))]
            if usual := find(USUAL_NAMES[wanted.role], None):
                return usual
            if barred:
                raise refuse(f"sumtk generate wrote {_quoted(names, [min(barred)])}, so that is no reference")
            raise refuse(f"no field has a usual name for the {wanted.role}")
        indices: list[int] = []
        absent = []
        for field in wanted.fields:
            if is_number(field) and 1 <= int(field) <= len(names):
                indices.append(int(field) - 1)
            elif named := find([plain_name(field)], field):
                indices += named
            else:
                absent.append(field)
        if absent and not (indices and self.shares_fields):
            raise refuse(f"there is no field '{absent[0]}'")
        for field in absent:
            self.say(f"there is no field '{field}', so the others are read.", logging.WARNING)
        return list(dict.fromkeys(indices))


def _shortened(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 30 else name[:27] + "..."


def _quoted(names: Sequence[str], indices: Iterable[int]) -> str:
    return " and ".join(f"'{_shortened(names[index])}'" for index in indices)


def _listed(names: Sequence[str]) -> str:
    listed = ", ".join(f"{number} '{_shortened(name)}'" for number, name in enumerate(names[:20], 1)) or "none"
    return listed + (f" and {len(names) - 20:,} more" if len(names) > 20 else "")
