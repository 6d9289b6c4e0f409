"""The way back from a model's tokens to a line of output."""

import re
from collections.abc import Container, Sequence
from functools import cached_property

import numpy as np

from sumtk.finishing import restoring
from sumtk.finishing.finisher import Finisher
from sumtk.sentences import with_stops_for_marks
from sumtk.text.pipeline import Pipeline
from sumtk.text.source import Source
from sumtk.text.tokens import UNKNOWN


class Writer:
    """`known` is the model's vocabulary: an unknown word is then sought first among the input's words outside it.

    Attention is [tokens, source tokens], or None from a model that has none.
    """

    def __init__(self, pipeline: Pipeline, known: Container[str] | None = None) -> None:
        self._pipeline, self._known = pipeline, known

    def is_number(self, token: str) -> bool:
        return self._pipeline.mask_digits and "#" in token

    def allowed_numbers(self, source: Source) -> set[str] | None:
        """The masked numbers whose digits `source` can supply, or None if any may be written."""
        pipeline = self._pipeline
        if not pipeline.mask_digits:
            return None
        numbers = restoring.numbers_in(source)
        if not pipeline.raw and not re.search(r"\d", source.text) and (pipeline.arrived_masked or numbers):
            return None
        return set(numbers)

    def needs_attention(self, tokens: Sequence[str], source: Source, *, replace_unk: bool) -> bool:
        if (self._pipeline.raw or replace_unk) and UNKNOWN in tokens:
            return True
        return self._pipeline.mask_digits and restoring.has_choice_of_numbers(tokens, source)

    def line(
        self,
        tokens: Sequence[str],
        source: Source,
        attention: np.ndarray | None,
        *,
        bare: bool = False,
        replace_unk: bool = False,
    ) -> str:
        filled = self._fill(tokens, source, attention, bare, replace_unk)
        if self._pipeline.verbatim and not bare:
            words = (filled.get(at, token) for at, token in enumerate(tokens) if token != UNKNOWN or at in filled)
            return self._pipeline.plain(with_stops_for_marks(words))
        if self._pipeline.raw and not bare:
            return self._finisher(tokens, filled, source)
        return self._pipeline.plain([filled.get(at, token) for at, token in enumerate(tokens)], keep_spaces=True)

    def labels(
        self, tokens: Sequence[str], source: Source, attention: np.ndarray | None, *, bare: bool, replace_unk: bool
    ) -> list[str]:
        """Each token by itself, with the digits or the word that `line` puts in its place."""
        filled = self._fill(tokens, source, attention, bare, replace_unk)
        return [filled.get(at) or self._pipeline.plain([token]) or token for at, token in enumerate(tokens)]

    def _fill(
        self, tokens: Sequence[str], source: Source, attention: np.ndarray | None, bare: bool, replace_unk: bool
    ) -> dict[int, str]:
        """The input's words for masked and unknown tokens, by index."""
        if attention is not None and attention.shape != (len(tokens), len(source.tokens)):
            raise ValueError(f"attention of {attention.shape} for {len(tokens)} by {len(source.tokens)} tokens")
        pipeline = self._pipeline
        filled = restoring.restore_numbers(tokens, source, attention) if pipeline.mask_digits and not bare else {}
        if replace_unk or (pipeline.raw and not bare):
            filled |= restoring.fill_unknowns(tokens, source, attention, self._known, bool(pipeline.codes))
        return filled

    @cached_property
    def _finisher(self) -> Finisher:
        pipeline = self._pipeline
        casing = pipeline.casing if pipeline.lowercase else None
        return Finisher(pipeline.tokenizer, pipeline.language, bool(pipeline.codes), pipeline.mask_digits, casing)
