"""Whether a summary's last sentence is finished. One that is not gets dropped or marked, and never a full stop."""

import re

from sumtk.text.sentences import (
    SENTENCE_END,
    SENTENCE_MARKS,
    ends_in_abbreviation,
    has_final_stop,
    seems_several_sentences,
    sentence_ends,
    split_finely,
)

_STOPS = " .!?。！？"
_JOINING_MARKS = ",;:-–—/&，、；："
# English words that announce another. Other languages rely on the model alone.
_NEVER_LAST = "a|an|the|and|or|but|nor|whose|because|if|its|their|our|your|my"
_SELDOM_LAST = (
    "of|to|for|with|from|by|at|as|into|than|that|which|who|while|his|could|would|should|will|has|have|had|was|were"
)


def has_stop(text: str) -> bool:
    return has_final_stop(text.removesuffix(SENTENCE_END).rstrip())


def without_stop(text: str) -> str:
    return text if ends_in_abbreviation(text) else text.rstrip(_STOPS) or text


def breaks_off(text: str, strictly: bool = False) -> bool:
    """Whether it leads up to more. `strictly` is for an end that was forced, and so has no benefit of the doubt."""
    words = [word for word in text.split() if word not in SENTENCE_MARKS]
    last = " ".join(words).rstrip(_STOPS).rpartition(" ")[2]
    joining = f"{_NEVER_LAST}|{_SELDOM_LAST}" if strictly else _NEVER_LAST
    return not last or last[-1] in _JOINING_MARKS or bool(re.fullmatch(joining, last)) or ends_in_abbreviation(text)


def ends_properly(text: str, unlimited: str) -> bool:
    """It has a full stop if the model's own summary had one, leaves nothing open, and does not lead up to more."""
    if (has_stop(unlimited) or seems_several_sentences(unlimited)) and not has_stop(text):
        return False
    if unlimited.endswith(SENTENCE_END) and not text.endswith(SENTENCE_END):
        return False
    return _left_open(text) <= _left_open(unlimited) and not breaks_off(text, strictly=True)


def finished_sentences(text: str, cut: bool, language: str) -> str:
    """The text without its unfinished sentences, which may leave nothing. `cut` says that a limit stopped it."""
    ends = sentence_ends(text, split_finely(text, language))
    sentences = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    if cut and sentences and not has_stop(sentences[-1]):
        sentences.pop()
    return "".join(each for each in sentences if not breaks_off(each.strip())).strip()


def is_closed(text: str) -> bool:
    """Whether its brackets and quotation marks come in pairs."""
    return all(text.count(left) == text.count(right) for left, right in ("()", "[]", "“”")) and text.count('"') % 2 == 0


def _left_open(text: str) -> int:
    """The number of brackets and quotations."""
    opened = sum(map(text.count, "([<“«（《「")) - sum(map(text.count, ")]>”»）》」"))
    return max(opened, 0) + text.count('"') % 2
