"""The words of a text, in the form in which a sentence and its source are compared."""

import re
import unicodedata

from sumtk.core.caching import cached
from sumtk.scoring.rouge.stemmer import stem

_UNSPACED = (
    "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han, where each character is taken as a word
)
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])"
WORD = re.compile(rf"(?:[A-Za-z]\.){{2,}}|(?:[A-Z]\.)+[A-Z]\b|{_LETTER}+(?:['’]{_LETTER}+)*|[{_UNSPACED}]")
_CLITIC = re.compile(r"(?:'(?:s|d|ll|m|re|ve)|n't)$")
_FUNCTION_WORDS = """
    a about above according across after against ago all along also although am amid among an and another any are around
    as at be because been before behind being below beside besides between beyond both but by ca can could despite did
    do does during each either even ever every few for from further furthermore had has have having he hence her here
    hers herself him himself his how however i if in inside instead into is it its itself just later like many may me
    meanwhile might more moreover most much must my near neither nevertheless no nonetheless nor not now of off on once
    only onto or other our out outside over overall own per s same several shall she should since so some still such
    than that the their them themselves then there therefore these they this those though through throughout thus to too
    toward towards under unless unlike until up upon us very via was we were what when where whereas whether which while
    who whom whose why will with within without wo would yet you your
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())


def _plain(word: str) -> str:
    letters = "".join(each for each in unicodedata.normalize("NFKD", word) if not unicodedata.combining(each))
    return _CLITIC.sub("", letters.casefold().replace("’", "'")).replace(".", "").replace("'", "")


plain = cached(_plain)  # without case, accents, stops or a possessive
key = cached(lambda word: stem(plain(word), wordnet=True))  # the same for a word's inflections


def content_keys(text: str) -> list[str]:
    return [key(word) for word in WORD.findall(text) if plain(word) not in FUNCTION_WORDS or _is_acronym(word)]


def _is_acronym(word: str) -> bool:
    """US, WHO and IT."""
    return len(word) > 1 and word.isupper()
