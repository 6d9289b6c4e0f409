"""Byte-pair encoding through subword-nmt."""

import io
import re
from collections.abc import Iterable, Mapping
from contextlib import redirect_stderr
from pathlib import Path

from sumtk.core.errors import SumtkError
from sumtk.text.stored import CURE
from sumtk.text.tokenizers import HASH
from sumtk.text.tokens import SENTENCE_MARKS, UNKNOWN

JOINER = "@@"
_LONGEST_WORD = 100  # merging takes quadratic time in a word's length
_SPECIAL = (UNKNOWN, *SENTENCE_MARKS)


def _stays_whole(word: str) -> bool:
    return "#" in word or word == HASH or word in _SPECIAL


def learn_codes(counts: Mapping[str, int], merges: int) -> str:
    """The text of a codes file, or "" if the words offer nothing to merge."""
    from subword_nmt.learn_bpe import learn_bpe

    lines = [f"{word} {n}" for word, n in counts.items() if 1 < len(word) <= _LONGEST_WORD and not _stays_whole(word)]
    codes = io.StringIO()
    if lines:
        with redirect_stderr(io.StringIO()):  # it always draws its own bar
            learn_bpe(lines, codes, merges, is_dict=True)
    return codes.getvalue() if count_merges(codes.getvalue()) else ""


def count_merges(codes: str) -> int:
    return max(codes.count("\n") - 1, 0)


def read_codes(path: Path) -> str:
    """Checked here, since subword-nmt exits the process on a bad file."""
    if not path.is_file():
        raise SumtkError(f"{path} is missing. {CURE}")
    try:
        codes = path.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        raise SumtkError(f"{path} is damaged. {CURE}") from None
    version, *merges = codes.rstrip("\n").split("\n")
    if version != "#version: 0.2" or not merges or not all(re.fullmatch(r"\S+ \S+", merge) for merge in merges):
        raise SumtkError(f"{path} is damaged. {CURE}")
    return codes


def join(tokens: Iterable[str]) -> list[str]:
    """Pieces back into words. A model may leave a word unfinished, and then it ends at a mark or with the text."""
    words = []
    start = ""
    for token in tokens:
        if token in SENTENCE_MARKS:
            words += [start, token]
            start = ""
        elif token.endswith(JOINER):
            start += token[: -len(JOINER)]
        else:
            words.append(start + token)
            start = ""
    return [word for word in (*words, start) if word]


class Splitter:
    def __init__(self, codes: str) -> None:
        from subword_nmt.apply_bpe import BPE

        self._bpe = BPE(io.StringIO(codes))

    def __call__(self, word: str) -> tuple[str, ...]:
        if _stays_whole(word):
            return (word,)
        stretches = [word[start : start + _LONGEST_WORD] for start in range(0, len(word), _LONGEST_WORD)]
        pieces: list[str] = []
        for stretch in stretches:
            if pieces:
                pieces[-1] += JOINER
            pieces += self._bpe.segment_tokens([stretch])
        self._bpe.cache.clear()  # it has no size limit, and callers keep their own
        last = pieces[-1]
        if last.endswith(JOINER) or last in _SPECIAL:  # it would be read as something else
            pieces[-1:] = last[:-1] + JOINER, last[-1]
        return tuple(pieces)
