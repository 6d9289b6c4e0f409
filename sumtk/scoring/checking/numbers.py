"""The numbers of a sentence that its source lacks. They are compared by value, however each is written.

Units, signs and what a number counts are left to the models.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from text_to_num import find_numbers

from sumtk.scoring.checking.words import WORD
from sumtk.text.amounts import SCALES
from sumtk.text.numerals import NUMERAL, SPACED_NUMERAL

Span = tuple[int, int]
_SPELT_IN = ("da", "de", "en", "es", "fr", "it", "nl", "pt")  # the languages whose number words are read
_POWERS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_FACTORS = {spelling: 10.0 ** _POWERS[scale] for scale, spellings in SCALES.items() for spelling in spellings}
_LONG_SCALES = "|".join(spelling for spelling in _FACTORS if len(spelling) > 1)
_SCALE = re.compile(rf"(?i)(?:[ -]?({_LONG_SCALES})|([kmb]))\b")
_TABLE_SCALE = re.compile(rf"(?i)(?:\bin |[$£€] ?)({'|'.join(_POWERS)})s?\b")  # as in the heading "$ millions"
_GROUPED = re.compile(r"(\d{1,3}(?:[,.'’\s]\d{3})+|\d*)(?:[.,](\d+))?")
_SPLIT_BY_TOKENIZER = re.compile(r"(?<=\d) ?([.,]) (?=\d)")
_WIDE_MARKS = str.maketrans("．，٫٬", ".,.,")
_HOUR = re.compile(r"(?<!\d)(\d\d):\d\d")
_HEDGE = re.compile(
    r"(?i)(?:\b(?:about|almost|approximately|around|close to|estimated|nearly|over|roughly|some|than|under)|~)\W{1,3}$"
)
_IMPLIED = {
    "both": 2, "couple": 2, "pair": 2, "duo": 2, "twice": 2, "double": 2, "twin": 2, "twins": 2, "brace": 2,
    "trio": 3, "triple": 3, "treble": 3, "quartet": 4, "decade": 10, "dozen": 12, "noon": 12, "midnight": 12,
    "fortnight": 2, "quarter": 25, "half": 50, "century": 100,
}  # fmt: skip
_MOST_DIGITS = 15  # more are an identifier, and no float holds them
_MOST_COUNTED = 3  # up to here, a number word is often the writer's own count of what the source lists
_MOST_SPELT = 20  # a source may give a number up to this as a word
_HEDGED_ERROR = 0.15


class Number(NamedTuple):
    span: Span
    written: str  # its digits and what joins them
    values: tuple[float, ...]  # 1.500 has two. A date, a score or a range has none
    step: float  # the worth of its last digit


class _Token(NamedTuple):
    """As text2num takes it."""

    found: re.Match[str]

    def text(self) -> str:
        return self.found[0].lower()

    def nt_separated(self, previous: "_Token") -> bool:
        return bool(self.found.string[previous.found.end() : self.found.start()].strip(" -\n"))

    def not_a_number_part(self) -> bool:
        return False


class Numbers:
    """Those of a source."""

    def __init__(self, source: str, language: str = "en") -> None:
        found = [
            *_in_digits(source, NUMERAL),
            *_in_digits(_SPLIT_BY_TOKENIZER.sub(r"\1", source), SPACED_NUMERAL),
            *_in_words(source, language, even_vague=True),
        ]
        self._parts = {part for number in found for part in _parts(number.written)}
        self._language = language
        self._hours = {int(hour) for hour in _HOUR.findall(source)}
        values = {value for number in found for value in number.values}
        values.update(value for part in self._parts for value in _readings(part))
        for scale in set(_TABLE_SCALE.findall(source)):
            values |= {value * _FACTORS[scale.lower()] for value in values}
        values.update(_IMPLIED[word] for word in _IMPLIED.keys() & set(WORD.findall(source.lower())))
        self._values = sorted(values)

    def lacking(self, sentence: str, language: str = "en") -> list[Span]:
        numbers = list(_in_digits(sentence, NUMERAL))
        if language == self._language == "en":
            numbers += [each for each in _in_words(sentence, "en", even_vague=False) if each.values[0] > _MOST_COUNTED]
        else:
            numbers = [each for each in numbers if not self._may_have(each, language)]
        return sorted(number.span for number in numbers if not self._has(number, sentence))

    def _may_have(self, number: Number, language: str) -> bool:
        """Only English words for millions are known, and a translation may count in other units, as Chinese does."""
        if self._language not in _SPELT_IN and number.values and number.values[0] <= _MOST_SPELT:
            return True
        if language == self._language:
            return number.written in self._parts
        return _significant(number.written) in map(_significant, self._parts)

    def _has(self, number: Number, sentence: str) -> bool:
        if not number.values:
            return all(self._has_part(part) for part in _parts(number.written))
        start = number.span[0]
        is_hedged = _HEDGE.search(sentence[max(start - 20, 0) : start])
        for value in number.values:
            is_round = is_hedged and (number.step > 1 or value % 5 == 0) and not _is_year(number.written)
            if self._is_near(value, max(number.step / 2, _HEDGED_ERROR * value if is_round else 0)):
                return True
        # The 2020 of "2019-20", and the 9 of "9 pm" for 21:00.
        if _is_year(number.written):
            before = int(number.written) - 1
            return self._is_near(before, 0) and number.written[2:] in self._parts
        return number.written.isdecimal() and self._is_evening(number.written)

    def _has_part(self, part: str) -> bool:
        if part in self._parts or not part.strip("0") or any(self._is_near(value, 0) for value in _readings(part)):
            return True
        is_short_year = len(part) == 2 and {f"19{part}", f"20{part}"} & self._parts
        return bool(is_short_year or (_is_year(part) and part[2:] in self._parts) or self._is_evening(part))

    def _is_evening(self, hour: str) -> bool:
        return hour.isdecimal() and len(hour) <= 2 and int(hour) + 12 in self._hours

    def _is_near(self, value: float, error: float) -> bool:
        error += 1e-13 * value
        first = bisect_left(self._values, value - error)
        return first < len(self._values) and self._values[first] <= value + error


def _in_digits(text: str, numeral: re.Pattern[str]) -> Iterator[Number]:
    for found in numeral.finditer(text):
        written = "".join(str(unicodedata.decimal(each, each)) for each in found[0]).translate(_WIDE_MARKS)
        readings = _readings(written)
        decimals = re.search(r"[.,](\d{1,2}|\d{4,})$", written)
        step = 10.0 ** -len(decimals[1]) if decimals else 0.001 if len(readings) > 1 else 1.0
        end = found.end()
        if scale := _SCALE.match(text, end):
            factor = _FACTORS[(scale[1] or scale[2]).lower()]
            is_metres = scale[2] and not re.search(r"[$£€¥] ?$", text[max(found.start() - 2, 0) : found.start()])
            if is_metres:  # perhaps
                readings += tuple(value * factor for value in readings)
            else:
                readings = tuple(value * factor for value in readings)
                step *= factor
            end = scale.end()
        yield Number((found.start(), end), written, readings, step)


def _in_words(text: str, language: str, even_vague: bool) -> Iterator[Number]:
    if language not in _SPELT_IN:
        return
    tokens = [_Token(found) for found in WORD.finditer(text)]
    for each in find_numbers(tokens, language, 0):
        start = tokens[each.start].found.start()
        is_scale = text[max(start - 2, 0) : start].strip(" -").isdecimal() and _SCALE.match(text, start)
        is_vague = each.is_ordinal or tokens[each.end - 1].text().endswith("s")  # as in "hundreds"
        if not is_scale and (even_vague or not is_vague):
            step = each.value / 10 if each.value >= 1e6 else 1.0
            yield Number((start, tokens[each.end - 1].found.end()), "", (each.value,), step)


def _readings(written: str) -> tuple[float, ...]:
    found = _GROUPED.fullmatch(written)
    if not found or not written or sum(map(str.isdecimal, written)) > _MOST_DIGITS:
        return ()
    value = float(re.sub(r"\D", "", found[1]) + "." + (found[2] or "0"))
    return (value, value / 1000) if re.fullmatch(r"\d+[.,]\d{3}", written) else (value,)


def _parts(written: str) -> list[str]:
    """The numbers that make up a date, a time, a score or a range."""
    if _readings(written):
        return [written]
    parts = re.findall(r"\d+(?:[.,]\d+)*", written)
    return [piece for part in parts for piece in ([part] if _readings(part) else re.findall(r"\d+", part))]


def _is_year(written: str) -> bool:
    return bool(re.fullmatch(r"(?:1[5-9]|20)\d\d", written))


def _significant(written: str) -> str:
    return re.sub(r"\D", "", written).strip("0")
