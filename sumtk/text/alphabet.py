"""Whether texts are English as far as their letters show, so that what is made for a to z can read them."""

import re
from collections.abc import Sequence
from itertools import accumulate

_WORD = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f])+")  # letters, and accents that are written apart from them
_BEYOND = re.compile(r"[^\x00-\x7f](?<=[^\W\d]|[\u0300-\u036f])")  # such a letter or accent, but no `£` or `’`
_ONE_FINAL_ACCENT = re.compile(r"[A-Za-z]+.")
_ENGLISH_WORDS = frozenset([
    "the", "of", "and", "to", "for", "on", "with", "from", "after", "that", "this", "is", "was", "were", "has", "have",
    "been", "will", "his", "her", "their", "it", "its", "who", "says", "said",
])  # fmt: skip
_TOLERATED = 0.01  # English test sets hold the odd line or name in another language


def is_foreign(texts: Sequence[str]) -> bool:
    """Whether letters beyond a-z belong to the texts' language, and not just to the names in English ones."""
    return sum(map(is_other_script, texts)) > _TOLERATED * len(texts) or _has_accented_words(texts)


def is_other_script(text: str) -> bool:
    """Whether most of a text's letters are beyond a-z."""
    if _is_plain(text):
        return False
    letters = "".join(filter(str.isalpha, text))
    return 2 * len(letters.encode("ascii", "ignore")) < len(letters)


def _is_plain(text: str) -> bool:
    return text.isascii() or not _BEYOND.search(text)


def _has_accented_words(texts: Sequence[str]) -> bool:
    """Whether such words are too many to tolerate, and outnumber the English words of the texts that hold them."""
    accented = []
    english = 0
    for text in texts:
        words = [] if _is_plain(text) else _WORD.findall(text)
        if found := [word for word in words if not word.isascii()]:
            beside = sum(word.lower() in _ENGLISH_WORDS for word in words)
            accented += [word for word in found if not (beside and word.istitle())]  # a name in an English text
            english += beside
    if len(accented) <= english:
        return False
    if len(set(accented)) == 1 and _ONE_FINAL_ACCENT.fullmatch(accented[0]):  # `caf` matches wherever `café` would
        return False
    return all(len(accented) > _TOLERATED * count for count in accumulate(len(text.split()) for text in texts))
