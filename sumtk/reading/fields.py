"""Which of a table's fields hold the sources and the summaries."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sumtk.errors import SumtkError

log = logging.getLogger("sumtk")
Role = Literal["source", "target"]
TableRows = Iterator[tuple[str, list[Any]]]  # each row's place in the file, for messages, and its chosen values
MISSING = object()  # the value of a field that a row does not have at all
USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "source": ("article", "document", "text", "source", "src", "short_text"),
    "target": ("summary", "highlights", "title", "headline", "target", "tgt"),
}


def plain_name(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


@dataclass(frozen=True)
class Request:
    """What is wanted from one file. A field of None is to be picked by its name."""

    path: Path
    fields: Mapping[Role, str | None]
    encoding: str = "utf-8"
    header: bool = True
    min_rating: int | None = None
    quiet: bool = False

    def say(self, message: str, level: int = logging.INFO) -> None:
        if not self.quiet:
            log.log(level, "%s: %s", self.path, message)

    @property
    def numbered(self) -> bool:
        return all(field is not None and field.strip().isdecimal() for field in self.fields.values())

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether a row holds a name that was asked for, or a usual one."""
        asked = (plain_name(field) for field in self.fields.values() if field and not field.strip().isdecimal())
        return not {*asked, *USUAL_NAMES["source"], *USUAL_NAMES["target"]}.isdisjoint(map(plain_name, cells))

    def choose(self, names: Sequence[str], hint: str = "") -> list[int]:
        """The index in `names` of each wanted field."""
        chosen = [self._index(role, field, names, hint) for role, field in self.fields.items()]
        if len(set(chosen)) < len(chosen):
            raise SumtkError(f"{self.path}: field {chosen[0] + 1} would be both source and target. Name two fields.")
        if None in self.fields.values():
            picks = zip(self.fields, chosen, strict=True)
            self.say(" and ".join(f"{role}s are in '{names[index].strip()}'" for role, index in picks) + ".")
        return chosen

    def _index(self, role: Role, field: str | None, names: Sequence[str], hint: str) -> int:
        wanted = USUAL_NAMES[role] if field is None else (plain_name(field),)
        found = [index for index, name in enumerate(names) if plain_name(name) in wanted]
        if len(found) > 1:
            found = [index for index in found if names[index] == field] or found
        if field is not None and field.strip().isdecimal() and 1 <= int(field) <= len(names):
            return int(field) - 1
        if len(found) == 1:
            return found[0]
        if found:
            problem = " and ".join(f"'{names[index].strip()}'" for index in found) + f" could each be the {role}"
        else:
            problem = f"no field has a usual name for the {role}" if field is None else f"there is no field '{field}'"
        shown = [" ".join(name.split()) for name in names[:20]]
        listed = ", ".join(f"{n} '{name if len(name) <= 30 else name[:27] + '...'}'" for n, name in enumerate(shown, 1))
        more = f" and {len(names) - len(shown)} more" if len(names) > len(shown) else ""
        raise SumtkError(
            f"{self.path}: {problem}. Give --{role}-field a name or a number.{hint}\nIts fields are {listed}{more}."
        )
