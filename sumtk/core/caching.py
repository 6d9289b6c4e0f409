"""Caches whose keys are users' text. They are bounded in characters, since a single key may have a million."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_MOST_CHARACTERS = 1 << 21  # of all the keys of one cache
_ENTRY = 8  # what an entry counts for beside its characters, so that short keys are bounded in number too
_LONGEST_WORD = 100


class _Cache(dict[str, T]):
    def __init__(self, function: Callable[[str], T], longest: int) -> None:
        self._function = function
        self._longest = longest
        self._characters = 0

    def __missing__(self, text: str) -> T:
        value = self._function(text)
        if len(text) <= self._longest:
            self._characters += len(text) + _ENTRY
            if self._characters > _MOST_CHARACTERS:
                self.clear()  # what is common comes back soon, and a hit needs no bookkeeping
                self._characters = len(text) + _ENTRY
            self[text] = value
        return value


def cached(function: Callable[[str], T], longest: int = _LONGEST_WORD) -> Callable[[str], T]:
    """`function`, remembering its results for texts of up to `longest` characters."""
    return _Cache(function, longest).__getitem__
