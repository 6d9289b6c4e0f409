"""The few tokens with a meaning of their own in a text folder. Padding, start and end have ids but no spelling."""

from collections.abc import Iterable

UNKNOWN = "<unk>"
SENTENCE_START, SENTENCE_END = "<t>", "</t>"
SENTENCE_MARKS = (SENTENCE_START, SENTENCE_END)
_FULL_STOPS = frozenset(".!?。！？")


def number_sentences(tokens: Iterable[str]) -> tuple[list[str], list[int]]:
    """A source's tokens without sentence marks, and the number of each one's sentence, from 0.

    In a source with no marks, a sentence ends at a token that is a full stop, `!` or `?`.
    """
    tokens = list(tokens)
    marked = SENTENCE_START in tokens
    words, numbers = [], []
    number, ended = -1, True
    for token in tokens:
        if token in SENTENCE_MARKS:
            ended = True
            continue
        number += ended
        words.append(token)
        numbers.append(number)
        ended = not marked and token in _FULL_STOPS
    return words, numbers
