"""The way back from a model's tokens to a line of output."""

import re
from collections.abc import Container, Iterable, Sequence
from functools import cached_property

import numpy as np

from sumtk.text.finishing.casing import names_in
from sumtk.text.finishing.finisher import Finisher
from sumtk.text.finishing.fit import Fit
from sumtk.text.finishing.restoring import NumberRestorer
from sumtk.text.finishing.unknowns import fill_unknowns
from sumtk.text.pipeline import Pipeline
from sumtk.text.sentences import with_stops_for_marks
from sumtk.text.source import Source
from sumtk.text.tokens import UNKNOWN


class Writer:
    """`known` is the model's vocabulary: an unknown word is then sought first among the input's words outside it.

    Attention is [tokens, source tokens], or None from a model that has none.
    """

    def __init__(self, pipeline: Pipeline, known: Container[str] | None = None) -> None:
        self._pipeline = pipeline
        self._known = known

    def is_number(self, token: str) -> bool:
        return self._pipeline.mask_digits and "#" in token

    def barred_numbers(self, numbers: Iterable[str], source: Source) -> list[str]:
        """Those of the masked words `numbers` that `source` has no digits for. A suffix or particle is no obstacle."""
        if not self._limits_numbers(source):
            return []
        restorer = self._restorer(source)
        return [word for word in numbers if not restorer.can_fill(word)]

    def _limits_numbers(self, source: Source) -> bool:
        pipeline = self._pipeline
        if not pipeline.mask_digits:
            return False
        if pipeline.raw or re.search(r"\d", source.text):
            return True
        return not (pipeline.arrived_masked or any("#" in token for token in source.tokens))

    def needs_attention(self, tokens: Sequence[str], source: Source, *, replace_unk: bool) -> bool:
        if (self._pipeline.raw or replace_unk) and UNKNOWN in tokens:
            return True
        return any(map(self.is_number, tokens)) and self._restorer(source).has_choice(tokens)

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
        written = [filled.get(at, token) for at, token in enumerate(tokens)]
        return self._pipeline.plain([text for text in written if text], keep_spaces=True)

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
        fit = Fit(tokens, source, attention)
        filled: dict[int, str] = {}
        if not bare and any(map(self.is_number, tokens)):
            filled |= self._restorer(source).restore(fit)
        if replace_unk or (self._pipeline.raw and not bare):
            filled |= fill_unknowns(fit, self._known, self._pipeline)
        return filled

    def _restorer(self, source: Source) -> NumberRestorer:
        return NumberRestorer(source, self._pipeline, self._names)

    @cached_property
    def _names(self) -> frozenset[str]:
        return names_in(self._pipeline.casing)

    @cached_property
    def _finisher(self) -> Finisher:
        return Finisher(self._pipeline)
