"""What a reader takes as one number, date or time. A summary may write one only whole, as its input has it.

- `NUMERAL` is the unit. It joins digits across a plain space only where they can hardly be two numbers.
- `SPACED_NUMERAL` also joins `12 500`, for text that is known to group its thousands with spaces.
- `link` tells which neighbouring numerals may make one date or time, although each can also stand alone.
"""

import re
import unicodedata

FRACTION = "[¼-¾⅐-⅞]"
DASHES = "-‐‑‒–−－~～〜"
_JOINT = "|".join(
    [
        f"[{re.escape(DASHES)}.,:/'’·⁄∶．／٫٬،]",
        r"(?<!\d{3})：(?!\d{3})",  # the wide colon and comma also part clauses, with no space after them
        r"(?<=[０-９])，(?=[０-９]{3}(?!\d))",
        "[hHuчeE]",  # the hour of 18h34, and the exponent of 1e6
        "[十百千万萬亿億兆천만억조]",  # 3万5000
    ]
)
_DAY, _MONTH = r"(?:[0-2]?\d|3[01])", "(?:0?[1-9]|1[0-2])"
_THOUSAND = r"\s\d{3}(?!\d)"
_SPACED_FORMS = [
    rf"{_DAY}\.\s{_MONTH}\.\s\d{{4}}(?!\d)",
    rf"\d{{4}}\.\s{_MONTH}\.\s{_DAY}(?=\.(?!\d))",
    r"[0-2]?\d\sh\s[0-5]\d(?!\d)",
    r"\d{1,3}\s[1-9]/(?:[2348]|16|32)(?![\d/])",  # 8 1/2
    r"\d{1,3}(?:[\xa0\u2007\u2009\u202f]\d{3}(?!\d))+",  # no-break and thin spaces
    rf"\d{{1,3}}(?:{_THOUSAND}){{2,}}",
    r"\d{1,3}\s0\d\d(?!\d)",
    r"\d{1,3}\s\d{3}(?=,\d\d?(?!\d)|\s?[$£¥₠-⃀](?!\s?\d))",  # 12 500,75 and 12 500 €
]
_BARE_POINT = r"(?<![^\s(\[$£¥₠-⃀+\-−])\."  # of .5


def _numeral(spaced_forms: list[str]) -> re.Pattern[str]:
    digits = "(?:" + "|".join([*spaced_forms, r"\d+"]) + ")"
    return re.compile(rf"(?=[\d.])(?:{_BARE_POINT})?(?=\d){digits}(?:(?:{_JOINT}){digits})*{FRACTION}?")


NUMERAL = _numeral(_SPACED_FORMS)
SPACED_NUMERAL = _numeral([rf"\d{{1,3}}(?:{_THOUSAND})+", *_SPACED_FORMS])

_MONTH_NAME = re.compile(r",|\.?\s*[^\W\d]{3,}\s*[.,]?|([^\W\d]{2})\s[^\W\d]{3,}\s\1")  # or "de noviembre de"
_LONGEST_LINK = 30


def may_be_thousands(left: str, right: str) -> bool:
    """Whether two numerals, with digits or masked, would read as one number with only a space between them."""
    return bool(re.fullmatch(r"[\d#]{1,3}", left) and re.match(r"[\d#]{3}(?![\d#])", right))


def link(left: str, between: str, right: str) -> str | None:
    """What stands `between` two numerals, without its spaces, if the three may be one date, time or number.

    That is so in `11月26`, `26 November 2029`, `12 500` and a tokenized `18 : 34`. The numerals may be masked.
    """
    if len(between) > _LONGEST_LINK:
        return None
    between = between.strip().lower()
    if not between:
        linked = may_be_thousands(left, right)
    elif between in (".", ":"):
        linked = len(left) <= 2 and len(right) <= 2
    elif len(between) == 1 and between != ",":
        linked = between in "/t" or (between.isalpha() and unicodedata.east_asian_width(between) == "W")
    else:
        is_year = bool(re.fullmatch(r"[\d#]{4}", right))
        linked = len(left) <= 2 and is_year and bool(_MONTH_NAME.fullmatch(between))
    return "".join(between.split()) if linked else None
