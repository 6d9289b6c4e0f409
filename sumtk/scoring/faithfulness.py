"""Faithfulness: how far a source entails each sentence of its summary, by a natural language inference (NLI) model.

A sentence's score is its highest probability of entailment by any one window of the source. A summary's is the mean
over its sentences.
"""

import math
import re
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from sumtk.core.errors import SumtkError
from sumtk.core.progress import progress
from sumtk.scoring.judging_model import JudgingModel, encodable
from sumtk.scoring.measured import Measured
from sumtk.scoring.other_measures import MeasureOptions, Texts
from sumtk.scoring.signature import hash_references, signature_line
from sumtk.text.alphabet import is_foreign
from sumtk.text.sentences import sentences_of, split_sentences

ENGLISH = "facebook/bart-large-mnli"
_PAIRS_AT_ONCE = 256  # of a window and a sentence
_LEAST_ROOM = 32  # the tokens that a window must leave for a summary's sentence


class Piece(NamedTuple):
    """A sentence, or a part of one that is too long."""

    text: str
    tokens: int


class Faithfulness:
    def __init__(self, options: MeasureOptions, texts: Texts) -> None:
        self._sources = texts.sources
        self._language = texts.language
        self._window = options.faithfulness_window
        if options.faithfulness_model is None and is_foreign(texts.sources):
            raise SumtkError(
                f"The sources are not in English, which is all that {ENGLISH} knows. "
                "Give --faithfulness-model an entailment classifier for their language."
            )
        name = ENGLISH if options.faithfulness_model is None else options.faithfulness_model
        self._judge = JudgingModel(name, "--faithfulness-model", options.device)
        self._tokenizer = self._judge.tokenizer
        self._tokenizer.split_special_tokens = True  # a literal </s> is text
        self._label = _entailment_label(self._judge.config.id2label, name)
        both = self._judge.longest - self._tokenizer.num_special_tokens_to_add(pair=True)
        self._room = both - self._window
        if self._room < _LEAST_ROOM:
            raise SumtkError(
                f"'{name}' reads {self._judge.longest:,} tokens, for a window and a sentence "
                f"together. Give a --faithfulness-window of at most {both - _LEAST_ROOM:,}."
            )
        self._model = self._judge.load("AutoModelForSequenceClassification")
        parts = {
            "model": name,
            "revision": self._judge.revision,
            "window": self._window,
            "split": self._language,
            "sources": hash_references([[source] for source in texts.sources]),
        }
        self._signature = signature_line(parts)

    def measure(self, summaries: Sequence[str]) -> Measured:
        scores: list[float] = []
        waiting: list[tuple[list[str], list[str]]] = []
        with progress("Faithfulness", len(summaries), "summaries") as advance:
            for number, (summary, source) in enumerate(zip(summaries, self._sources, strict=True), start=1):
                claims = self._pieces(sentences_of(encodable(summary), True, self._language), self._room)
                sentences = self._pieces(split_sentences(encodable(source), self._language), self._window)
                waiting.append((windows(sentences, self._window), [claim.text for claim in claims]))
                pairs = sum(len(premises) * len(claimed) for premises, claimed in waiting)
                if max(pairs, len(waiting)) >= _PAIRS_AT_ONCE or number == len(summaries):
                    scores += self._entailment(waiting)
                    advance(len(waiting))
                    waiting = []
        return Measured(self._signature, 100 * np.array(scores)[:, None])

    def pitfalls(self, summaries: Sequence[str]) -> list[str]:
        return []

    def _pieces(self, sentences: list[str], most: int) -> list[Piece]:
        """A sentence of over `most` tokens is cut into parts of about equal length, between words where it can be."""
        pieces = []
        for sentence in filter(None, map(str.strip, sentences)):
            spaced = " " + sentence  # as it will stand in a window, which changes the first word's tokens
            found = self._tokenizer(spaced, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
            starts = [start for start, _ in found["offset_mapping"]]
            first = 0
            while first < len(starts):
                last = _end_of_part(spaced, starts, first, most)
                text = spaced[starts[first] if first else 0 : starts[last] if last < len(starts) else None]
                pieces.append(Piece(text.strip(), last - first))
                first = last
        return pieces

    @torch.inference_mode()
    def _entailment(self, examples: list[tuple[list[str], list[str]]]) -> list[float]:
        """The score of each example, which is its source's windows and its summary's sentences."""
        every = ((premise, claim) for premises, claims in examples for premise in premises for claim in claims)
        pairs = list(dict.fromkeys(every))
        # Joined or cut sentences can come to a token or two more than they were counted as.
        encoded = [dict(self._tokenizer(*pair, truncation=True, max_length=self._judge.longest)) for pair in pairs]
        entailment: dict[tuple[str, str], float] = {}
        for places, batch in self._judge.batches(encoded):
            chances = self._model(**batch).logits.softmax(dim=-1)[:, self._label].tolist()
            entailment.update(zip([pairs[place] for place in places], chances, strict=True))
        return [
            fmean(max(entailment[premise, claim] for premise in premises) for claim in claims)
            if premises and claims
            else 0.0
            for premises, claims in examples
        ]


def windows(sentences: Sequence[Piece], size: int) -> list[str]:
    """Runs of whole sentences of up to `size` tokens. Any two neighbours that fit in a window share one."""
    found = []
    current: list[Piece] = []
    used = 0
    for sentence in sentences:
        if used + sentence.tokens > size:
            found.append(current)
            current = current[-1:] if current[-1].tokens + sentence.tokens <= size else []
            used = sum(piece.tokens for piece in current)
        current.append(sentence)
        used += sentence.tokens
    return [" ".join(piece.text for piece in window) for window in [*found, current] if window]


def _end_of_part(text: str, starts: list[int], first: int, most: int) -> int:
    """Where the part that begins at the token `first` ends. `starts` holds each token's place in `text`."""
    left = len(starts) - first
    if left <= most:
        return len(starts)
    even = first + math.ceil(left / math.ceil(left / most))
    for end in range(even, (first + even) // 2, -1):
        if " " in text[max(starts[end] - 1, 0) : starts[end] + 1]:  # a token's span may include its space
            return end
    return even


def _entailment_label(labels: dict[int, str], name: str) -> int:
    found = [int(index) for index, label in labels.items() if re.fullmatch("entail(ment|ed|s)?", label.lower())]
    if len(found) != 1 or len(labels) < 2:
        raise SumtkError(
            f"'{name}' is not an entailment classifier: its labels are {', '.join(list(labels.values())[:5])}. "
            f"Give a --faithfulness-model that has the label 'entailment', such as {ENGLISH}."
        )
    return found[0]
