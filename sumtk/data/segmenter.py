"""Between a corpus's words and the units that a model reads and writes."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.data.example import Example

if TYPE_CHECKING:
    from sumtk.data.automaton import Automaton
    from sumtk.data.corpus import Corpus, Split
    from sumtk.data.vocabulary import Vocabulary

log = logging.getLogger("sumtk")
NO_WORD = -1  # the origin of a unit that comes from no word of the source, such as a piece of the prompt


class Lengths(NamedTuple):
    """Of every pair of a split, before cutting, in the units that the length limits count."""

    sources: np.ndarray
    targets: np.ndarray


class Segmenter:
    """It owns a model's vocabulary, its lengths and its way back to words.

    This one keeps words whole. A pretrained model brings its own, which cuts them into pieces.
    """

    own_vocabulary: "Vocabulary | None" = None  # if it has one, the corpus's words play no part in the model's
    control_units: Mapping[str, int] = {}  # units that stand for BOS or EOS inside a source
    prompt: str | None = None  # the text that goes round each source
    spells_numbers = False  # whether a number is written in several units, rather than as one masked word
    shortest_source = 1  # the least that --max-source-len can be
    longest_source: int | None = None  # the most units that the model can read, if it has such a limit
    longest_target: int | None = None

    # The vocabulary

    def vocabulary_for(self, corpus: "Corpus", size: int) -> "Vocabulary":
        """The vocabulary of a new model that is to learn from `corpus`."""
        return corpus.vocabulary.for_model(size, self, corpus.min_count)

    def split(self, word: str) -> list[str]:
        return [word]

    def save(self, folder: Path) -> None:
        """Store, in a model's folder, whatever it takes to make this segmenter again."""

    # Lengths

    def source_limit(self, asked: int) -> int:
        """`--max-source-len`, lowered if the model cannot read so much."""
        if asked < self.shortest_source:
            raise SumtkError(
                f"The prompt leaves no room for a text. Give --max-source-len {self.shortest_source} or more."
            )
        if self.longest_source is None or asked <= self.longest_source:
            return asked
        log.warning("The model has %d positions, so sources are cut there and not at %d.", self.longest_source, asked)
        return self.longest_source

    def source_length(self, example: Example) -> int:
        return len(example.source)

    def survey(self, split: "Split", name: str) -> Lengths:
        """Measure a split before training, train first, and log whatever its user should know about it."""
        return Lengths(split.sources.lengths, split.targets.lengths)

    def cut(self, example: Example, source_len: int, target_len: int) -> Example:
        """The example, still in words, with each side within its limit."""
        return example.cut(source_len, target_len)

    # From words to units

    def for_training(self, example: Example) -> Example:
        """The pair with its target as the model should learn to write it."""
        return example

    def segment(self, example: Example) -> tuple[Example, Sequence[int]]:
        """The example in the model's units, and for each unit of the source, the position of its word."""
        return example, range(len(example.source))

    def features(self, example: Example) -> dict[str, list[int]]:
        """Further integers for each source unit of a segmented example, which the model finds in `Batch.features`."""
        return {}

    def unspellable(self, example: Example) -> str:
        """The characters of the source that the model cannot read."""
        return ""

    def refusal(self, example: Example) -> str | None:
        """Why the model cannot summarize this source at all, and what can. None if it can."""
        return None

    # From units back to words

    def barred(self, example: Example) -> list[int]:
        """The ids that spell nothing in a summary of this source."""
        return []

    def number_automaton(self, examples: Sequence[Example]) -> "Automaton | None":
        """If `spells_numbers`: the rule that lets each summary have only the amounts of its source."""
        return None

    def join(self, units: list[str], source: Sequence[str]) -> tuple[list[str], Sequence[int]]:
        """The words that `units` spell, and the position of each word's first unit. `source` is in words."""
        return units, range(len(units))
