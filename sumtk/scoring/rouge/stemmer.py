"""ROUGE-1.5.5's variant of the Porter stemmer. No library's stemmer gives the same stems."""

from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files

from sumtk.core.caching import cached

_DOUBLE_SUFFIXES = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize", "bli": "ble", "alli": "al",
    "entli": "ent", "eli": "e", "ousli": "ous", "ization": "ize", "ation": "ate", "ator": "ate", "alism": "al",
    "iveness": "ive", "fulness": "ful", "ousness": "ous", "aliti": "al", "iviti": "ive", "biliti": "ble", "logi": "log",
}  # fmt: skip
_DERIVED_SUFFIXES = {"icate": "ic", "alize": "al", "iciti": "ic", "ical": "ic", "ative": "", "ful": "", "ness": ""}
_LAST_SUFFIXES = (
    "al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ou", "ism", "ate", "iti", "ous", "ive", "ize",
)  # fmt: skip
_INFLECTIONS = ("s", "ed", "ing", "y")
_ANY_SUFFIX = (*_DOUBLE_SUFFIXES, *_DERIVED_SUFFIXES, *_LAST_SUFFIXES, "ion", "ent", "e", "ll")


@cache
def irregular_forms() -> dict[str, str]:
    lines = (files("sumtk.scoring.rouge") / "wordnet_exceptions.txt").read_text(encoding="ascii").splitlines()
    return dict(line.split() for line in lines if not line.startswith("#"))


@cache
def stemmer(wordnet: bool) -> Callable[[str], str]:
    return cached(partial(stem, wordnet=wordnet))


def stem(word: str, wordnet: bool = False) -> str:
    if len(word) < 4 or not word.isascii():
        return word
    if wordnet and word in irregular_forms():
        return irregular_forms()[word]
    if word.endswith(_INFLECTIONS):
        word = _remove_inflection(word)
    if not word.endswith(_ANY_SUFFIX):  # as most words do not
        return word
    for endings in (_DOUBLE_SUFFIXES, _DERIVED_SUFFIXES):
        if (suffix := _longest(word, tuple(endings))) and _measure(base := word.removesuffix(suffix)) > 0:
            word = base + endings[suffix]
    # Porter removes at most one suffix here. The script makes three passes.
    word = _remove_from_long(word, _longest(word, _LAST_SUFFIXES))
    word = _remove_from_long(word, "ment")
    word = _remove_from_long(word, "ion" if word.endswith(("sion", "tion")) else "ent")
    if word.endswith("e") and _measure(word[:-1]) > 0 and not _is_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word) > 1 else word


def _remove_inflection(word: str) -> str:
    if word.endswith(("sses", "ies")):
        word = word[:-2]
    elif not word.endswith("ss"):
        word = word.removesuffix("s")
    if word.endswith("eed"):
        word = word[:-1] if _measure(word[:-3]) > 0 else word
    elif (suffix := _longest(word, ("ed", "ing"))) and "v" in _shape(base := word.removesuffix(suffix)):
        if base.endswith(base[-1] * 2) and base[-1] not in "aeiouylsz":
            word = base[:-1]
        else:
            word = base + "e" if base.endswith(("at", "bl", "iz")) or _is_short(base) else base
    return word[:-1] + "i" if word.endswith("y") and "v" in _shape(word[:-1]) else word


def _remove_from_long(word: str, suffix: str) -> str:
    base = word.removesuffix(suffix)
    return base if base != word and _measure(base) > 1 else word


def _longest(word: str, suffixes: tuple[str, ...]) -> str:
    return max(filter(word.endswith, suffixes), key=len) if word.endswith(suffixes) else ""


def _shape(word: str) -> str:
    """`v` for each vowel and `c` for each consonant."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _is_short(word: str) -> bool:
    shape = _shape(word)
    return shape.count("vc") == 1 and shape.endswith("cvc") and word[-1] not in "wxy"
