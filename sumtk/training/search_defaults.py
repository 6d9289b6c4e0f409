"""The search that a new model stores for `generate`: its paper's, made to suit a sample of its training pairs."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sumtk.core.options import flag
from sumtk.data.segmenter import Segmenter
from sumtk.data.vocabulary import EOS, PAD, UNK
from sumtk.models.absent import changed_search_defaults, stored_search
from sumtk.models.base import Model
from sumtk.summarizing.limits import FEWEST_WORDS
from sumtk.training.batches import SplitBatches

_SAMPLE_SIZE = 5000
_LONGEST_NGRAM = 4
# Shares of the training summaries.
_HARDLY_EVER = 0.01
_RARELY = 0.1  # a model repeats itself far more often than that, so a ban mends more than it breaks
_MOSTLY = 0.5
_UNKNOWN_PENALTY = 10.0
# For a word of the source, and for the word that follows the last one there. Chosen on four corpora's validation data.
_SOURCE_BONUSES = (0.5, 0.5, 0.0, 0.0)
_FEW_PAIRS = 100_000
# Shares of the summaries' tokens that are in their source. Above the second, a model needs no telling.
_MUCH_COPYING = (0.5, 0.95)


class _Pair(NamedTuple):
    """In the model's own ids, without padding or the end marker."""

    source: list[int]
    target: list[int]
    words: Sequence[str]  # of the target
    is_shortened: bool  # its source is worth shortening, and its target is shorter


def choose_search(model: Model, data: SplitBatches, thresholded: bool) -> dict[str, Any]:
    """`thresholded` says that an earlier sumtk made the corpus's rare words unknown."""
    sample = _sample(data)
    vocabulary = model.vocabulary
    common = stored_search({}) if data.options.search_defaults == "paper" else changed_search_defaults()
    search = {**common, **model.search_defaults, **_length_limits(sample, vocabulary.segmenter)}
    if data.options.search_defaults == "paper" or not model.reads_source:
        return search

    # A model of headlines that was trained from nothing has no minimum to speak of, and no stories to tell.
    may_invent = vocabulary.segmenter.spells_numbers or search["min_len"] >= FEWEST_WORDS
    if may_invent and np.mean([not pair.is_shortened for pair in sample]) <= _RARELY:
        search["shorten"] = True

    targets = [pair.target for pair in sample]
    counted: Sequence[Sequence[Hashable]] = targets
    if vocabulary.segmenter.spells_numbers:
        search["block_repeats"] = True
        counted = [pair.words for pair in sample]  # as the ban then does
    papers_ngram = search.get("no_repeat_ngram_size", 0)
    if papers_ngram and _share_repeating(counted, papers_ngram, vocabulary.sentence_marks) > _MOSTLY:
        search["no_repeat_ngram_size"] = papers_ngram = 0
    if vocabulary.segmenter.own_vocabulary:  # a pretrained decoder has none of the faults that the rest is for
        return search

    if ngram := ngram_to_block(targets, vocabulary.sentence_marks):
        search["no_repeat_ngram_size"] = min(ngram, papers_ngram or ngram)
    # Otherwise UNK stands for a rare word of the source, which generate can put back.
    if model.head.copies and not thresholded and any(UNK in target for target in targets):
        search.setdefault("unkpen", _UNKNOWN_PENALTY)
    # With little to learn from, a model's own wording is its weakest part, and the source's phrases read better.
    is_small_corpus_of_sentences = ngram > 0 and len(data.usable) < _FEW_PAIRS
    if model.head.copies and is_small_corpus_of_sentences and _copies_much(sample):
        search.setdefault("extractive_weights", list(_SOURCE_BONUSES))
    return search


def _sample(data: SplitBatches) -> list[_Pair]:
    chosen = data.spread(_SAMPLE_SIZE)
    sample = []
    for part in np.array_split(chosen, len(chosen) // 256 + 1):
        batch = data.batcher(data.examples(part))
        for source, target, example in zip(batch.source.tolist(), batch.targets.tolist(), batch.examples, strict=True):
            is_shortened = len(example.source) >= max(FEWEST_WORDS, len(example.target) + 1)
            sample.append(_Pair(_unpadded(source), _unpadded(target), example.target, is_shortened))
    return sample


def _unpadded(ids: Sequence[int]) -> list[int]:
    return [each for each in ids if each not in (PAD, EOS)]


def _length_limits(sample: Sequence[_Pair], segmenter: Segmenter) -> dict[str, int]:
    """From the 1st percentile to the longest of the targets."""
    lengths = [len(pair.target) for pair in sample]
    longest = max(1, *lengths)
    if segmenter.own_vocabulary:  # it knows when to stop, and a rare name or a date can take many pieces
        longest = min(2 * longest, segmenter.longest_target or 2 * longest)
    return {"min_len": max(1, int(np.percentile(lengths, 1))), "max_len": longest}


def _copies_much(sample: Sequence[_Pair]) -> bool:
    copied = 0
    for pair in sample:
        source = set(pair.source)
        copied += sum(token in source for token in pair.target)
    least, most = _MUCH_COPYING
    return least <= copied / max(1, sum(len(pair.target) for pair in sample)) <= most


def ngram_to_block(targets: Sequence[Sequence[int]], marks: Collection[int]) -> int:
    """The size of the shortest n-gram that summaries rarely repeat, or 0 if repeating is in their nature."""
    doubling = np.mean([_doubles_a_token(target) for target in targets])
    if doubling > _RARELY:  # letters, digits or symbols, not sentences of words
        return 0
    shortest = 1 if doubling <= _HARDLY_EVER else 2
    for size in range(shortest, _LONGEST_NGRAM + 1):
        if _share_repeating(targets, size, marks) <= _RARELY:
            return size
    return 0


def _doubles_a_token(target: Sequence[int]) -> bool:
    """Two unknown words are seldom the same word."""
    return any(token == following != UNK for token, following in pairwise(target))


def _share_repeating(targets: Sequence[Sequence[Hashable]], size: int, marks: Collection[int]) -> float:
    """As in search, an n-gram that holds a sentence mark may recur."""
    exempt = set(marks)
    repeating = 0
    for target in targets:
        ngrams = zip(*(target[start:] for start in range(size)), strict=False)
        counted = [ngram for ngram in ngrams if exempt.isdisjoint(ngram)]
        if len(set(counted)) < len(counted):
            repeating += 1
    return repeating / len(targets)


def as_flags(search: Mapping[str, Any]) -> str:
    """The search as it would be typed after `sumtk generate`."""
    parts = []
    for name, value in search.items():
        if isinstance(value, bool):
            parts.append(flag(name if value else f"no_{name}"))
        elif isinstance(value, list | tuple):
            parts += [f"{flag(name)} {each}" for each in value]
        else:
            parts.append(f"{flag(name)} {value}")
    return " ".join(parts)
