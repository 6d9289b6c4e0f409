"""The gap between two words of a summary that do not stand together in its input."""

from collections.abc import Callable, Mapping, Sequence

import regex

from sumtk.text.finishing.habits import gap_situation
from sumtk.text.finishing.words import CLOSES, JOINS, OPENS, Word
from sumtk.text.numerals import DASHES, NUMERAL
from sumtk.text.tokenizers import STRAIGHT_QUOTES, is_unspaced

_OPENING = regex.compile(r"[\p{Open_Punctuation}¿¡]+")
_CLOSING = regex.compile(r"[\p{Close_Punctuation}\p{Terminal_Punctuation}%‰٪…\\]+")
_CURRENCY = regex.compile(r"\p{Currency_Symbol}")
_ENCLITIC = regex.compile(r"'\p{L}|n't$")
_ELIDED = regex.compile(r"\p{L}'$")
# After these a word goes on: a virama, a joiner, and a mark of a script whose words no space parts.
_GOES_ON = regex.compile(r"[\p{Canonical_Combining_Class=Virama}\p{Join_Control}\p{Line_Break=SA}]")
_SET_APART = ("?", "!", ":", ";", "%")  # French puts a space before these
_LONGEST_TICKER = 5  # words between < and >


def habitual_gap(left: Word, right: Word, habits: Mapping[str, str]) -> str | None:
    first, second = gap_situation(left, right)
    situations = [f"{first} {second}"]
    # A mark that leans on its neighbour is spaced alike whatever the neighbour is.
    if _closes(right) and not _opens(left):
        situations.append(f"a {second}")
    if _opens(left) and not _closes(right):
        situations.append(f"{first} a")
    return next((habits[situation] for situation in situations if situation in habits), None)


def input_gap(left: Word, right: Word, habits: Mapping[str, str]) -> str | None:
    """A habit of the input. One text is little evidence, so it counts only where languages differ."""
    if right.key in _SET_APART:
        spaced = [mark for mark in _SET_APART if habits.get(f"a {mark}") or habits.get(f"0 {mark}")]
        if habits.get("a »" + CLOSES):
            spaced.append("»")
        return habitual_gap(left, right, habits) if len(spaced) > 1 else None
    plain_marks = [word for word in (left, right) if word.is_mark and word.key.isascii() and not word.role]
    return None if any(word.key != "$" for word in plain_marks) else habitual_gap(left, right, habits)


def usual_gap(words: Sequence[Word], index: int, language: str, is_fragment: Callable[[str], bool]) -> str:
    """The gap before a word where neither the input nor the training text shows one: by its Unicode properties."""
    left = words[index - 1]
    right = words[index]
    if language == "fr" and (right.key in (*_SET_APART, "»") or left.key == "«"):
        return " "
    touching = (
        _opens(left)
        or _closes(right)
        or JOINS in (left.role, right.role)
        or is_unspaced(left.key[-1])
        or is_unspaced(right.key[0])
        or _inside_word(left, right, is_fragment)
        or _inside_compound(words, index)
    )
    return "" if touching else " "


def _opens(word: Word) -> bool:
    return word.role == OPENS or bool(_OPENING.fullmatch(word.key))


def _closes(word: Word) -> bool:
    return word.role == CLOSES or bool(_CLOSING.fullmatch(word.key))


def _inside_word(left: Word, right: Word, is_fragment: Callable[[str], bool]) -> bool:
    if right.is_combining or (left.is_combining and left.is_mark and _GOES_ON.match(left.key[-1])):
        return True
    if is_fragment(right.key) and (is_fragment(left.key) or left.key[-1].isdecimal()):
        return True
    return bool(_ENCLITIC.match(right.key) or (_ELIDED.search(left.key[-2:]) and right.key[0].isalpha()))


def _inside_compound(words: Sequence[Word], index: int) -> bool:
    """As in and/or, <IBM>, #1, $5, AT&T, and the 18:34 of a model that writes its own digits."""

    def key(offset: int) -> str:
        return words[index + offset].key if 0 <= index + offset < len(words) else ""

    before = key(-2)
    left = key(-1)
    right = key(0)
    after = key(1)
    if "/" in (left, right):
        return True
    if left == "<":
        return ">" in map(key, range(_LONGEST_TICKER + 1))
    if right == ">":
        return "<" in map(key, range(-_LONGEST_TICKER - 1, 0))
    if left == "&":
        return len(before) <= 2 and len(right) == 1
    if right == "&":
        return len(left) <= 2 and len(after) == 1
    if not right.lstrip(".")[:1].isdecimal():
        return False
    follows_number = before[-1:].isdecimal()
    if _CURRENCY.fullmatch(left):
        return not follows_number
    return left == "#" or (left == ":" and follows_number)


def part_numbers(words: Sequence[Word], source: str) -> None:
    """Put a space between two numbers wherever they would run together into one that `source` lacks."""
    numerals = set(NUMERAL.findall(source.lower().translate(STRAIGHT_QUOTES)))
    text = ""
    starts = {}
    for index, word in enumerate(words):
        text += word.gap or ""
        starts[len(text)] = index
        text += word.key
    for found in NUMERAL.finditer(text.translate(STRAIGHT_QUOTES)):
        if found[0] in numerals:
            continue
        for position in range(found.start() + 1, found.end()):
            if position in starts and (text[position].isnumeric() or words[starts[position]].key in DASHES):
                words[starts[position]].gap = words[starts[position]].gap or " "
