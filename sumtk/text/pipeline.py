"""The way from a user's text to a model's tokens. It is stored with every text folder, corpus and model."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Literal

from sumtk.core.caching import cached
from sumtk.core.errors import SumtkError
from sumtk.core.files import read_header, write_header
from sumtk.core.options import option
from sumtk.core.schema import check_shape
from sumtk.text import bpe, stored, tokenizers
from sumtk.text.cleaning import clean, clean_keeping_spaces
from sumtk.text.sentences import number_sentences, split_sentences
from sumtk.text.source import Source
from sumtk.text.tags import given_tags, spacy_tags
from sumtk.text.tokens import SENTENCE_END, SENTENCE_MARKS, SENTENCE_START, UNKNOWN, escape, unescape

_DIGIT = re.compile(r"\d")


@dataclass(frozen=True, eq=False)
class PipelineOptions:
    tokenizer: Literal["moses", "ptb", "char", "none", "verbatim"] = option(
        "moses",
        "Moses, Penn Treebank style, characters, none for text that is already tokenized, "
        "or verbatim to keep the text as written, for t5 and bart.",
    )
    language: str = option("en", "The text's language code, for tokenizing, splitting sentences and ROUGE.")
    lowercase: bool = option(True, "Lowercase. Summaries of raw text get their case back from the input.")
    mask_digits: bool = option(True, "Write # for each digit. Summaries get their digits back from the input.")
    split_sentences: bool = option(False, "Find the sentences of sources and targets, and mark them.")
    tags: Literal["files", "spacy"] | None = option(
        None, "Part-of-speech and entity tags: from SOURCE.pos and SOURCE.ner, or from spaCy."
    )


@dataclass(frozen=True, eq=False)
class Pipeline(PipelineOptions):
    codes: str = dataclasses.field(default="", repr=False)  # the BPE merges
    format: int = stored.FORMAT  # as stored. The tokenizers of format 1 cut some words and numerals apart
    # What the training text was like. None of it changes a token.
    script: Literal["latin", "han", "other"] = "latin"  # other is any that needs letters beyond a-z, as Spanish does
    multi_sentence: bool = False
    arrived_masked: bool = False
    casing: str = dataclasses.field(default="", repr=False)  # words in their usual case, commonest first
    habits: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)  # see `finishing.habits`
    spaced_thousands: bool = False  # it writes 12 500 rather than 12,500

    def _identity(self) -> tuple[object, ...]:
        language = self.language if self.tokenizer in ("moses", "ptb") or self.split_sentences else None
        rules = self.format if self.finishes else None  # the other tokenizers are the same in every format
        return self.tokenizer, rules, language, self.lowercase, self.mask_digits, self.split_sentences, self.codes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pipeline) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __getstate__(self) -> dict[str, Any]:
        return dataclasses.asdict(self)  # without the caches

    def save(self, folder: Path) -> None:
        settings = {**dataclasses.asdict(self), "bpe": bool(self.codes)}
        content = {key: settings[key] for key in stored.shape(self.format, self.tokenizer)}
        write_header(folder / "pipeline.json", self.format, content)
        if self.codes:
            (folder / "bpe.codes").write_text(self.codes, encoding="utf-8", newline="\n")

    @classmethod
    def load(cls, folder: Path) -> "Pipeline":
        settings = read_header(folder / "pipeline.json", stored.FORMAT, "folder with a text pipeline", stored.CURE)
        shape = {"format": int, **stored.shape(settings["format"], settings.get("tokenizer"))}
        check_shape(settings, shape, folder / "pipeline.json", stored.CURE)
        if settings.pop("bpe"):
            settings["codes"] = bpe.read_codes(folder / "bpe.codes")
        return cls(**settings)

    @property
    def raw(self) -> bool:
        return self.tokenizer != "none"

    @property
    def verbatim(self) -> bool:
        """Tokens are whatever stands between spaces, unchanged."""
        return self.tokenizer == "verbatim"

    @property
    def finishes(self) -> bool:
        """Tokenizing loses the text's spacing, which summaries have to be given back."""
        return self.raw and not self.verbatim

    @property
    def protocol(self) -> str:
        if self.script == "han" or self.language == "zh" or (self.tokenizer == "char" and self.language == "en"):
            return "lcsts"
        if self.script == "other" or self.language != "en":
            return "unicode"
        return "cnndm" if self.multi_sentence else "gigaword"

    def sentences(self, text: str | Sequence[str]) -> tuple[list[str], bool]:
        """The cleaned sentences of a text, and whether they are known to be sentences, and so get marks."""
        marked = not isinstance(text, str)
        parts = [text] if isinstance(text, str) else text
        if self.split_sentences and not marked:
            parts = parts[0].split("\n")
        cleaned = [part for part in map(clean, parts) if part]
        if not self.raw and any("t>" in part and not {*SENTENCE_MARKS}.isdisjoint(part.split()) for part in cleaned):
            groups = (groupby(part.split(), SENTENCE_MARKS.__contains__) for part in cleaned)
            return [" ".join(words) for is_mark, words in chain.from_iterable(groups) if not is_mark], True
        if self.split_sentences and not marked:
            return [sentence for part in cleaned for sentence in self._split(part)], True
        return cleaned, marked

    def _split(self, text: str) -> list[str]:
        if not self.raw:
            numbered = zip(*number_sentences(text.split()), strict=True)
            return [" ".join(word for word, _ in group) for _, group in groupby(numbered, lambda pair: pair[1])]
        sentences = [part for part in map(str.strip, split_sentences(text, self.language)) if part]
        whole = "".join(sentences).replace(" ", "") == text.replace(" ", "")
        return sentences if whole else [text]

    def _cut(self, sentence: str) -> list[str]:
        if self.tokenizer in ("none", "verbatim"):
            return sentence.split()
        mended = self.format > 1
        if self.tokenizer == "char":
            return tokenizers.characters(sentence, self.mask_digits, mended)
        if self.tokenizer == "ptb":
            return tokenizers.treebank(sentence, self.language, mended)
        return tokenizers.moses(sentence, self.language, mended)

    @cached_property
    def _form(self) -> Callable[[str], str]:
        @cached
        def form(word: str) -> str:
            if self.verbatim:
                return escape(word)
            if word == "UNK":
                return UNKNOWN
            if word == "#" and self.raw and self.mask_digits:
                return tokenizers.HASH
            if self.tokenizer == "ptb":
                word = tokenizers.TREEBANK.get(word, word)
            if self.lowercase and word.lower() not in SENTENCE_MARKS:
                word = word.lower()
            return _DIGIT.sub("#", word) if self.mask_digits else word

        return form

    @cached_property
    def pieces(self) -> Callable[[str], tuple[str, ...]]:
        """A word's tokens: itself, or its BPE pieces."""
        return cached(bpe.Splitter(self.codes)) if self.codes else lambda word: (word,)

    def words(self, sentences: Sequence[str], marked: bool) -> list[str]:
        """The words of `sentences`: their tokens before BPE, without the cost of tracing them to the input."""
        words: list[str] = []
        for sentence in sentences:
            if self.raw or "UNK" in sentence or "T>" in sentence:
                forms = list(map(self._form, self._cut(sentence)))
            else:  # the same, a whole sentence at a time
                sentence = sentence.lower() if self.lowercase else sentence
                forms = (_DIGIT.sub("#", sentence) if self.mask_digits else sentence).split()
            words += (SENTENCE_START, *forms, SENTENCE_END) if marked else forms
        return words

    def encode(self, text: str | Sequence[str], tags: Mapping[str, Sequence[str]] | None = None) -> Source:
        """The tokens of a source, or of the list of its sentences. `tags` has one tag per space-separated word."""
        sentences, marked = self.sentences(text)
        whole = " ".join(sentences)
        by_character: dict[str, list[str]] = {}
        if self.tags == "spacy":
            by_character = spacy_tags(whole, self.language)
        elif self.tags == "files" and tags:
            by_character = given_tags(text if isinstance(text, str) else " ".join(text), tags, marks=not self.raw)

        written = _as_written(text) if self.finishes else whole
        source = Source([], [], [], [], [], written, {kind: [] for kind in by_character})
        position = 0  # in `written`
        letters = 0  # the same, not counting spaces
        for number, sentence in enumerate(sentences):
            for word in self._cut(sentence):
                spaced = written[position].isspace()
                if spaced:
                    position += 1
                size = 0 if self.tokenizer == "char" and word == tokenizers.SPACE else len(word)
                surface = written[position : position + size] or " "
                pieces = self.pieces(self._form(word))
                source.tokens.extend(pieces)
                source.sentences.extend([number] * len(pieces))
                source.surface.extend(_share(surface, pieces))
                source.whole_surface.extend([surface] * len(pieces))
                source.spaced.extend([spaced] + [False] * (len(pieces) - 1))
                source.starts.extend([position] * len(pieces))
                for kind, values in by_character.items():
                    source.tags[kind].extend([values[min(letters, len(values) - 1)]] * len(pieces))
                position += size
                letters += size
        return source if marked else dataclasses.replace(source, sentences=number_sentences(source.tokens)[1])

    def plain(self, tokens: Sequence[str], *, keep_spaces: bool = False) -> str:
        """Tokens as a scorer should see them: whole words, `UNK` for the unknown one, and the sentence marks."""
        words = ["UNK" if token == UNKNOWN else token for token in tokens]
        if self.codes:
            words = bpe.join(words)
        if self.verbatim:
            words = list(map(unescape, words))
        elif self.raw:
            words = ["#" if word == tokenizers.HASH else word for word in words]
        if self.tokenizer == "char" and not keep_spaces:
            if self.protocol != "lcsts":  # scored by word
                spelt = (f" {word} " if word == "UNK" or word in SENTENCE_MARKS else word for word in words)
                return " ".join("".join(spelt).replace(tokenizers.SPACE, " ").split())
            words = [word for word in words if word != tokenizers.SPACE]
        return " ".join(words)


def check_language(language: str) -> None:
    if not re.fullmatch(stored.LANGUAGE, language):
        raise SumtkError(f"--language takes a lowercase code such as en, de or zh, not {language!r}.")


def _as_written(text: str | Sequence[str]) -> str:
    """The cleaned text with its own kinds of space. In a list, a sentence of a script without spaces gets none."""
    parts = [text] if isinstance(text, str) else text
    sentences = [sentence for sentence in map(clean_keeping_spaces, parts) if sentence]
    return "".join(each if tokenizers.is_unspaced(each[-1]) else each + " " for each in sentences).rstrip()


def _share(surface: str, pieces: Sequence[str]) -> list[str]:
    """Cut a word's surface as BPE cut its token."""
    if len(pieces) == 1:
        return [surface]
    stems = [piece[: -len(bpe.JOINER)] for piece in pieces[:-1]] + [pieces[-1]]
    return list(tokenizers.cut_like(surface, stems)) if sum(map(len, stems)) == len(surface) else stems
