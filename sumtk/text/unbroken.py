"""The stretches of a text that no tokenizer may cut. Pipelines of format 1 know none of them."""

from collections.abc import Iterable

import regex

from sumtk.text.numerals import NUMERAL

# Not the library's \X: that changes with its version, and a stored model's tokens must not.
_EXTENDER = r"[\p{M}\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=V}\p{GCB=T}]|\u200d\p{Extended_Pictographic}?"
_CLUSTER = regex.compile(rf"\p{{Regional_Indicator}}{{2}}|[^\s#](?:{_EXTENDER})+")
# A letter of a script whose words a tokenizer keeps whole. Han is read character by character.
_LETTER = r"[[\p{L}\p{Word_Break=ALetter}\d]--[\p{Han}\p{Hiragana}\p{Katakana}\p{So}\p{Line_Break=SA}]]"
_THAI_LIKE = r"[\p{Line_Break=SA}&&\p{L}]"  # Thai, Lao, Khmer, Burmese and their kin
_INSIDE_WORD = (
    r"(?<=[\p{L}\p{M}])[[\p{Word_Break=MidLetter}\p{Word_Break=Format}]--[:：﹕︓]](?=\p{L})"  # Catalan l·l
    r"""|(?<=\p{Hebrew})["“”](?=\p{Hebrew}\b)"""  # in abbreviations, before the last letter
)
_WORD = regex.compile(
    rf"{_LETTER}(?:{_LETTER}|{_EXTENDER}|{_INSIDE_WORD})+|{_THAI_LIKE}(?:{_THAI_LIKE}|{_EXTENDER})+",
    regex.VERSION1,
)


def clusters(text: str) -> list[tuple[int, int]]:
    """The spans of the characters that carry marks, and of the emoji made of several."""
    return [] if text.isascii() else [found.span() for found in _CLUSTER.finditer(text)]


def words(text: str) -> list[tuple[int, int]]:
    return [] if text.isascii() else [found.span() for found in _WORD.finditer(text)]


def numerals(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in NUMERAL.finditer(text) if not found[0].isdecimal() or not found[0].isascii()]


def rejoin(text: str, cut: list[str], spans: Iterable[tuple[int, int]]) -> list[str]:
    """Undo the cuts of `text` that fall inside a span. A space always parts two words."""
    inside = {position for start, end in spans for position in range(start + 1, end)}
    if not inside:
        return cut
    joined: list[list[str]] = []
    position = 0
    for word in cut:
        if text[position] == " ":
            position += 1
            joined.append([word])
        elif position in inside:
            joined[-1].append(word)
        else:
            joined.append([word])
        position += len(word)
    return ["".join(parts) for parts in joined]
