"""The names of a sentence that its source lacks. It needs no model, and `generate` acts on it, so it errs to silence.

A name is a run of words with capitals. The source has a word in any case, in any inflection, or as an acronym.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from sumtk.scoring.checking.numbers import Span
from sumtk.scoring.checking.words import FUNCTION_WORDS, WORD, key, plain

Word = re.Match[str]
_NO_NAMES = frozenset([
    "mr", "mrs", "ms", "miss", "dr", "sir", "prof", "jr", "sr", "st", "inc", "ltd", "co", "corp", "plc", "ok", "tv",
    "q1", "q2", "q3", "q4", "h1", "h2", "fy", "pm", "tvs", "ex", "unk", "usd", "eur", "gbp", "ceo", "cfo",
])  # fmt: skip
_SAME_PLACE = [
    "us usa america american", "uk britain british briton gb", "england english", "scotland scottish scot",
    "wales welsh", "ireland irish", "france french", "spain spanish spaniard", "netherlands dutch holland",
    "switzerland swiss", "denmark danish dane", "poland polish", "finland finnish finn", "greece greek",
    "norway norwegian", "portugal portuguese", "belgium belgian", "thailand thai", "philippines filipino",
    "afghanistan afghan", "peru peruvian", "lebanon lebanese", "cyprus cypriot", "argentina argentine",
]  # fmt: skip
_DATES = (
    "january february march april june july august september october november december "
    "monday tuesday wednesday thursday friday saturday sunday"
)
_SHORT_DATES = [f"{name} {name[:3]} {name[:4]}" for name in _DATES.split()]
_ALIASES = {
    name: group.split() for group in (*_SAME_PLACE, *_SHORT_DATES, "thursday thu thur thurs") for name in group.split()
}
_SPELT_OUT = {"us": re.compile(r"united states|\bu\. s\."), "uk": re.compile("united kingdom")}
_OF_A_PLACE = re.compile(r"(?<=\w{4})(?:i?ans?|ese|ish|is?|ern|ia|[aeoy])$")  # Syria and Syrian, China and Chinese
_OPENING = re.compile(r"""(?:^|[.!?:;…|•]|--|[—–]|\s-|["“‘`(\[«]|(?<!\w)')[\s"“”‘’'`(\[*_]*$""")
_OPENERS = frozenset([
    "yesterday", "today", "tomorrow", "tonight", "last", "next", "new", "late", "young", "one", "two", "three", "four",
    "five", "six", "seven", "eight", "nine", "ten", "first", "second", "third", "afterward", "otherwise", "likewise",
])  # fmt: skip
_LINKS = ("of", "and", "for", "the", "on", "de")  # which an acronym may skip
_LONGEST_ACRONYM = 6


class Names:
    """Those of a source."""

    def __init__(self, source: str) -> None:
        words = list(WORD.finditer(source))
        distinct = {word[0] for word in words}
        is_cased = re.search("[a-z] [A-Z]", source)
        if is_cased:  # so the pronoun is not the country
            distinct -= {"us", "who", "it"}
        self._words = set(map(plain, distinct))
        self._words.update(piece for word in set(self._words) for piece in _pieces(word))
        self._words.update(plain(word[0]) + plain(after[0]) for word, after in pairwise(words))
        self._words.update(name for name, pattern in _SPELT_OUT.items() if pattern.search(source.lower()))
        self._keys = set(map(key, distinct))
        self._roots = {_OF_A_PLACE.sub("", plain(word)) for word in distinct}
        self._acronyms = {plain(word) for word in distinct if word.isupper() or "." in word or not is_cased}
        self._initials = {initials for run in _linked_runs(words) for _, initials in _acronyms_in(run)}

    def lacking(self, text: str, is_name: Callable[[str], bool] = lambda word: False) -> list[Span]:
        """`is_name` is asked where a capital tells nothing: at the start of a sentence, and all through a title."""
        words = list(WORD.finditer(text))
        is_title = not any(word[0].islower() and plain(word[0]) not in FUNCTION_WORDS for word in words)
        spelt_out = {
            word.start()
            for run in _linked_runs(words)
            for part, initials in _acronyms_in(run)
            if initials in self._acronyms or (initials in _SPELT_OUT and self._has(initials))
            for word in part
        }
        spans = []
        for run in _runs(words):
            absent = [word for word in run if word.start() not in spelt_out and not self._has(word[0])]
            if any(is_name(word[0]) or not (is_title or _may_be_common(word, run)) for word in absent):
                spans.append((run[0].start(), _end_of(run[-1])))
        return spans

    def _has(self, word: str) -> bool:
        name = plain(word)
        if len(name) < 2 or name in _NO_NAMES or key(word) in self._keys:
            return True
        if any(alias in self._words for alias in _ALIASES.get(name, [name])):
            return True
        if name.removesuffix("s") in _ALIASES and name not in _ALIASES:
            return self._has(name.removesuffix("s"))
        if word.removesuffix("s").isupper() and {name, name.removesuffix("s")} & self._initials:
            return True
        if len(pieces := _pieces(name)) > 1:  # such as FY2023. Its number is checked as one
            return all(piece.isdecimal() or self._has(piece) for piece in pieces)
        return _OF_A_PLACE.sub("", name) in self._roots


def _pieces(word: str) -> list[str]:
    return re.findall(r"\d+|\D+", word)


def _has_capital(word: Word) -> bool:
    return word[0] != word[0].lower() and not word[0][0].isdecimal()


def _gap(word: Word, after: Word) -> str:
    return word.string[word.end() : after.start()]


def _opens(word: Word) -> bool:
    start = max(word.start() - 8, 0)
    before = word.string[start : word.start()]
    if re.search(r"\b(?:Mrs?|Ms|Dr|Prof|St|[A-Z])\. $", before):
        return False
    return bool(_OPENING.search("x" + before if start else before)) or "\n" in before[-2:]


def _may_be_common(word: Word, run: list[Word]) -> bool:
    """Before a name, a sentence's first word is often another name, unless it ends as adverbs and participles do."""
    if not word[0][1:].islower() or not _opens(word):
        return False
    return (
        len(run) == 1
        or plain(word[0]) in _OPENERS
        or word[0].endswith(("ly", "ing", "ed", "er", "or", "ist", "ent", "s"))
    )


def _runs(words: list[Word]) -> Iterator[list[Word]]:
    run: list[Word] = []
    for word in words:
        is_capital = _has_capital(word) and (plain(word[0]) not in FUNCTION_WORDS or word[0][1:].isupper())
        if run and not (is_capital and _gap(run[-1], word) in (" ", "-", "\xa0")):
            yield run
            run = []
        if is_capital:
            run.append(word)
    if run:
        yield run


def _linked_runs(words: list[Word]) -> Iterator[list[Word]]:
    """Runs of capitals that go on over small words, as in Department of Justice."""
    run: list[Word] = []
    for at, word in enumerate(words):
        belongs = _has_capital(word) or word[0] in _LINKS
        if run and not (belongs and _gap(words[at - 1], word).strip() in ("", "-", "&")):
            yield run
            run = []
        if belongs:
            run.append(word)
    yield run


def _acronyms_in(run: list[Word]) -> Iterator[tuple[list[Word], str]]:
    for first in range(len(run)):
        for last in range(first + 2, min(first + _LONGEST_ACRONYM + 2, len(run)) + 1):
            part = run[first:last]
            if _has_capital(part[0]) and _has_capital(part[-1]):
                yield part, "".join(plain(word[0])[:1] for word in part)
                yield part, "".join(plain(word[0])[:1] for word in part if _has_capital(word))


def _end_of(word: Word) -> int:
    """Without a possessive, and with the rest of a name such as Ki-moon or COVID-19."""
    if re.search("['’]s$", word[0]):
        return word.end() - 2
    rest = re.compile(r"-(?:\d+|[a-z]{2,4})\b").match(word.string, word.end())
    return rest.end() if rest else word.end()
