"""The options of a search. A model stores its own as the defaults of `generate`."""

import math
from dataclasses import dataclass
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.core.options import Needs, option

_SAMPLING: Needs = ("--sampling", lambda options: options.sampling)
_BEAM: Needs = ("beam search, which --sampling replaces", lambda options: not options.sampling)
# A search is stored only in part, so every option that shapes a model's summaries has a meaning where it is absent:
# the value that gives what sumtk did before it had the option. Never change one.
IF_ABSENT: dict[str, Any] = {
    "beam": 5,
    "lenpen": 1.0,
    "lenpen_offset": 0.0,
    "no_repeat_ngram_size": 0,
    "block_repeats": False,
    "shortlist": 0,
    "extractive_weights": (),
    "sampling": False,
    "temperature": 1.0,
    "sampling_topk": 0,
    "sampling_topp": 1.0,
    "early_stopping": False,
    "unkpen": 0.0,
    "shorten": False,
}


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    beam: int = option(5, "Beam width; 1 is greedy.", min=1, max=10_000, needs=_BEAM)
    nbest: int = option(1, "Summaries to give for each input.", min=1, max=10_000)
    lenpen: float = option(
        1.0, "Rank by log-probability / length^LENPEN. More favours longer summaries.", min=-9, max=9
    )
    lenpen_offset: float = option(0.0, "Use (OFFSET + length) / (OFFSET + 1) as that length.", min=0)
    min_len: int = option(1, "Fewest tokens in a summary.", min=0, max=10_000)
    max_len: int = option(100, "Most tokens in a summary.", min=1, max=10_000)
    shorten: bool = option(
        False, "Keep each summary shorter than its input. A text of under ten words comes back as it is."
    )
    no_repeat_ngram_size: int = option(0, "Never repeat an n-gram of this size; 0 allows repeats.", min=0)
    block_repeats: bool = option(
        False, "For t5 and bart: no loops or repeated sentences, and an n-gram ban that counts words and spares names."
    )
    shortlist: int = option(0, "Choose among the N most frequent target words and the source's own; 0 is exact.", min=0)
    extractive_weights: tuple[float, ...] = option(
        (), "ABS+ bonuses for a source unigram, bigram, trigram and reordering: give it four times, or see sumtk tune."
    )
    sampling: bool = option(False, "Draw summaries at random instead of searching.")
    temperature: float = option(
        1.0, "Below 1 sharpens the distribution; above 1 flattens it.", min=1e-3, needs=_SAMPLING
    )
    sampling_topk: int = option(0, "Draw among the K likeliest tokens only; 0 is all.", min=0, needs=_SAMPLING)
    sampling_topp: float = option(
        1.0, "Draw among the fewest tokens that hold this much probability.", min=1e-6, max=1, needs=_SAMPLING
    )
    seed: int = option(1, "Seed of the draws.", min=0, max=math.inf, needs=_SAMPLING)
    early_stopping: bool = option(
        False, "Stop as soon as BEAM summaries have ended, even if an unfinished one is ahead.", needs=_BEAM
    )
    unkpen: float = option(0.0, "Subtract this from the log-probability of UNK. More gives fewer of them.")
    lm_weight: float = option(
        0.0,
        "With --lm: add the language model's log-probabilities, times this. 0.05 unless tune chose another.",
        min=0,
        max=10,
    )
    cuda_graphs: bool = option(False, "On a GPU, replay each step of the search as a CUDA graph.", needs=_BEAM)

    def __post_init__(self) -> None:
        if self.min_len > self.max_len:
            raise SumtkError(f"--min-len {self.min_len} is above --max-len {self.max_len}.")
        if self.nbest > self.beam and not self.sampling:
            raise SumtkError(f"--nbest {self.nbest} needs a --beam of at least that, not {self.beam}.")
        if len(self.extractive_weights) not in (0, 4):
            raise SumtkError(f"--extractive-weights takes four values, not {len(self.extractive_weights)}.")

    def penalty(self, length: int) -> float:
        """What a summary's log-probability is divided by. `length` counts EOS."""
        return ((self.lenpen_offset + max(length, 1)) / (self.lenpen_offset + 1)) ** self.lenpen
