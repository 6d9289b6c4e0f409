"""How the summaries that `generate` wrote into a table are told from people's, whose field may have the same name.

In a CSV file's header they are the only names with needless quotation marks: `text,"summary"`. Every reader of CSV
drops those, and no other writer sets them so. In JSON Lines the keys beside them tell.
"""

import re
from collections.abc import Sequence

NAME = re.compile("(generated_)*summary")  # the longest of these names is the latest
_NAME_OF_ANY_RANK = re.compile(NAME.pattern + r"(_\d+)?")
_RECORD_KEYS = frozenset(["summary", "source_truncated", "nbest"])


class Generated(str):
    """The name of a field that `generate` added."""


def header_line(names: Sequence[str]) -> str:
    def cell(name: str) -> str:
        is_quoted = isinstance(name, Generated) or re.search('[,"\n]', name)
        return '"' + name.replace('"', '""') + '"' if is_quoted else name

    return ",".join(map(cell, names))


def marked_names(names: list[str], line: str) -> list[str]:
    """The `names` of a header that was written as `line`, with those that `generate` added as `Generated`."""
    marked = [Generated(name) if _NAME_OF_ANY_RANK.fullmatch(name) and f',"{name}"' in line else name for name in names]
    return marked if header_line(marked) == line else names


def generated_fields(names: Sequence[str]) -> set[int]:
    """The indices of those of a table's fields that hold `generate`'s summaries."""
    is_record = _RECORD_KEYS.issubset(names)
    return {at for at, name in enumerate(names) if isinstance(name, Generated) or (is_record and name == "summary")}
