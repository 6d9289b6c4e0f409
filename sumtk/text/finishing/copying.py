"""Where a summary repeats words of its input, they are spaced and spelt as they were there."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sumtk.text.finishing.quotes import is_quote
from sumtk.text.finishing.words import Word

_FOLDED = re.compile("['\"‘’“”_▁]")  # the characters that a tokenizer may have exchanged for one another


def copy_from_input(words: Sequence[Word], theirs: Sequence[Word]) -> None:
    for indices, positions in _runs(words, theirs):
        for index, position in zip(indices, positions, strict=True):
            word = words[index]
            original = theirs[position]
            # At the edge of a run, the input's quote may close where the summary's opens.
            if is_quote(word) and not _same_sides(index, indices, len(words), position, len(theirs)):
                continue
            if not word.copied:
                word.text = _respelt(word, original.text)
                word.copied = True
            if index > indices.start and words[index - 1].copied and (original.gap or word.gap is None):
                word.gap = original.gap


def _same_sides(index: int, run: range, length: int, position: int, their_length: int) -> bool:
    left = index > run[0] or (index == 0 and position == 0)
    right = index < run[-1] or (index == length - 1 and position == their_length - 1)
    return left and right


def _runs(words: Sequence[Word], theirs: Sequence[Word]) -> Iterator[tuple[range, range]]:
    """The longest runs that the summary shares with the input, from the left. Each starts on the last one's end."""
    starts = defaultdict(list)
    for position, word in enumerate(theirs):
        starts[word.key].append(position)
    index = 0
    while index < len(words):
        best = range(0)
        for start in starts[words[index].key]:
            most = min(len(words) - index, len(theirs) - start)
            if most <= len(best):
                break
            length = 1
            while length < most and words[index + length].key == theirs[start + length].key:
                length += 1
            if length > len(best):
                best = range(start, start + length)
        yield range(index, index + len(best)), best
        index += max(len(best) - 1, 1)


def _respelt(word: Word, original: str) -> str:
    """The input's marks in the summary's word, whose case is settled later."""
    if word.key in ("(", ")", "[", "]", "{", "}", '"', "--"):  # Treebank has names for these
        return original
    marks = iter(_FOLDED.findall(original))
    return _FOLDED.sub(lambda found: next(marks, found[0]), word.text)
