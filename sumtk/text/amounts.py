"""An amount is a number with its sign, currency, scale and percent sign: `-7`, `$2.5 million`, `5 pct`, `10⁹`.

Texts are in lowercase here.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sumtk.text.numerals import NUMERAL

MINUS = "-−–"
CURRENCIES = "$¢£¤¥" + "".join(map(chr, range(0x20A0, 0x20C1)))
SHARES = "%‰"
SMALL_FIGURES = "¼½¾²³¹⁰⁴⁵⁶⁷⁸⁹⁺⁻₀₁₂₃₄₅₆₇₈₉⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
NUMBER = re.compile(rf"(?:{NUMERAL.pattern}|[{SMALL_FIGURES}])(?:[{SMALL_FIGURES}]\d*)*")

# The words that may follow a number, by what they mean. A single letter counts only with no space before it.
SCALES = {
    "hundred": ("hundred",),
    "thousand": ("thousand", "k"),
    "million": ("million", "mln", "mn", "m"),
    "billion": ("billion", "bln", "bn", "b"),
    "trillion": ("trillion", "tn"),
}
SPELLINGS = SCALES | {
    "%": ("percent", "per cent", "pct"),
    "$": ("dollars", "dollar", "dlrs", "dlr"),
    "£": ("stg", "pounds", "pound"),
    "€": ("euros", "euro"),
    "¥": ("yen",),
    "¢": ("cents", "cent", "cts"),
    # What the input may mean otherwise: 6m can be metres, and 6 pounds a weight.
    "pounds": ("pounds", "pound"),
    **{letter: (letter,) for letter in "kmb"},
    **{f"{scale}s": (f"{scale}s",) for scale in SCALES},
}
MEANINGS = {spelling: meaning for meaning, spellings in SPELLINGS.items() for spelling in spellings}  # the later wins
# These make an amount even with no number, as in `a million`. Mn and TN are other things by themselves.
LONE_WORDS = frozenset(word for word in MEANINGS if word.removesuffix("s") in SCALES or word in ("mln", "bln"))
_SCALE_OF_MONEY = {"k": "thousand", "m": "million", "b": "billion"}

_YEAR = re.compile(r"(?:19|20)\d\d")
_SIGN = rf"[{re.escape(MINUS)}+]"
_CURRENCY = f"[{re.escape(CURRENCIES)}]"
_LONG_WORDS = "|".join(word for word in MEANINGS if len(word) > 1)
_PART = re.compile(rf"(?:[ -]?(?:{_LONG_WORDS})|[kmb])\b| ?[{SHARES}]| ?{_CURRENCY}(?! ?\.?\d)")
_HEAD = (
    rf"(?:(?<![^\s(\[])(?P<sign>{_SIGN}))?"  # after a letter or a digit, it is a hyphen
    rf"(?:(?P<currency>{_CURRENCY}) ?(?P<inner_sign>{_SIGN})?)?"
    rf"(?P<number>{NUMBER.pattern})"
)
_NO_HEAD = rf"(?=\b(?:{'|'.join(sorted(LONE_WORDS))})\b|[{SHARES}]|{_CURRENCY})"
_AMOUNT = re.compile(rf"(?:{_HEAD}|{_NO_HEAD})(?P<tail>(?:{_PART.pattern})*)")


class Amount(NamedTuple):
    sign: str  # "-", "+" or ""
    currency: str  # the sign before the number, if there is one
    number: str  # as written. It is empty in `a million`, and for a currency sign by itself
    tail: tuple[str, ...]  # the meanings of what follows the number, such as ("million", "$")


def amounts(text: str) -> Iterator[Amount]:
    return (amount for amount, _ in located_amounts(text))


def located_amounts(text: str) -> Iterator[tuple[Amount, slice]]:
    for found in _AMOUNT.finditer(text):
        parts = [part.lstrip(" -") for part in _PART.findall(found["tail"])]
        tail = [MEANINGS.get(part, part) for part in parts]
        if found["currency"] or any(meaning in CURRENCIES for meaning in tail):
            tail = [_SCALE_OF_MONEY.get(meaning, meaning) for meaning in tail]
        sign = found["sign"] or found["inner_sign"] or ""
        if found["number"] or tail:
            sign = sign if sign in ("", "+") else "-"
            yield Amount(sign, found["currency"] or "", found["number"] or "", tuple(tail)), slice(*found.span())


def forms(amount: Amount) -> set[Amount]:
    """The ways to state the same amount, such as `$5 million` for `5 mln dlrs`."""
    found = {amount}
    ends_in_currency = bool(amount.tail) and amount.tail[-1] in CURRENCIES
    if amount.currency and not ends_in_currency:
        found.add(amount._replace(currency="", tail=(*amount.tail, amount.currency)))
    if ends_in_currency and amount.number and not amount.currency:
        found.add(amount._replace(currency=amount.tail[-1], tail=amount.tail[:-1]))
    if _YEAR.fullmatch(amount.number) and not amount.currency and amount.tail in (("$",), ("€",), ("¥",), ("pounds",)):
        found.add(amount._replace(tail=()))  # in 1987 dollar sales fell
    if amount.sign == "+":
        found |= {each._replace(sign="") for each in found}
    return found
