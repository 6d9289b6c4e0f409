"""The segmenter of bert_abs: a pretrained tokenizer, applied word by word to an ordinary corpus."""

import dataclasses
import json
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sumtk.core.caching import cached
from sumtk.core.hub import FOLDER, Location, read_json
from sumtk.data.corpus import Corpus, Split
from sumtk.data.example import Example
from sumtk.data.segmenter import Lengths, Segmenter
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.pretrained.bert import Bert
from sumtk.text.tokens import SENTENCE_MARKS, UNKNOWN

_WHOLE = "\u2063"  # starts a unit that is a whole word, so that no piece of the tokenizer's can be taken for it
_SPELLINGS = "spellings.json"
_MARKS_OF_A_SENTENCE = 2  # [CLS] and [SEP]


def _has_marks(word: str) -> bool:
    """Accents and vowel signs, which an uncased tokenizer drops."""
    return not word.isascii() and any(
        unicodedata.category(each)[0] == "M" for each in unicodedata.normalize("NFD", word)
    )


class WordPieceSegmenter(Segmenter):
    """Units are the tokenizer's pieces, of any kind: WordPiece, SentencePiece or byte BPE.

    Sentence marks, masked numbers and words that the tokenizer cannot spell stay whole, so that they can be copied
    and restored. `Batch.features["pretrained"]` holds each source unit's id in the pretrained model.
    A source's length is what the encoder reads: its pieces, with [CLS] and [SEP] round each sentence. Models of format
    1, which have no spellings.json, count words instead.
    """

    def __init__(self, name: str, saved: Path | None) -> None:
        self.bert = Bert(Location(str(saved / FOLDER), saved / FOLDER, None)) if saved else Bert.fetch(name)
        self._pieces = cached(self._find_pieces)
        self._counts_pieces = saved is None or (saved / FOLDER / _SPELLINGS).exists()
        self._spellings: dict[str, str] = {}  # of the training targets' words that have marks, by their pieces
        if self._counts_pieces:
            self.longest_source = self.bert.settings.max_position_embeddings
            if saved:
                self._spellings = {key: str(word) for key, word in read_json(saved / FOLDER / _SPELLINGS).items()}

    def vocabulary_for(self, corpus: Corpus, size: int) -> Vocabulary:
        commonest: dict[str, str] = {}
        counted = zip(corpus.vocabulary.words, corpus.vocabulary.target_counts, strict=True)
        for word, count in sorted(counted, key=lambda each: -each[1]):
            if count:
                commonest.setdefault(" ".join(self.split(word)), word)
        self._spellings = {pieces: word for pieces, word in commonest.items() if _has_marks(word)}
        return super().vocabulary_for(corpus, size)

    def save(self, folder: Path) -> None:
        self.bert.save(folder / FOLDER)
        if self._counts_pieces:
            (folder / FOLDER / _SPELLINGS).write_text(json.dumps(self._spellings), encoding="utf-8")

    def _tokenize(self, word: str) -> list[str]:
        return self.bert.tokenizer.encode(" " + word, add_special_tokens=False).tokens

    def _find_pieces(self, word: str) -> list[str]:
        if word == UNKNOWN or word in SENTENCE_MARKS:
            return [word]
        pieces = self._tokenize(word)
        return [_WHOLE + word] if "#" in word or not pieces or self.bert.tokens["unk_token"] in pieces else pieces

    def split(self, word: str) -> list[str]:
        return self._pieces(word)

    def _lengths_by_word(self, example: Example) -> np.ndarray:
        """What the encoder would read if the source ended after each word."""
        pieces = np.cumsum([len(self.split(word)) for word in example.source])
        return pieces + _MARKS_OF_A_SENTENCE * (np.array(example.sentences) + 1)

    def source_length(self, example: Example) -> int:
        if not (self._counts_pieces and example.source):
            return len(example.source)
        return int(self._lengths_by_word(example)[-1])

    def survey(self, split: Split, name: str) -> Lengths:
        if not self._counts_pieces:
            return super().survey(split, name)
        sources = np.array([self.source_length(split[at]) for at in range(len(split))], np.int64)
        return Lengths(sources, split.targets.lengths)

    def cut(self, example: Example, source_len: int, target_len: int) -> Example:
        example = example.cut(source_len, target_len)
        if not (self._counts_pieces and example.source):
            return example
        words = max(1, int(np.count_nonzero(self._lengths_by_word(example) <= source_len)))
        return dataclasses.replace(example.cut(words, target_len), complete=example.complete)

    def pretrained_id(self, unit: str) -> int:
        if unit.startswith(_WHOLE):  # a masked number is read as a number of its shape
            unit = next(iter(self._tokenize(unit[1:].replace("#", "1"))), UNKNOWN)
        return self.bert.ids.get(unit, self.bert.ids[self.bert.tokens["unk_token"]])

    def segment(self, example: Example) -> tuple[Example, Sequence[int]]:
        origins = [at for at, word in enumerate(example.source) for _ in self.split(word)]
        segmented = dataclasses.replace(
            example,
            source=[unit for word in example.source for unit in self.split(word)],
            target=[unit for word in example.target for unit in self.split(word)],
            sentences=[example.sentences[at] for at in origins],
            tags={kind: [tags[at] for at in origins] for kind, tags in example.tags.items()},
        )
        return segmented, origins

    def features(self, example: Example) -> dict[str, list[int]]:
        return {"pretrained": [self.pretrained_id(unit) for unit in example.source]}

    def _decode(self, units: Sequence[str]) -> str:
        decoder = self.bert.tokenizer.decoder
        return decoder.decode(list(units)) if decoder else " ".join(units)

    def _continues(self, unit: str) -> bool:
        """Whether a unit goes on with the word before it."""
        if unit not in self.bert.ids:
            return False
        is_part_of_a_word = all(unicodedata.category(each)[0] in "LMN" for each in unit)
        return unit.startswith("##") or (is_part_of_a_word and " " not in self._decode(["a", unit]))

    def join(self, units: list[str], source: Sequence[str]) -> tuple[list[str], Sequence[int]]:
        """Pieces that spell a word of the source become that word, with the punctuation and accents that it has."""
        in_source = {tuple(self.split(word)): word for word in reversed(source)}
        longest = max(map(len, in_source), default=0)
        word_ends = [end for end in range(1, len(units) + 1) if end == len(units) or not self._continues(units[end])]
        words = []
        starts = []
        start = 0
        while start < len(units):
            if units[start] in self.bert.ids:
                # The tokenizer cuts "u.s." at its stops, so the longest run that is a word of the source comes first.
                ends = word_ends[bisect_right(word_ends, start) :]
                matches = [end for end in ends if end - start <= longest and tuple(units[start:end]) in in_source]
                end = matches[-1] if matches else ends[0]
                word = in_source.get(tuple(units[start:end])) or self._spell(units[start:end])
            else:
                end = start + 1
                word = units[start].removeprefix(_WHOLE)
            if word:
                words.append(word)
                starts.append(start)
            start = end
        return words, starts

    def _spell(self, pieces: Sequence[str]) -> str:
        return self._spellings.get(" ".join(pieces)) or "".join(self._decode(pieces).replace("#", "").split())
