"""The words of a summary or of an input, as they are to be written."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sumtk.text.bpe import JOINER
from sumtk.text.finishing.offers import numeral_spans
from sumtk.text.pipeline import Pipeline
from sumtk.text.source import Source
from sumtk.text.tokenizers import HASH, SPACE, STRAIGHT_QUOTES, TREEBANK
from sumtk.text.tokens import UNKNOWN

OPENS, CLOSES, JOINS = "opens", "closes", "joins"  # what a quotation mark does. An apostrophe joins
_FROM_TREEBANK = {**{token: text for text, token in TREEBANK.items()}, "``": '"', "''": '"', "--": "--"}
_TREEBANK_ROLES = {"``": OPENS, "''": CLOSES}


@dataclass
class Word:
    text: str
    key: str  # the same for all the spellings that the tokenizer makes one
    gap: str | None = None  # the space before it, "" for none, or None while that is not known
    role: str = ""
    copied: bool = False  # it is spelt as in the input

    @property
    def is_mark(self) -> bool:
        """Punctuation, a symbol, or a combining mark by itself."""
        return not any(map(str.isalnum, self.key))

    @property
    def is_combining(self) -> bool:
        return unicodedata.category(self.key[0]).startswith("M") or self.key[0] in "\u200c\u200d"


def _key(text: str, pipeline: Pipeline) -> str:
    key = text.lower()
    if pipeline.tokenizer == "char":
        return key.replace(SPACE, "_")
    if key.isalnum():
        return key
    key = key.translate(STRAIGHT_QUOTES)
    if pipeline.tokenizer == "ptb":
        key = TREEBANK.get(key, key)
        return _FROM_TREEBANK.get(key, key)
    return key


def input_words(source: Source, pipeline: Pipeline) -> list[Word]:
    """The source's words with their gaps. A masked numeral is one word, as it is in a summary."""
    spans = numeral_spans(source, pipeline) if pipeline.mask_digits else []
    inside_numeral = {position for span in spans for position in range(span.start + 1, span.stop)}
    ends: dict[int, int] = {}  # of each word, by its start
    word_start = 0
    for start, surface in dict(zip(source.starts, source.whole_surface, strict=True)).items():
        if surface == " ":
            continue
        if start not in inside_numeral:
            word_start = start
        ends[word_start] = start + len(surface)
    words = []
    end = 0
    for start in ends:
        text = source.text[start : ends[start]]
        words.append(Word(text, _key(text, pipeline), gap=source.text[end:start]))
        end = ends[start]
    return words


def summary_words(tokens: Sequence[str], filled: Mapping[int, str], indices: range, pipeline: Pipeline) -> list[Word]:
    """The words of some of a summary's tokens. A masked or unknown token that is not `filled` is left out."""
    words = []
    gap = None
    for text in _texts(tokens, filled, indices, pipeline):
        if pipeline.tokenizer == "char" and text == SPACE:
            gap = " "
        elif text:
            role = ""
            if pipeline.tokenizer == "ptb":
                role = _TREEBANK_ROLES.get(text, "")
                text = _FROM_TREEBANK.get(text, text)
            words.append(Word(text, _key(text, pipeline), gap, role))
            gap = None
    return words


def _texts(tokens: Sequence[str], filled: Mapping[int, str], indices: range, pipeline: Pipeline) -> Iterator[str]:
    pieces: list[str] = []
    for index in indices:
        token = tokens[index]
        goes_on = bool(pipeline.codes) and token.endswith(JOINER)
        if index in filled:
            pieces.append(filled[index])
        elif token == HASH:
            pieces.append("#")
        elif token != UNKNOWN and not (pipeline.mask_digits and "#" in token):
            pieces.append(token.removesuffix(JOINER) if goes_on else token)
        if not goes_on:
            yield "".join(pieces)
            pieces = []
    yield "".join(pieces)  # a model may leave its last word unfinished
