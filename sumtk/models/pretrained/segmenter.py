"""The segmenter of T5 and BART: whole texts, inside a prompt, through the model's own tokenizer."""

import logging
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np

from sumtk.core.progress import progress
from sumtk.data.automaton import Automaton
from sumtk.data.corpus import Corpus, Split
from sumtk.data.example import Example
from sumtk.data.segmenter import NO_WORD, Lengths, Segmenter
from sumtk.data.vocabulary import BOS, EOS, FIRST_WORD, UNK, Vocabulary
from sumtk.models.pretrained.capitals import CaseFromSource, is_in_capitals
from sumtk.models.pretrained.pieces import Controls, Pieces
from sumtk.models.pretrained.prompted import PLACE, Prompted
from sumtk.models.pretrained.published import SCRIPTS_KEY, Published
from sumtk.models.pretrained.scripts import scripts_of_texts, scripts_of_vocabulary, unreadable_script
from sumtk.models.pretrained.whole_amounts import WholeAmounts, with_the_sources_figures
from sumtk.text.pipeline import Pipeline
from sumtk.text.sentences import with_stops_for_marks
from sumtk.text.tokens import UNKNOWN, escape, unescape

log = logging.getLogger("sumtk")
_START, _END = "\0start", "\0end"
_SOURCES_SAMPLED = 20_000
_ROOM_FOR_A_WORD = 4  # pieces
_LONGEST_REFILL_TO_REPEAT = 2  # characters, as inside a name
# Flan-T5 learnt headlines from a corpus in which rare words read UNK. It spells that UN, K.
_UNK = re.compile(r"\bUNK\b")
_REASON_FOR_UN = re.compile(r"\bU\.?N|(?i:\bun\b|united nations)")
# What transformers joins to the word before it, if a model's tokenizer says so.
_CLOSES_UP = (".", "?", "!", ",", "n't", "'m", "'s", "'ve", "'re")


@dataclass(frozen=True)
class _Learnt:
    sumtk_scripts: tuple[str, ...] = ()


class WholeTextSegmenter(Segmenter):
    control_units = {_START: BOS, _END: EOS}
    spells_numbers = True
    prompt: str

    def __init__(
        self,
        published: Published,
        size: int,
        controls: Controls,
        positions: int | None,
        prompt: str,
        keep_capitals: bool,
    ) -> None:
        """`size` is the number of embeddings, and `positions` the most pieces that the model can read, if limited."""
        self.published = published
        self.controls = controls
        self.prompt = prompt
        self.pieces = Pieces(published.tokenizer, size, controls, published.origin)
        self.own_vocabulary = Vocabulary(self.pieces.names[FIRST_WORD:], segmenter=self)
        self.pipeline = Pipeline(tokenizer="verbatim", lowercase=False, mask_digits=False)
        self._opening = []
        if controls.start_of_text is not None:
            self._opening = [self.pieces.names[self.pieces.ids[controls.start_of_text]] or _START]
        self._sources = Prompted(self.pieces, prompt, controls=len(self._opening) + 1)
        self._targets = Prompted(self.pieces, PLACE, controls=0)
        self.shortest_source = self._sources.length("") + _ROOM_FOR_A_WORD
        if positions:
            self.longest_source = positions
            self.longest_target = positions - len(controls.decoder_prefix)
        self._keep_capitals = keep_capitals
        self._recase: CaseFromSource | None = None
        self._surveyed = False

    # The vocabulary

    def vocabulary_for(self, corpus: Corpus, size: int) -> Vocabulary:
        self.pipeline = corpus.pipeline
        return super().vocabulary_for(corpus, size)

    def save(self, folder: Path) -> None:
        self.published.save(folder)

    # Words and text

    def _text(self, words: Sequence[str]) -> str:
        return " ".join("UNK" if word == UNKNOWN else unescape(word) for word in words)

    def _words(self, text: str) -> list[str]:
        unknown = None if self.pipeline.verbatim else "UNK"
        return [UNKNOWN if word == unknown else escape(word) for word in text.split()]

    # Lengths

    def source_length(self, example: Example) -> int:
        return self._sources.length(self._text(example.source))

    def cut(self, example: Example, source_len: int, target_len: int) -> Example:
        example = example.cut(source_len, target_len)  # every word has a piece, so no more words can fit
        source = self._words(self._sources.cut(self._text(example.source), source_len))
        target = self._words(self._targets.cut(self._text(example.target), target_len))
        complete = example.complete and target == example.target
        return Example(source, example.sentences[: len(source)], target, complete=complete)

    def survey(self, split: Split, name: str) -> Lengths:
        if not self._surveyed:
            self._learn_from(
                [self._text(split[at].source) for at in range(0, len(split), 1 + len(split) // _SOURCES_SAMPLED)]
            )
        lengths = Lengths(np.zeros(len(split), np.int64), np.zeros(len(split), np.int64))
        in_capitals = 0
        words_left_out = 0
        unspellable: Counter[str] = Counter()
        with progress(f"measuring {name}", len(split), "pairs") as advance:
            for at in range(len(split)):
                example = split[at]
                pair = self.for_training(example)
                lengths.sources[at] = self.source_length(pair) if pair.source else 0
                lengths.targets[at] = self._targets.length(self._text(pair.target))
                given = self._text(with_stops_for_marks(example.target))
                if is_in_capitals(given, self._text(example.source)):
                    in_capitals += 1
                words_left_out += len(given.split()) - len(pair.target)
                unspellable.update(self.unspellable(example) + self._targets.unspellable(given))
                advance(1)

        if in_capitals and not self._keep_capitals:
            log.warning(
                f"{name}: {in_capitals:,} targets are in capitals, which the tokenizer cuts into scraps, so they take "
                "their source's case. --keep-capitals leaves them as they are."
            )
        if unspellable:
            commonest = " ".join(character for character, _ in unspellable.most_common(10))
            message = (
                f"{name}: the model's tokenizer cannot spell some characters, and reads them as unknown "
                f"({unspellable.total():,} in all): {commonest}"
            )
            if words_left_out:
                message += (
                    "\nA target's word that has one is left out of training, unless its source has that word too "
                    f"({words_left_out:,} left out)."
                )
            log.warning(message)
        return lengths

    def _learn_from(self, sources: Sequence[str]) -> None:
        """Note the usual case of the training sources' words, and their scripts."""
        self._surveyed = True
        if not self._keep_capitals:
            self._recase = CaseFromSource(sources)
        if (learnt := self._learnt_scripts) is not None:
            self.published.config[SCRIPTS_KEY] = sorted({*learnt, *scripts_of_texts(sources)})

    # What it can read

    @property
    def _learnt_scripts(self) -> tuple[str, ...] | None:
        return self.published.read_config(_Learnt).sumtk_scripts if SCRIPTS_KEY in self.published.config else None

    @cached_property
    def _published_scripts(self) -> set[str]:
        return scripts_of_vocabulary(self.pieces.texts)

    def refusal(self, example: Example) -> str | None:
        learnt = self._learnt_scripts
        known = None if learnt is None else self._published_scripts.union(learnt)
        if script := unreadable_script(self._text(example.source), self.unspellable(example), known):
            return (
                f"The model cannot read the {script} script. "
                "Use --baseline lead or --baseline lexrank, or a model that was trained on this language."
            )
        return None

    # From words to pieces

    def for_training(self, example: Example) -> Example:
        source = self._text(example.source)
        target = self._text(with_stops_for_marks(example.target))
        if self._recase and is_in_capitals(target, source):
            target = self._recase(target, source)
        words = self._words(target)
        if unwritable := set(self._targets.unspellable(target)) - set(source):
            words = [word for word in words if unwritable.isdisjoint(word)]
        return Example(example.source, example.sentences, words)

    def segment(self, example: Example) -> tuple[Example, Sequence[int]]:
        names = self.pieces.names
        text = self._text(example.source)
        read = self._sources.read(text)
        before = self._opening + [names[piece.id] for piece in read.before]
        after = [names[piece.id] for piece in read.after] + [_END]
        # A piece belongs to the word of its last character, and a space to the word that follows it.
        word_ends = list(accumulate(len(word) + 1 for word in text.split(" ")))
        owners = [min(bisect_right(word_ends, piece.end), len(word_ends) - 1) for piece in read.inside]
        origins = [NO_WORD] * len(before) + owners + [NO_WORD] * len(after)
        segmented = Example(
            source=before + [names[piece.id] for piece in read.inside] + after,
            sentences=[0] * len(origins),
            target=[names[piece.id] for piece in self._targets.read(self._text(example.target)).inside],
            complete=example.complete,
        )
        return segmented, origins

    def unspellable(self, example: Example) -> str:
        return self._sources.unspellable(self._text(example.source))

    # From pieces back to words

    def barred(self, example: Example) -> list[int]:
        barred = list(self.pieces.silent)
        if not self.unspellable(example):
            barred.append(UNK)
        if not _REASON_FOR_UN.search(self._text(example.source)):
            barred += self._starts_of_unk
        return barred

    @cached_property
    def _starts_of_unk(self) -> list[int]:
        """Barring the K alone would leave UN. A fine-tuned model may have learnt to write UNION, and needs that."""
        as_published = self._learnt_scripts == ()
        if self.published.family != "t5" or not as_published:
            return []
        return [id for id, text in enumerate(self.pieces.texts) if text in (" UN", " UNK")]

    @cached_property
    def _whole_amounts(self) -> WholeAmounts:
        return WholeAmounts(self.pieces, masked=self.pipeline.mask_digits)

    def number_automaton(self, examples: Sequence[Example]) -> Automaton:
        return self._whole_amounts.automaton([self._text(example.source) for example in examples])

    def join(self, units: list[str], source: Sequence[str]) -> tuple[list[str], Sequence[int]]:
        """The tokenizer's own decoding, but that an unknown piece becomes the characters that the source has there."""
        assert self.own_vocabulary
        ids = [self.own_vocabulary.ids[unit] for unit in units]
        texts = self.pieces.texts
        # Runs of pieces are decoded together, since one character can take several. A word or an unknown ends a run.
        starts = [at for at, id in enumerate(ids) if not at or texts[id][:1].isspace() or UNK in ids[at - 1 : at + 1]]
        runs = [ids[start:end] for start, end in zip(starts, [*starts[1:], len(ids)], strict=False)]
        given = self._text(source)
        text = ""
        refills: list[str] = []
        word_starts: list[int] = []
        for start, spelt in zip(starts, self.pieces.decode_each(runs), strict=True):
            if ids[start] == UNK:
                spelt = self._sources.behind_unknown(ids, start, given)
                used_up = len(spelt) > _LONGEST_REFILL_TO_REPEAT and refills.count(spelt) >= given.count(spelt)
                if used_up or sum(map(len, refills)) + len(spelt) > len(given):
                    continue
                refills.append(spelt)
            goes_on = bool(text[-1:].strip() and spelt[:1].strip())
            word_starts += [start] * (len(spelt.split()) - 1 if goes_on else len(spelt.split()))
            text += spelt
        words = self._words(with_the_sources_figures(text, given))
        if self.pipeline.verbatim and "UNK" in text and not _UNK.search(given):
            words, word_starts = _without_unk(words, word_starts)
        if self.published.origin.closes_up_punctuation and self.pipeline.verbatim and not self.pieces.is_byte_pair:
            return _closed_up(words, word_starts)
        return words, word_starts


def _without_unk(words: Sequence[str], starts: Sequence[int]) -> tuple[list[str], list[int]]:
    kept = [at for at, word in enumerate(words) if not _UNK.search(word)]
    return [words[at] for at in kept], [starts[at] for at in kept]


def _closed_up(words: Sequence[str], starts: Sequence[int]) -> tuple[list[str], list[int]]:
    joined: list[str] = []
    joined_starts = []
    for word, start in zip(words, starts, strict=True):
        makes_a_number = bool(joined) and joined[-1][-1].isdecimal() and word[1:2].isdecimal()
        if joined and word.startswith(_CLOSES_UP) and not makes_a_number:
            joined[-1] += word
        else:
            joined.append(word)
            joined_starts.append(start)
    return joined, joined_starts
