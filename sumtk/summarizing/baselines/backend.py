"""Choosing a text's sentences, by their place or by their LexRank, within a length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.core.options import Field, fields
from sumtk.summarizing.backend import Passage, Request
from sumtk.summarizing.limits import Limit
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import BLANK, Summary
from sumtk.text.cleaning import clean
from sumtk.text.pipeline import check_language
from sumtk.text.sentences import joined_sentences, split_finely
from sumtk.text.tokenizers import is_unspaced

_USUAL_SENTENCES = 3
_LONGEST_SENTENCE = Limit(words=2000, characters=2000)  # more is a text without full stops
# A baseline always reads the whole text and answers at once, so `long` and `batch_size` ask for what it does anyway.
_OPTIONS = ("sentences", "max_words", "max_chars", "long", "batch_size")


@dataclass(frozen=True, kw_only=True)
class Sentences(Passage):
    sentences: list[str]


class Baseline:
    name = "--baseline, which uses no model"
    accepted: Mapping[str, Field] = {name: fields(GenerateOptions)[name] for name in _OPTIONS}
    tokenized = False
    writes_pieces = False
    reads_tags = False
    instructable = False

    def __init__(self, method: str, language: str) -> None:
        check_language(language)
        self.language = language
        self.defaults: Mapping[str, Any] = {"batch_size": 1}
        self._is_lead = method == "lead"

    def settle(self, options: GenerateOptions) -> GenerateOptions:
        return options

    def read(self, request: Request, options: GenerateOptions) -> Sentences:
        if isinstance(request.text, str):
            sentences = split_finely("\n".join(map(clean, request.text.split("\n"))), self.language)
        else:
            sentences = [sentence for sentence in map(clean, request.text) if sentence]
        answer = None if sentences else BLANK
        return Sentences(
            number=request.number, text=joined_sentences(sentences), length=1, answer=answer, sentences=sentences
        )

    def split(self, passage: Sentences, options: GenerateOptions) -> list[Sentences]:
        return [passage]

    def write(self, passages: Sequence[Sentences], options: GenerateOptions, traces: bool) -> list[list[Summary]]:
        return [[_extract(each.sentences, self._is_lead, options)] for each in passages]


def _extract(sentences: Sequence[str], is_lead: bool, options: GenerateOptions) -> Summary:
    limit = Limit.of(options)
    most = options.sentences or (len(sentences) if options.max_words or options.max_chars else _USUAL_SENTENCES)
    try:
        order = range(len(sentences)) if is_lead else _by_lexrank(sentences)
    except SumtkError as error:
        return Summary("", error=str(error))

    chosen: list[int] = []
    words = 0
    characters = 0
    for number in order:
        sentence = sentences[number]
        gap = 1 if chosen and not all(is_unspaced(each[-1]) for each in (sentence, sentences[chosen[-1]])) else 0
        if words + len(sentence.split()) <= limit.words and characters + gap + len(sentence) <= limit.characters:
            chosen.append(number)
            words += len(sentence.split())
            characters += gap + len(sentence)
        elif is_lead or chosen:  # going on would fill the rest with whatever is short
            break
        if len(chosen) == most:
            break
    if not chosen:
        return Summary(limit.whole_words(sentences[order[0]]), cut=True)
    taken = [sentences[at] for at in sorted(chosen)]
    if not (options.max_words or options.max_chars):
        for place, sentence in enumerate(taken):
            if not _LONGEST_SENTENCE.fits(sentence):
                return Summary(joined_sentences([*taken[:place], _LONGEST_SENTENCE.whole_words(sentence)]), cut=True)
    return Summary(joined_sentences(taken))


def _by_lexrank(sentences: Sequence[str]) -> list[int]:
    """Their numbers, best first. Of equals the earlier wins, and a sentence that the text repeats is listed once."""
    from sumtk.summarizing.baselines.lexrank import lexrank, words_of  # its patterns are slow to compile

    scores = lexrank([words_of(sentence) for sentence in sentences])
    firsts: dict[str, int] = {}
    for number in np.argsort(-scores.round(11), kind="stable").tolist():
        firsts.setdefault(sentences[number], number)
    return list(firsts.values())
