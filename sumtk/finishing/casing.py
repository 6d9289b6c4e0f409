"""Give lowercased output its capitals: from the input where it has the word, else as the training text wrote it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import regex

# `U.S` and `AT&T` are one word each. `'s` keeps its apostrophe, to differ from the letter.
_WORD = regex.compile(r"(?:(?<=\w)['’])?\p{Cased}[\p{Cased}\p{M}]*(?:[.&]\p{Cased}[\p{Cased}\p{M}]*)*")
_STOP = regex.compile(r"""[.!?]["'”’)]* +["'“‘(]*$|[:,] ["“‘]$|(?:--|[—–]| -) *$""")
_HAN = regex.compile(r"\p{Han}")
_TABLE_SIZE = 20_000
_FUNCTION_WORDS = 100  # the commonest words are no names, unless their neighbours say so
_NAME_SHARE = 0.05


class _Use(NamedTuple):
    form: str
    opens: bool  # it begins a sentence, so its capital proves nothing
    before: str
    after: str  # the next word as written, if only a space or hyphen lies between


def _key(word: str) -> str:
    return word.casefold().replace("’", "'")


def _uses(text: str) -> Iterator[_Use]:
    found = list(_WORD.finditer(text))
    for index, match in enumerate(found):
        before = found[index - 1][0] if index else ""
        gap = text[found[index - 1].end() if index else 0 : match.start()][-8:]
        abbreviation = gap == ". " and ("." in before or (before.istitle() and len(before) <= 4))
        opens = bool(_STOP.search(gap)) and not abbreviation if index else not any(map(str.isalnum, gap))
        close = index + 1 < len(found) and found[index + 1].start() - match.end() <= 1
        yield _Use(match[0], opens, before, found[index + 1][0] if close else "")


def count_forms(text: str) -> list[str]:
    """The words of `text` whose case means something."""
    return [] if text.isupper() else [use.form for use in _uses(text) if not use.opens]


def usual_forms(counts: Mapping[str, int]) -> str:
    """Each common word in its commonest case, commonest first. A second form shows use in names: `new New`."""
    totals: Counter[str] = Counter()
    best: dict[str, str] = {}
    for form, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        totals[_key(form)] += count
        best.setdefault(_key(form), form)
    forms = []
    for key, total in totals.most_common(_TABLE_SIZE):
        if total > 1:
            forms.append(best[key])
            if best[key].islower() and counts.get(key.capitalize(), 0) >= _NAME_SHARE * total:
                forms.append(key.capitalize())
    return " ".join(forms)


class Recaser:
    def __init__(self, table: str) -> None:
        forms = table.split()
        self._usual = {_key(form): form for form in reversed(forms)}
        self._never_names = set(self._usual) - {_key(form) for form in forms if not form.islower()}
        self._function_words = self._never_names.intersection(forms[:_FUNCTION_WORDS])

    def __call__(self, sentences: list[str], source: str) -> list[str]:
        uses = defaultdict(list)
        for use in _uses(source):
            uses[_key(use.form)].append(use)
        return [self._sentence(sentence, uses) for sentence in sentences]

    def _sentence(self, sentence: str, uses: Mapping[str, list[_Use]]) -> str:
        parts: list[str] = []
        end = 0
        for match, own in zip(_WORD.finditer(sentence), _uses(sentence), strict=True):
            found = uses.get(_key(own.form), [])
            form = self._form(own, found)
            if own.form[0] == "'":
                form = "'" + form[1:]
            if not parts and own.opens and form.islower() and not _HAN.search(sentence):
                form = form[0].title() + form[1:]
            parts += [sentence[end : match.start()], form]
            end = match.end()
        return "".join(parts) + sentence[end:]

    def _form(self, own: _Use, found: list[_Use]) -> str:
        key = _key(own.form)
        usual = self._usual.get(key, own.form)
        if not found:
            return usual

        def shared(use: _Use) -> int:
            pairs = (use.before, own.before), (use.after, own.after)
            return sum(bool(theirs) and _key(theirs) == _key(ours) for theirs, ours in pairs)

        use = max(found, key=lambda use: (not use.opens, shared(use), use.form.islower()))
        if use.form[1:] != use.form[1:].lower():  # IBM, iPhone
            return use.form
        if not use.opens:
            return usual if key in self._function_words and not shared(use) else use.form
        starts_name = use.after[:1].isupper() and _key(use.after) == _key(own.after) and key not in self._never_names
        return usual if key in self._usual and usual.islower() and not starts_name else use.form
