"""Which language a text is in."""

import math

from sumtk.scoring.checking.words import WORD
from sumtk.text.alphabet import is_other_script

ENGLISH = "en"
# Common in English, and hardly words of another language.
_TELLING = frozenset([
    "the", "and", "with", "that", "this", "from", "were", "have", "been", "his", "she", "they", "their", "you", "it",
    "which", "would", "said", "says", "after", "about", "what", "who", "not",
])  # fmt: skip
_SAMPLE = 1500  # characters, from each of a long text's start, middle and end
_FEW_WORDS = 20
_LEAD = 12  # in log-probability. A few words of English, or a list of names, can look like any language by less


def language_of(text: str, likely: str = ENGLISH) -> str:
    """Its ISO 639 code. The language that is `likely` has the benefit of the doubt."""
    if len(text) > 3 * _SAMPLE:
        middle = len(text) // 2
        text = " ".join([text[:_SAMPLE], text[middle : middle + _SAMPLE], text[-_SAMPLE:]])
    words = WORD.findall(text)
    is_foreign_script = is_other_script(text)
    if not any(map(str.isalpha, text)):
        return likely
    telling = sum(word.lower() in _TELLING for word in words)
    if not is_foreign_script and (12 if likely == ENGLISH else 6) * telling >= len(words):
        return ENGLISH  # without the half second that the identifier takes to load
    import py3langid

    # Names are much the same in all languages, and in a short text they mislead.
    common = [word for word in words if not word.istitle()]
    sample = " ".join(common) if 0 < len(common) < _FEW_WORDS and not is_foreign_script else text
    scores = dict(py3langid.rank(sample.lower().encode("utf-8", "replace").decode()))
    scores[ENGLISH] = max(scores[ENGLISH], scores.pop("pcm", -math.inf))  # chat passes for Nigerian Pidgin
    best = max(scores, key=lambda code: scores[code])
    is_clear = (is_foreign_script and likely == ENGLISH) or scores[best] - scores[likely] > _LEAD
    return best if is_clear else likely
