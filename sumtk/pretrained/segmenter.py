"""The segmenter of T5 and BART: whole texts, inside a prompt, through the model's own tokenizer."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sumtk.data.automaton import Automaton
from sumtk.data.corpus import Corpus, Split
from sumtk.data.example import Example
from sumtk.data.segmenter import NO_WORD, Lengths, Segmenter
from sumtk.data.vocabulary import BOS, EOS, FIRST_WORD, UNK, Vocabulary
from sumtk.errors import SumtkError
from sumtk.pretrained.capitals import CaseFromSource, is_in_capitals
from sumtk.pretrained.pieces import Controls, Piece, Pieces
from sumtk.pretrained.published import Published
from sumtk.pretrained.whole_numbers import WholeNumbers
from sumtk.progress import progress
from sumtk.sentences import with_stops_for_marks
from sumtk.text.pipeline import Pipeline
from sumtk.text.tokens import UNKNOWN, escape, unescape

log = logging.getLogger("sumtk")
PLACE = "{text}"
_START, _END = "\0start", "\0end"
_SOURCES_FOR_CASE = 20_000
_MOST_PIECES_OF_A_WORD = 16  # a longer word, as in a script without spaces, may be cut inside
_MOST_CHARACTERS_OF_A_PIECE = 200
_NEIGHBOURS = 4  # pieces on each side that tell one unknown piece from another


class _Read(NamedTuple):
    """The pieces of a prompt with a text in it. Those of the text count their characters from its start."""

    before: list[Piece]
    inside: list[Piece]
    after: list[Piece]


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
        if prompt.count(PLACE) != 1:
            raise SumtkError(f'--prompt must hold {PLACE} once, where each text goes, as in "summarize: {PLACE}".')
        self.published = published
        self.controls = controls
        self.prompt = prompt
        self.pieces = Pieces(published.tokenizer, size, controls, published.origin.name)
        self.own_vocabulary = Vocabulary(self.pieces.names[FIRST_WORD:], segmenter=self)
        self.pipeline = Pipeline(tokenizer="verbatim", lowercase=False, mask_digits=False)
        self._opening = [] if controls.start_of_text is None else [_START]
        self._positions = positions
        self._keep_capitals = keep_capitals
        self._recase: CaseFromSource | None = None
        self._read = lru_cache(1024)(self._read_afresh)

    # The vocabulary

    def vocabulary_for(self, corpus: Corpus, size: int) -> Vocabulary:
        self.pipeline = corpus.pipeline
        if not corpus.pipeline.verbatim:
            log.warning(
                f"The text of {corpus.folder} is tokenized, lowercased or masked, and {self.published.origin.name} was "
                "pretrained on text as written. For raw text, preprocess --tokenizer verbatim gives better summaries."
            )
        return super().vocabulary_for(corpus, size)

    def save(self, folder: Path) -> None:
        self.published.save(folder)

    # Words and text

    def _text(self, words: Sequence[str]) -> str:
        return " ".join("UNK" if word == UNKNOWN else unescape(word) for word in words)

    def _words(self, text: str) -> list[str]:
        unknown = None if self.pipeline.verbatim else "UNK"
        return [UNKNOWN if word == unknown else escape(word) for word in text.split()]

    def _read_afresh(self, text: str) -> _Read:
        """The whole is encoded at once, since a word's pieces depend on what stands next to it."""
        before, after = self.prompt.split(PLACE)
        read = _Read([], [], [])
        for piece in self.pieces.encode(before + text + after):
            if piece.end <= len(before):
                read.before.append(piece)
            elif piece.start >= len(before) + len(text):
                read.after.append(piece)
            else:
                read.inside.append(Piece(piece.id, max(0, piece.start - len(before)), piece.end - len(before)))
        return read

    def _source_length(self, text: str) -> int:
        return len(self._opening) + sum(map(len, self._read(text))) + 1

    # Lengths

    def check_limits(self, source_len: int, target_len: int, target_flag: str) -> None:
        if source_len < (least := self._source_length("") + 4):
            raise SumtkError(f"The prompt leaves no room for a text. Give --max-source-len {least} or more.")
        if self._positions is None:
            return
        limits = {"--max-source-len": (source_len, self._positions), target_flag: (target_len, self.longest_target)}
        for flag, (asked, most) in limits.items():
            if most is not None and asked > most:
                raise SumtkError(f"{flag} can be at most {most} for {self.published.origin.name}, not {asked}.")

    @property
    def longest_target(self) -> int | None:
        return None if self._positions is None else self._positions - len(self.controls.decoder_prefix)

    def source_length(self, example: Example) -> int:
        return self._source_length(self._text(example.source))

    def cut(self, example: Example, source_len: int, target_len: int) -> Example:
        """The source is cut inside its text, so that the prompt stays whole."""
        example = example.cut(source_len, target_len)  # every word has a piece, so no more words can fit
        source = self._text(example.source)[: source_len * _MOST_CHARACTERS_OF_A_PIECE]
        while source and (excess := self._source_length(source) - source_len) > 0:
            source = _shortened(source, self._read(source).inside, excess)
        target = self._text(example.target)
        while target and (excess := len(pieces := self.pieces.encode(target)) - target_len) > 0:
            target = _shortened(target, pieces, excess)
        words = self._words(source)
        complete = example.complete and target == self._text(example.target)
        return Example(words, example.sentences[: len(words)], self._words(target), complete=complete)

    def survey(self, split: Split, name: str) -> Lengths:
        if self._recase is None and not self._keep_capitals:
            sample = range(0, len(split), len(split) // _SOURCES_FOR_CASE + 1)
            self._recase = CaseFromSource(self._text(split[at].source) for at in sample)
        lengths = Lengths(np.zeros(len(split), np.int64), np.zeros(len(split), np.int64))
        in_capitals = 0
        words_left_out = 0
        unspellable: Counter[str] = Counter()
        with progress(f"measuring {name}", len(split), "pairs") as advance:
            for at in range(len(split)):
                example = split[at]
                pair = self.for_training(example)
                lengths.sources[at] = self.source_length(pair) if pair.source else 0
                lengths.targets[at] = len(self.pieces.encode(self._text(pair.target)))
                given = self._text(with_stops_for_marks(example.target))
                if is_in_capitals(given, self._text(example.source)):
                    in_capitals += 1
                words_left_out += len(given.split()) - len(pair.target)
                unspellable.update(self.unspellable(example) + self._unknown_characters(given))
                advance(1)

        if in_capitals and not self._keep_capitals:
            log.warning(
                f"{name}: {in_capitals:,} targets are in capitals, which the tokenizer cuts into scraps, so they take "
                "their source's case. --keep-capitals leaves them as they are."
            )
        if unspellable:
            commonest = " ".join(character for character, _ in unspellable.most_common(10))
            log.warning(
                f"{name}: the tokenizer cannot spell {unspellable.total():,} characters: {commonest}. A summary can "
                f"only take them from its source, so {words_left_out:,} target words with others are left out."
            )
        return lengths

    # From words to pieces

    def for_training(self, example: Example) -> Example:
        source = self._text(example.source)
        target = self._text(with_stops_for_marks(example.target))
        if self._recase and is_in_capitals(target, source):
            target = self._recase(target, source)
        words = self._words(target)
        if unwritable := set(self._unknown_characters(target)) - set(source):
            words = [word for word in words if unwritable.isdisjoint(word)]
        return Example(example.source, example.sentences, words)

    def segment(self, example: Example) -> tuple[Example, Sequence[int]]:
        names = self.pieces.names
        text = self._text(example.source)
        read = self._read(text)
        before = self._opening + [names[piece.id] for piece in read.before]
        after = [names[piece.id] for piece in read.after] + [_END]
        # A piece belongs to the word of its last character, and a space to the word that follows it.
        word_ends = list(accumulate(len(word) + 1 for word in text.split(" ")))
        owners = [min(bisect_right(word_ends, piece.end), len(word_ends) - 1) for piece in read.inside]
        origins = [NO_WORD] * len(before) + owners + [NO_WORD] * len(after)
        segmented = Example(
            source=before + [names[piece.id] for piece in read.inside] + after,
            sentences=[0] * len(origins),
            target=[names[piece.id] for piece in self.pieces.encode(self._text(example.target))],
            complete=example.complete,
        )
        return segmented, origins

    def _unknown_characters(self, text: str) -> str:
        return "".join(_covered(text, piece) for piece in self.pieces.encode(text) if piece.id == UNK)

    def unspellable(self, example: Example) -> str:
        text = self._text(example.source)
        return "".join(_covered(text, piece) for piece in self._read(text).inside if piece.id == UNK)

    # From pieces back to words

    def barred(self, example: Example) -> list[int]:
        return self.pieces.silent if self.unspellable(example) else [UNK, *self.pieces.silent]

    @cached_property
    def _whole_numbers(self) -> WholeNumbers:
        return WholeNumbers(self.pieces.texts, masked=self.pipeline.mask_digits)

    def number_automaton(self, examples: Sequence[Example]) -> Automaton:
        return self._whole_numbers.automaton([self._text(example.source) for example in examples])

    def join(self, units: list[str], source: Sequence[str]) -> tuple[list[str], Sequence[int]]:
        """The tokenizer's own decoding, but that an unknown piece becomes the characters that the source has there."""
        assert self.own_vocabulary
        ids = [self.own_vocabulary.ids[unit] for unit in units]
        texts = self.pieces.texts
        # Runs of pieces are decoded together, since one character can take several. A word or an unknown ends a run.
        starts = [at for at, id in enumerate(ids) if not at or texts[id][:1].isspace() or UNK in ids[at - 1 : at + 1]]
        runs = [ids[start:end] for start, end in zip(starts, [*starts[1:], len(ids)], strict=False)]
        text = ""
        word_starts: list[int] = []
        for start, spelt in zip(starts, self.pieces.decode_each(runs), strict=True):
            if ids[start] == UNK:
                spelt = self._unknown_from_source(ids, start, self._text(source))
            goes_on = bool(text[-1:].strip() and spelt[:1].strip())
            word_starts += [start] * (len(spelt.split()) - 1 if goes_on else len(spelt.split()))
            text += spelt
        return self._words(text), word_starts

    def _unknown_from_source(self, ids: list[int], at: int, source: str) -> str:
        """Of the source's unknown pieces, the one with the most neighbours in common with the summary's at `at`."""
        pieces = self._read(source).inside

        def shared(position: int) -> int:
            count = 0
            for direction in (-1, 1):
                for step in range(direction, direction * (_NEIGHBOURS + 1), direction):
                    inside = 0 <= at + step < len(ids) and 0 <= position + step < len(pieces)
                    if not inside or ids[at + step] != pieces[position + step].id:
                        break
                    count += 1
            return count

        unknown = [position for position, piece in enumerate(pieces) if piece.id == UNK]
        return _covered(source, pieces[max(unknown, key=shared)]) if unknown else ""


def _covered(text: str, piece: Piece) -> str:
    return text[piece.start : piece.end].replace(" ", "")


def _shortened(text: str, pieces: Sequence[Piece], excess: int) -> str:
    """`text` without at least its last `excess` pieces, cut between words if a word ends nearby."""
    kept = len(pieces) - excess
    if kept <= 0:
        return ""
    end = min(pieces[kept].start, len(text) - 1)
    space = text.rfind(" ", 0, end + 1)
    if space > 0 and space >= pieces[max(0, kept - _MOST_PIECES_OF_A_WORD)].start:
        return text[:space]
    return text[:end].rstrip("0123456789.,:/ ")  # half a number would count as a number of the source
