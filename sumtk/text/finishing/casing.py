"""Give lowercased output its capitals: from the input where it has the word, else as the training text wrote it."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

import regex

from sumtk.text.sentences import ends_sentence, opens_quotation_or_aside

# `U.S` and `AT&T` are one form each. `'s` keeps its apostrophe, to differ from the letter.
_FORM = regex.compile(r"(?:(?<=\w)['’])?\p{Cased}[\p{Cased}\p{M}]*(?:[.&]\p{Cased}[\p{Cased}\p{M}]*)*")
_HAN = regex.compile(r"\p{Han}")
_TABLE_SIZE = 20_000
_FUNCTION_WORDS = 100  # the commonest words are no names, unless their neighbours say so
_NAME_SHARE = 0.05
_DOTLESS_SHARE = 0.05  # of words with ı, in a language whose capital of i is İ


class _Use(NamedTuple):
    form: str
    start: int
    first: bool  # it begins a sentence
    opens: bool  # it begins a sentence, a quotation or an aside, so its capital proves nothing
    before: str
    after: str  # the next form, if only a space or hyphen lies between


class _Evidence(NamedTuple):
    """What a use in the input is worth for a word of the summary. Compared field by field."""

    inside_sentence: bool
    shared_neighbours: int
    lowercase: bool
    earliness: int


def _key(form: str) -> str:
    return form.lower().replace("ς", "σ").replace("’", "'")


def _uses(text: str) -> Iterator[_Use]:
    found = list(_FORM.finditer(text))
    for index, match in enumerate(found):
        if index:
            before = found[index - 1][0]
            gap = text[found[index - 1].end() : match.start()]
            first = ends_sentence(before, gap) if gap != " " else False
            opens = first or (gap != " " and opens_quotation_or_aside(gap))
        else:
            before = ""
            first = opens = not any(map(str.isalnum, text[: match.start()]))
        close = index + 1 < len(found) and found[index + 1].start() - match.end() <= 1
        yield _Use(match[0], match.start(), first, opens, before, found[index + 1][0] if close else "")


def count_forms(text: str) -> list[str]:
    """The words of a source whose case means something."""
    return [] if text.isupper() else [use.form for use in _uses(text) if not use.opens]


def count_lowercase_forms(summary: str) -> list[str]:
    """A headline's capitals prove nothing. Its lowercase words do, unless it has no capitals at all."""
    return [] if summary.islower() else [form for form in _FORM.findall(summary) if form.islower()]


def usual_forms(counts: Mapping[str, int]) -> str:
    """Each common word in its usual case, commonest first. A second form shows use in names: `new New`."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for form, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        spellings[_key(form)][form] = count
    totals = Counter({key: seen.total() for key, seen in spellings.items()})
    forms = []
    for key, total in totals.most_common(_TABLE_SIZE):
        seen = spellings[key]
        best = next(iter(seen))
        lowercase = sum(count for form, count in seen.items() if form.islower())
        if total < 2 or not (best.islower() or _clearly_more(total - lowercase, lowercase)):
            continue
        forms.append(best)
        if best.islower() and seen[best.capitalize()] >= _NAME_SHARE * total:
            forms.append(best.capitalize())
    return " ".join(forms)


def _clearly_more(capitalised: int, lowercase: int) -> bool:
    """Never lowercase, or else twice as often capitalised and by two standard deviations more than chance."""
    if not lowercase:
        return True
    return capitalised >= 2 * lowercase and capitalised - lowercase >= 2 * math.sqrt(capitalised + lowercase)


def names_in(table: str) -> frozenset[str]:
    """The words whose usual form has a capital, in lowercase."""
    usual = {_key(form): form for form in reversed(table.split())}
    return frozenset(key for key, form in usual.items() if not form.islower())


class _InputUses:
    """The input's uses of each word, indexed so that a word used thousands of times costs no more than another."""

    def __init__(self, text: str, wanted: Container[str]) -> None:
        self._best: dict[tuple[str, str | None, str | None], _Use] = {}
        for use in _uses(text):
            if _key(use.form) not in wanted:
                continue
            for context in _contexts(use):
                if context not in self._best or _evidence(use, None) > _evidence(self._best[context], None):
                    self._best[context] = use

    def most_like(self, own: _Use) -> _Use | None:
        found = [self._best[context] for context in _contexts(own) if context in self._best]
        return max(found, key=lambda use: _evidence(use, own), default=None)


def _contexts(use: _Use) -> list[tuple[str, str | None, str | None]]:
    """The word with both of its neighbours, with either, and with none."""
    return [(_key(use.form), before, after) for before in (_key(use.before), None) for after in (_key(use.after), None)]


def _evidence(use: _Use, own: _Use | None) -> _Evidence:
    shared = 0
    if own and use.before and _key(use.before) == _key(own.before):
        shared += 1
    if own and use.after and _key(use.after) == _key(own.after):
        shared += 1
    return _Evidence(not use.opens, shared, use.form.islower(), -use.start)


class Recaser:
    def __init__(self, table: str) -> None:
        forms = table.split()
        self._usual = {_key(form): form for form in reversed(forms)}
        self._never_names = set(self._usual) - {_key(form) for form in forms if not form.islower()}
        self._function_words = self._never_names.intersection(forms[:_FUNCTION_WORDS])
        self._dotted_capital = len([form for form in forms if "ı" in form]) > _DOTLESS_SHARE * len(forms)

    def __call__(self, sentences: list[str], source: str, find_ends: bool = False) -> list[str]:
        """With `find_ends`, each of `sentences` may hold several."""
        wanted = {_key(form) for sentence in sentences for form in _FORM.findall(sentence)}
        uses = _InputUses(source, wanted)
        return [self._sentence(sentence, uses, find_ends) for sentence in sentences]

    def _sentence(self, sentence: str, uses: _InputUses, find_ends: bool) -> str:
        takes_capitals = not _HAN.search(sentence)
        parts: list[str] = []
        end = 0
        for own in _uses(sentence):
            gap = sentence[end : own.start]
            form = self._form(own, uses.most_like(own))
            if own.form[0] in "'’":
                form = own.form[0] + form[1:]
            first = find_ends and ends_sentence(parts[-1], gap) if parts else own.first
            if first and takes_capitals and form.islower():
                form = self._capitalised(form)
            parts += [gap, form]
            end = own.start + len(own.form)
        return "".join(parts) + sentence[end:]

    def _capitalised(self, form: str) -> str:
        if self._dotted_capital and form[0] == "i":
            return "İ" + form[1:].removeprefix("\u0307")
        return unicodedata.normalize("NFC", form[0].title() + form[1:2]) + form[2:]

    def _form(self, own: _Use, use: _Use | None) -> str:
        key = _key(own.form)
        usual = self._usual.get(key, own.form)
        if use is None:
            return usual
        if use.form[1:] != use.form[1:].lower():  # IBM, iPhone
            return use.form
        if not use.opens:
            alone = not _evidence(use, own).shared_neighbours
            return usual if key in self._function_words and alone else use.form
        starts_name = use.after[:1].isupper() and _key(use.after) == _key(own.after) and key not in self._never_names
        return usual if key in self._usual and usual.islower() and not starts_name else use.form
