"""Transcripts: what a writer is spared of them, and who a summary's "he" is."""

import re
from collections.abc import Collection

_NOISE = re.compile(
    r"\{\w+\}|\[(?:inaudible|crosstalk|laughter|laughs|music|applause|noise)[^\]]{0,20}\]"
    r"|(?<![\w-])(?:u+h+-huh|mm+-h+m+|u+h+m*|u+m+h?|erm|mm+|hm+)(?![\w-])(?: ?[,.])?",
    re.IGNORECASE,
)
_STUTTER = re.compile(r"\b((?:[^\W\d]+'?\w* ){1,3})(?:, )?\1+", re.IGNORECASE)
_LOOSE_MARK = re.compile(r" +(?=[,.?!]|'(?:s|m|d|ll|re|ve)\b)")
_DOUBLED_MARK = re.compile(r"^[\s,.]+|,(?=[,.?!])")
_PRONOUN = re.compile(r"(?:He|She)\b(?:['’](ll)\b)?(?!['’])")


def fluent(said: str) -> str:
    """Without fillers, stutters and a transcriber's marks."""
    text = " ".join(_NOISE.sub(" ", said).split())
    text = _STUTTER.sub(r"\1", text + " ").strip()
    return _DOUBLED_MARK.sub("", _LOOSE_MARK.sub("", text))


def plain_name(speaker: str) -> str:
    """A label such as `#Person1#` as a word."""
    return speaker.strip("#*_ ") or speaker


def with_speaker(sentence: str, before: str, speakers: Collection[str]) -> str:
    """A "He" or "She" at its start becomes the speaker that the sentence `before` starts with.

    The checker can then tell whether the right person is meant, and the sentence can stand alone.
    """
    pronoun = _PRONOUN.match(sentence)
    named = [name for name in speakers if re.match(rf"{re.escape(name)}\b(?!['’]s \w+ (?:is|was|has)| and |,)", before)]
    if not (pronoun and named):
        return sentence
    return max(named, key=len) + (" will" if pronoun[1] else "") + sentence[pronoun.end() :]
