"""What a model cannot spell comes from its input: the digits of masked numbers, and unknown words."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence

import numpy as np

from sumtk.text.bpe import JOINER
from sumtk.text.source import Source
from sumtk.text.tokenizers import NUMBER
from sumtk.text.tokens import SENTENCE_MARKS, UNKNOWN

_CONTEXT = 6
_DIGIT, _NUMBER, _SHAPE = re.compile(r"\d"), re.compile(NUMBER), re.compile(r"#+(?:[.,]#+)*")


def numbers_in(source: Source) -> dict[str, list[tuple[int, str]]]:
    """For each masked form, its (position, spelling) in the source. `25-year` gives both `##-year` and `##`."""
    numbers = defaultdict(list)
    for position, (token, surface) in enumerate(zip(source.tokens, source.surface, strict=True)):
        if "#" in token:
            digits = iter(re.findall(r"[\d#]", surface))
            numbers[token].append((position, "".join(next(digits, c) if c == "#" else c for c in token)))
            for number in _NUMBER.findall(surface):
                if number != surface:
                    numbers[_DIGIT.sub("#", number)].append((position, number))
    return dict(numbers)


def _shapes(token: str, numbers: Container[str]) -> list[str]:
    return [token] if token in numbers else _SHAPE.findall(token)


def has_choice_of_numbers(tokens: Sequence[str], source: Source) -> bool:
    masked = {token for token in tokens if "#" in token}
    numbers = numbers_in(source) if masked else {}
    shapes = (shape for token in masked for shape in _shapes(token, numbers))
    return any(len({spelling for _, spelling in numbers.get(shape, ())}) > 1 for shape in shapes)


def _fit(tokens: Sequence[str], index: int, source: Source, position: int, attention: np.ndarray | None) -> float:
    """How well a source position suits an output one: by attention or, without it, by the neighbours they share."""
    if attention is not None:
        return float(attention[index, position])
    shared = 0
    for direction in (-1, 1):
        for step in range(direction, direction * _CONTEXT, direction):
            ours, theirs = index + step, position + step
            if min(ours, theirs) < 0 or ours >= len(tokens) or [tokens[ours]] != source.tokens[theirs : theirs + 1]:
                break
            shared += 1
    return shared


def restore_numbers(tokens: Sequence[str], source: Source, attention: np.ndarray | None) -> dict[int, str]:
    """The spelling of each masked token that the source can supply, by its index."""
    masked = [index for index, token in enumerate(tokens) if "#" in token]
    numbers = numbers_in(source) if masked else {}
    shapes = {index: _shapes(tokens[index], numbers) for index in masked}
    shapes = {index: found for index, found in shapes.items() if all(shape in numbers for shape in found)}
    offers = sorted(
        (-_fit(tokens, index, source, position, attention), source.tokens[position] != shape, index, part, position, n)
        for index, found in shapes.items()
        for part, shape in enumerate(found)
        for position, n in numbers[shape]
    )
    chosen: dict[tuple[int, int], str] = {}
    used = set()
    for may_repeat in (False, True):  # the surest choices first, and a number twice only if no other is left
        passed_over = set()
        for _, part_of_word, index, part, position, spelling in offers:
            if (index, part) in chosen:
                continue
            if (position, spelling) in used and not may_repeat:
                passed_over.add((index, part))
            elif not (part_of_word and (index, part) in passed_over):  # the 52 of B-52 is a poor second choice
                chosen[index, part] = spelling
                used.add((position, spelling))
    restored = {}
    for index, found in shapes.items():
        rest, spelling = tokens[index], ""
        for part, shape in enumerate(found):
            before, _, rest = rest.partition(shape)
            spelling += before + chosen[index, part]
        restored[index] = spelling + rest
    return restored


def fill_unknowns(
    tokens: Sequence[str], source: Source, attention: np.ndarray | None, known: Container[str] | None, pieces: bool
) -> dict[int, str]:
    """A word of the source for each unknown token, by its index: never punctuation or a special token."""
    unknown = [index for index, token in enumerate(tokens) if token == UNKNOWN]
    if not unknown:
        return {}
    usable = [
        position
        for position, token in enumerate(source.tokens)
        if token != UNKNOWN and any(map(str.isalnum, source.words[position]))
    ]
    usable = [position for position in usable if known is not None and source.tokens[position] not in known] or usable
    written = list(tokens)
    filled = {}
    for index in unknown if usable else ():
        nearby = _sentence_around(written, index)
        fresh = [position for position in usable if source.tokens[position] not in nearby] or usable
        # Where nothing else decides, a capital or length is the best sign of a rare word.
        *_, best = max(
            (_fit(tokens, index, source, p, attention), not source.words[p].islower(), len(source.words[p]), -p)
            for p in fresh
        )
        inside_word = pieces and index > 0 and tokens[index - 1].endswith(JOINER)
        filled[index] = (source.surface if inside_word else source.words)[-best]
        written[index] = source.tokens[-best]
    return filled


def _sentence_around(tokens: Sequence[str], index: int) -> set[str]:
    marks = [position for position, token in enumerate(tokens) if token in SENTENCE_MARKS]
    start = max((position for position in marks if position < index), default=0)
    return set(tokens[start : min((position for position in marks if position > index), default=len(tokens))])
