"""Finished text from the tokens of a model that was trained on raw text.

Spacing and the spelling of marks come from the first of these that knows: the same words in the input, the habits of
the training summaries, the habits of the input, and Unicode's properties.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby

from sumtk.text.finishing import habits, spacing
from sumtk.text.finishing.casing import Recaser
from sumtk.text.finishing.copying import copy_from_input
from sumtk.text.finishing.quotes import assign_roles, take_for_apostrophes
from sumtk.text.finishing.words import CLOSES, OPENS, Word, input_words, summary_words
from sumtk.text.pipeline import Pipeline
from sumtk.text.sentences import full_stop_for, has_final_stop, is_stop
from sumtk.text.source import Source
from sumtk.text.tokenizers import MOSES_KNOWS_APOSTROPHES, is_unspaced, moses_tokenizer
from sumtk.text.tokens import SENTENCE_MARKS

_ANSWERS = {"„": "“", "“": "”", "‚": "‘", "‘": "’"}


class Finisher:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._by_character = pipeline.tokenizer == "char"
        self._recase = Recaser(pipeline.casing) if pipeline.lowercase else None

    def __call__(self, tokens: Sequence[str], filled: Mapping[int, str], source: Source) -> str:
        """`filled` has the input's spelling for masked and unknown tokens. Those that it lacks are left out."""
        theirs = input_words(source, self._pipeline)
        their_habits = {} if self._by_character else habits.settle(Counter(habits.observe(theirs)))
        marked = list(_marked_sentences(tokens))
        sentences: list[str] = []
        for indices in marked:
            words = summary_words(tokens, filled, indices, self._pipeline)
            copy_from_input(words, theirs)
            words = _without_strays(words, theirs)
            if not words:
                continue
            self._punctuate(words, their_habits)
            if self._pipeline.mask_digits and filled:
                spacing.part_numbers(words, source.text)
            words[0].gap = " " if sentences and not is_unspaced(sentences[-1][-1]) else ""
            texts = list(self._sentences(words))
            if len(marked) > 1 and not has_final_stop(texts[-1]):
                unfinished = texts[-1].rstrip(",;:，、 ")
                texts[-1] = unfinished + full_stop_for(unfinished, source.text)
            sentences += filter(None, texts)
        if self._recase:
            sentences = self._recase(sentences, source.text, find_ends=self._by_character)
        return "".join(sentences).strip()

    def _punctuate(self, words: Sequence[Word], their_habits: Mapping[str, str]) -> None:
        """Settle the gaps and spellings that copying left open."""
        if self._by_character:  # the model writes its own spaces and quotes
            for word in words:
                word.gap = word.gap or ""
            return
        cuts_apostrophes = self._pipeline.format == 1 and self._pipeline.language not in MOSES_KNOWS_APOSTROPHES
        if cuts_apostrophes and "'" + OPENS not in their_habits:
            take_for_apostrophes(words)
        openers = assign_roles(words)
        # One summary should have one kind of quote, and those that it copies are the input's.
        spellings = {**self._pipeline.habits, **their_habits}
        for index, word in enumerate(words):
            if not word.copied:
                word.text = _spelling(word, openers.get(index), spellings)
        for index in range(1, len(words)):
            left = words[index - 1]
            right = words[index]
            if right.gap is None:
                right.gap = spacing.habitual_gap(left, right, self._pipeline.habits)
            if right.gap is None:
                right.gap = spacing.input_gap(left, right, their_habits)
            if right.gap is None:
                right.gap = spacing.usual_gap(words, index, self._pipeline.language, self._is_fragment)

    @cached_property
    def _moses_letters(self) -> frozenset[str]:
        return frozenset(moses_tokenizer(self._pipeline.language).IsAlnum)

    def _is_fragment(self, word: str) -> bool:
        """A pipeline of format 1 makes a token of each letter that Moses does not know."""
        return self._pipeline.format == 1 and len(word) == 1 and word.isalpha() and word not in self._moses_letters

    def _sentences(self, words: Sequence[Word]) -> Iterator[str]:
        """The words joined, and cut where a capital is due. Each part starts with its gap."""
        parts: list[str] = []
        ended = False
        for word in words:
            closes = word.role == CLOSES or word.key in (")", "]")
            if ended and word.gap and not closes:
                yield "".join(parts)
                parts = []
            parts += [word.gap or "", word.text]
            # By character, a stop may be an abbreviation's, which only the case of its word shows.
            ended = (is_stop(word.key) and not self._by_character) or (ended and closes)
        yield "".join(parts)


def _marked_sentences(tokens: Sequence[str]) -> Iterator[range]:
    for is_mark, group in groupby(range(len(tokens)), lambda index: tokens[index] in SENTENCE_MARKS):
        if not is_mark:
            indices = list(group)
            yield range(indices[0], indices[-1] + 1)


def _without_strays(words: Sequence[Word], theirs: Sequence[Word]) -> list[Word]:
    """Leave out a stop that follows a stop, and a combining mark with no letter before it, unless copied so."""
    kept: list[Word] = []
    for word in words:
        if kept:
            stray = word.key == "." and word.gap is None and kept[-1].key.endswith(".")
        else:
            stray = word.is_combining and word.is_mark and not (theirs and theirs[0].key == word.key)
        if not stray:
            kept.append(word)
    return kept


def _spelling(word: Word, opener: Word | None, spellings: Mapping[str, str]) -> str:
    situation = habits.spelling_situation(word, opener)
    if situation is None:
        return word.text
    if not word.is_mark:
        return word.text.replace("'", spellings.get(situation) or "'")
    usual = _ANSWERS.get(opener.text, word.text) if opener and word.key in "\"'" else word.text
    return spellings.get(situation) or usual
