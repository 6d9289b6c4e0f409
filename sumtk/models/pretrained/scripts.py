"""The scripts that a model can read. Being able to spell one is not enough, since BART's bytes spell anything."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from sumtk.text.cleaning import normalize

# The English T5 and BART have under 100 pieces for any script but Latin.
_ENOUGH_PIECES = 300
_ENOUGH_SHARE = 0.05  # of a small vocabulary, or of the letters of the training text
_NAMES = {"Cjk": "Han", "Hiragana": "Kana", "Katakana": "Kana", "Katakana-Hiragana": "Kana", "Ideographic": "Han"}


@cache
def _script(letter: str) -> str:
    """Unicode's name for a letter starts with its script."""
    name = unicodedata.name(letter, "unnamed").split()[0].title()
    return _NAMES.get(name, name)


def letters_by_script(text: str) -> Counter[str]:
    """A wide character, such as a Chinese one, says as much as a few letters, and counts twice."""
    counts: Counter[str] = Counter()
    for character, count in Counter(normalize("NFKC", text)).items():
        if character.isalpha():
            counts[_script(character)] += 2 * count if unicodedata.east_asian_width(character) == "W" else count
    return counts


def scripts_of_vocabulary(pieces: Sequence[str]) -> set[str]:
    counts = Counter(script for piece in pieces for script in {_script(each) for each in piece if each.isalpha()})
    return {script for script, count in counts.items() if count >= min(_ENOUGH_PIECES, _ENOUGH_SHARE * len(pieces))}


def scripts_of_texts(texts: Iterable[str]) -> set[str]:
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(letters_by_script(text))
    return {script for script, count in counts.items() if count >= _ENOUGH_SHARE * counts.total()}


def unreadable_script(text: str, unspellable: str, known: Collection[str] | None) -> str | None:
    """The script to blame, if most of the text's letters are `unspellable` or in a script that is not `known`."""
    letters = letters_by_script(text)
    unread = letters_by_script(unspellable)
    if known is not None:
        unread |= Counter({script: count for script, count in letters.items() if script not in known})
    return unread.most_common(1)[0][0] if 2 * unread.total() > letters.total() else None
