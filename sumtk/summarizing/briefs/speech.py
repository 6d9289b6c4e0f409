"""Transcripts: what a writer is spared of them, and who a summary's "he" is."""

import re
from collections.abc import Collection

from sumtk.summarizing.briefs.wording import EMPTY_WORDS

_NOISE = re.compile(
    r"\{[a-z]+\}|(?i:\[(?:inaudible|crosstalk|laughter|laughs|music|applause|noise)[^\]]{0,20}\])"
    r"|(?<![\w-])(?:[Uu]h-huh|[Mm]m+-h+m+|[Uu]h+m*|[Uu]m+h?|[Ee]rm|[Hh]mm+|Mm+)(?![\w-])(?: ?[,.])?"
)
_REPEAT = re.compile(r"\b((?:[^\W\d]+(?:'\w+)? ){1,3})(?:, )?\1+", re.IGNORECASE)
_STUTTERED = EMPTY_WORDS - {"one", "two", "three", "had", "that"}  # "twenty twenty" and "had had" mean something
_LOOSE_MARK = re.compile(r" +(?=[,.?!]|'(?:s|m|d|ll|re|ve)\b)")
_DOUBLED_MARK = re.compile(r"^[\s,.]+|,(?=[,.?!])")
_PRONOUN = re.compile(r"(?:(?:He|She)\b(?:['’](ll|d)\b)?|(His|Her)\b)")
_GENDERED = "[Hh]e|[Ss]he|[Hh]im|[Hh]is|[Hh]er"
_ANOTHER_NAME = r"(?<![.!?] )(?<= )(?!\w+day\b)[A-Z]\w+"
_IN_FULL = {"ll": " will", "d": "'d"}
_SMALL_GROUP = 3


def fluent(said: str) -> str:
    """English speech without fillers, stutters and a transcriber's marks."""

    def once(found: re.Match[str]) -> str:
        return found[1] if _STUTTERED.issuperset(re.findall(r"\w+", found[1].lower())) else found[0]

    text = " ".join(_NOISE.sub(" ", said).split())
    text = _REPEAT.sub(once, text + " ").strip()
    return _DOUBLED_MARK.sub("", _LOOSE_MARK.sub("", text))


def plain_name(speaker: str) -> str:
    """A label such as `#Person1#` as a word."""
    return speaker.strip("#*_ ") or speaker


def with_speaker(sentence: str, before: str, speakers: Collection[str]) -> str:
    """A "He" or "She" at its start becomes the speaker that the sentence `before` starts with, if it names no other.

    The checker can then tell whether the right person is meant, and the sentence can stand alone.
    """
    pronoun = _PRONOUN.match(sentence)
    speaker = subject_of(before, speakers)
    if not (pronoun and speaker) or re.search(_ANOTHER_NAME, before.removeprefix(speaker).replace(speaker, "")):
        return sentence
    return speaker + ("'s" if pronoun[2] else _IN_FULL.get(pronoun[1], "")) + sentence[pronoun.end() :]


def subject_of(sentence: str, speakers: Collection[str]) -> str | None:
    """The one speaker that it starts with."""
    someone_else = r"['’]s \w+ (?:is|was|has)| and |,"
    starting = filter(sentence.startswith, speakers)
    named = [name for name in starting if re.match(rf"{re.escape(name)}\b(?!{someone_else})", sentence)]
    return max(named, key=len, default=None)


def with_other_subjects(sentence: str, speakers: Collection[str]) -> list[str]:
    """A writer's commonest slip in a small group is to give one speaker's words to another."""
    speaker = subject_of(sentence, speakers)
    if not speaker or len(speakers) > _SMALL_GROUP:
        return []
    return [name + sentence.removeprefix(speaker) for name in sorted(speakers) if name not in sentence]


def without_gender(summary: str, speakers: Collection[str]) -> str:
    """Each "he" or "her" becomes the speaker named last. It is for a talk that tells of nobody's gender."""
    last = ""

    def named(found: re.Match[str]) -> str:
        nonlocal last
        if not found["pronoun"]:
            last = found["name"] or ""  # after any other name, it may be that one's
        if not (found["pronoun"] and last):
            return found[0]
        pronoun = found["pronoun"].lower()
        if pronoun == "his" or (pronoun == "her" and found["owned"]):
            return last + "'s"
        clause = re.split("[.!?] ", summary[: found.start()])[-1]
        if pronoun in ("him", "her") and len(clause.split()) <= 3:  # the subject would be "himself"
            others = [name for name in speakers if name != last]
            return others[0] if len(others) == 1 else found[0]
        return last + _IN_FULL.get(found["clitic"], "")

    names = "|".join(map(re.escape, sorted(speakers, key=len, reverse=True)))
    owned = r"(?=(?P<owned> (?!(?:to|for|with|about|in|on|at|a|an|the|that|and|some|if|up|out)\b)\w)?)"
    pronoun = rf"\b(?P<pronoun>{_GENDERED})\b(?:['’](?P<clitic>ll|d)\b)?"
    return re.sub(rf"(?P<name>{names})\b|{pronoun}{owned}|{_ANOTHER_NAME}", named, summary)


def tells_no_gender(text: str, speakers: Collection[str]) -> bool:
    """Its speakers are numbered, as in "Speaker 1", and it has no "he" or "she" that could be someone else."""
    are_numbered = bool(speakers) and all(name[-1].isdigit() for name in speakers)
    return are_numbered and not re.search(rf"\b(?:{_GENDERED})\b", text)
