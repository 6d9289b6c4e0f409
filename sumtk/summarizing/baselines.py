"""Choosing a text's sentences, by their place or by their LexRank, within a length."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sumtk.core.options import option
from sumtk.summarizing.limits import Limit
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import BLANK, Summary
from sumtk.text.cleaning import clean
from sumtk.text.pipeline import check_language
from sumtk.text.sentences import split_finely
from sumtk.text.tokenizers import is_unspaced

_USUAL_SENTENCES = 3


@dataclass(frozen=True)
class BaselineOptions:
    baseline: Literal["lead", "lexrank"] | None = option(
        None, "Use no model: take each text's first sentences, or its most central."
    )
    sentences: int | None = option(
        None,
        f"Most sentences to take. By default {_USUAL_SENTENCES}, or as many as fit --max-words or --max-chars.",
        min=1,
        needs=("--baseline", lambda options: options.baseline),
    )
    language: str = option(
        "en", "The texts' language code, for finding sentences.", needs=("--baseline", lambda options: options.baseline)
    )

    def __post_init__(self) -> None:
        check_language(self.language)


def extract(text: str | Sequence[str], options: BaselineOptions, lengths: GenerateOptions) -> Summary:
    """`text` may be the list of its sentences. Of `lengths`, only `max_words` and `max_chars` count."""
    if isinstance(text, str):
        sentences = split_finely("\n".join(map(clean, text.split("\n"))), options.language)
    else:
        sentences = [sentence for sentence in map(clean, text) if sentence]
    if not sentences:
        return BLANK
    limit = Limit.of(lengths)
    most = options.sentences or (len(sentences) if lengths.max_words or lengths.max_chars else _USUAL_SENTENCES)
    is_lead = options.baseline == "lead"
    order = range(len(sentences)) if is_lead else _by_lexrank(sentences)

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
        return Summary(limit.whole_words(sentences[order[0]]), None, None, True, [])
    return Summary(_joined(sentences[at] for at in sorted(chosen)), None, None, False, [])


def _by_lexrank(sentences: Sequence[str]) -> list[int]:
    """Their numbers, best first. Of equals the earlier wins, and a sentence that the text repeats is listed once."""
    from sumtk.summarizing.lexrank import lexrank, words_of  # its patterns are slow to compile

    scores = lexrank([words_of(sentence) for sentence in sentences])
    firsts: dict[str, int] = {}
    for number in np.argsort(-scores.round(11), kind="stable").tolist():
        firsts.setdefault(sentences[number], number)
    return list(firsts.values())


def _joined(sentences: Iterable[str]) -> str:
    return "".join(each if is_unspaced(each[-1]) else each + " " for each in sentences).rstrip()
