"""Which words of its source a summary drew on, and which of its words the source lacks.

A model's tokens may be pieces of words, and its summary is finished after they are chosen. So this goes by the words of
the two texts as they are read, and finds each one's tokens by their characters.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np
import regex

from sumtk.documents.filetypes.plain import paragraphs_of
from sumtk.summarizing.results import Summarized, Trace
from sumtk.text.cleaning import clean
from sumtk.text.source import Source

_Weights = list[tuple[int, float]]  # places among the source's parts, each with its weight
_FAINTEST = 0.02  # lower weights are left out
_RUN_SIZES = (4, 3, 2, 1)  # in words. Looking no further keeps the time in line with a text's length
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"  # each character is a word
_LETTER = rf"[\w--[{_UNSPACED}]]"
_WORD = regex.compile(rf"([{_UNSPACED}]\p{{M}}*|{_LETTER}+(?:(?:['’]|(?<=\d)[.,](?=\d)){_LETTER}+)*)", regex.V1)


class _Part(NamedTuple):
    """A word, or whatever stands between two words."""

    text: str
    start: int
    is_word: bool

    @property
    def key(self) -> str:
        """What two spellings of one word share."""
        return self.text.casefold().replace("’", "'").removesuffix("'s")


def explain(result: Summarized, given: str) -> dict[str, Any]:
    """The `explanation` of docs/serving.md, for the best summary of the text that was `given`."""
    summary = result.summaries[0]
    source_parts = _parts(result.text)
    summary_parts = _parts(summary.text)
    read = _parts_read(source_parts, result.source) if result.source and result.truncated else len(source_parts)
    known = {part.key for part in source_parts}

    trace = summary.trace
    if result.source and trace and trace.attention is not None:
        basis = "attention"
        weights = _by_attention(summary_parts, source_parts, trace, result.source)
    else:
        basis = "same_words"
        weights = _by_same_words(summary_parts, source_parts[:read])
    written = [
        {"text": part.text, "word": part.is_word, "new": part.is_word and part.key not in known, "drew_on": own}
        for part, own in zip(summary_parts, weights, strict=True)
    ]
    return {
        "basis": basis,
        "source": [part.text for part in source_parts],
        "paragraphs": _paragraph_starts(given, source_parts),
        "read": read,
        "summary": written,
        "notes": list(_notes(result)),
    }


def _notes(result: Summarized) -> Iterator[str]:
    """What `generate` would warn of."""
    if result.truncated:
        yield "The model did not read the whole text."
    if result.pieces:
        yield f"The text is too long to read at once, so the model wrote from {len(result.pieces):,} pieces of it."
    if result.summaries[0].cut:
        yield "The summary found no proper end within its length, so it stops short."
    if names := result.summaries[0].new_names:
        yield f"The summary has names that the text lacks: {', '.join(names)}."
    if result.summaries[0].is_unsupported:
        yield "The check found no support for a sentence of the summary."
    if result.unspellable:
        commonest = " ".join(character for character, _ in Counter(result.unspellable).most_common(10))
        yield f"The model cannot spell these characters, and read them as unknown: {commonest}"


def _paragraph_starts(given: str, parts: list[_Part]) -> list[int]:
    """A model's text has lost its line breaks, but has the same words."""
    words = [at for at, part in enumerate(parts) if part.is_word]
    starts = [0] if parts else []
    before = 0
    for paragraph in paragraphs_of(given.splitlines()):
        own = len(_WORD.findall(clean(f"{paragraph.speaker or ''} {paragraph.text}")))
        if own and 0 < before < len(words):
            starts.append(words[before])
        before += own
    return starts


def _parts(text: str) -> list[_Part]:
    parts = []
    start = 0
    for number, piece in enumerate(_WORD.split(text)):  # gaps and words take turns
        if piece:
            parts.append(_Part(piece, start, is_word=number % 2 == 1))
        start += len(piece)
    return parts


def _parts_read(parts: list[_Part], source: Source) -> int:
    if not source.starts:
        return 0
    end = source.starts[-1] + len(source.whole_surface[-1])
    return sum(part.start < end for part in parts)


def _by_same_words(summary_parts: list[_Part], source_parts: list[_Part]) -> list[_Weights]:
    """With no attention to go by, a word goes on with the run of source words before it, or starts the longest one."""
    source_places = [at for at, part in enumerate(source_parts) if part.is_word]
    source = tuple(source_parts[at].key for at in source_places)
    summary_places = [at for at, part in enumerate(summary_parts) if part.is_word]
    summary = tuple(summary_parts[at].key for at in summary_places)
    first_start: dict[tuple[str, ...], int] = {}
    for start in range(len(source)):
        for size in _RUN_SIZES:
            first_start.setdefault(source[start : start + size], start)

    found: list[_Weights] = [[] for _ in summary_parts]
    match = None  # the number of the source's word
    for number, at in enumerate(summary_places):
        if match is not None and source[match + 1 : match + 2] == summary[number : number + 1]:
            match += 1
        else:
            runs = (summary[number : number + size] for size in _RUN_SIZES)
            match = next((first_start[run] for run in runs if run in first_start), None)
        if match is not None:
            found[at] = [(source_places[match], 1.0)]
    return found


def _by_attention(
    summary_parts: list[_Part], source_parts: list[_Part], trace: Trace, source: Source
) -> list[_Weights]:
    """For each part of the summary, the top layer's attention on the source's words, scaled to add up to 1."""
    assert trace.attention is not None
    tokens, words, shares = _words_of_tokens(source, source_parts)
    found = []
    for own_tokens in _tokens_of_words(trace.tokens, summary_parts):
        weights: np.ndarray = np.zeros(0)
        if own_tokens:
            attention = trace.attention[-1, sorted(own_tokens)].sum(0)
            weights = np.bincount(words, attention[tokens] * shares)
            weights = weights / max(weights.sum(), 1e-30)
        found.append([(int(at), round(float(weights[at]), 2)) for at in np.flatnonzero(weights >= _FAINTEST)])
    return found


def _words_of_tokens(source: Source, parts: list[_Part]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every token and word that overlap, with the word's share of that token. Punctuation has no word."""
    starts = [part.start for part in parts]
    tokens: list[int] = []
    words: list[int] = []
    shares: list[float] = []
    for token, (start, surface) in enumerate(zip(source.starts, source.whole_surface, strict=True)):
        overlapping = range(bisect_right(starts, start) - 1, bisect_right(starts, start + len(surface) - 1))
        own = [at for at in overlapping if parts[at].is_word]
        for at in own:
            tokens.append(token)
            words.append(at)
            shares.append(1 / len(own))
    return np.array(tokens, np.int64), np.array(words, np.int64), np.array(shares)


def _tokens_of_words(tokens: list[str], parts: list[_Part]) -> list[set[int]]:
    """For each part of a finished summary, the tokens that wrote it."""
    token_letters, token_of = _letters(tokens)
    word_letters, part_of = _letters([part.text if part.is_word else "" for part in parts])
    found: list[set[int]] = [set() for _ in parts]
    if token_letters == word_letters:  # usual, and far quicker to find out
        blocks = [(0, 0, len(token_letters))]
    else:
        blocks = list(SequenceMatcher(None, token_letters, word_letters, autojunk=False).get_matching_blocks())
    for in_tokens, in_words, size in blocks:
        for offset in range(size):
            found[part_of[in_words + offset]].add(token_of[in_tokens + offset])
    return found


def _letters(texts: list[str]) -> tuple[list[str], list[int]]:
    """The letters and digits of `texts` in lower case, and the number of each one's text."""
    pairs = [(letter, at) for at, text in enumerate(texts) for letter in text.casefold() if letter.isalnum()]
    return [letter for letter, _ in pairs], [at for _, at in pairs]
