"""Finished text from the tokens of a model that was trained on raw text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from sumtk.finishing.casing import Recaser
from sumtk.sentences import has_final_stop
from sumtk.text.bpe import JOINER
from sumtk.text.source import Source
from sumtk.text.tokenizers import HASH, SPACE, TREEBANK, UNSPACED
from sumtk.text.tokens import SENTENCE_MARKS, UNKNOWN

_FROM_TREEBANK = {**{token: text for text, token in TREEBANK.items()}, "``": '"', "''": '"', "--": "--"}
# What Moses is shown in place of tokens that it does not know, to space them alike.
_STAND_INS = {"``": "(", "''": ")", "n't": "'nt", "N'T": "'nt", "…": ".", "«": "(", "»": ")"}
_UNSPACED = re.compile(f"[{UNSPACED}]")
_STOP_AFTER_WORD = re.compile(r"(?<=[^. ]{4}[.!?]) ")  # a shorter word is likely an abbreviation


class _Word(NamedTuple):
    token: str  # as the model knows it
    text: str


class Finisher:
    def __init__(self, tokenizer: str, language: str, pieces: bool, masked: bool, casing: str | None) -> None:
        self._tokenizer, self._language, self._pieces, self._masked = tokenizer, language, pieces, masked
        self._recase = None if casing is None else Recaser(casing)

    @cached_property
    def _moses(self) -> Any:
        from sacremoses import MosesDetokenizer

        return MosesDetokenizer(self._language)

    def __call__(self, tokens: Sequence[str], filled: Mapping[int, str], source: Source) -> str:
        """`filled` has the input's spelling for masked and unknown tokens. Those that it lacks are left out."""
        spacing = self._spacing(source)
        groups = groupby(self._words(tokens, filled), lambda word: word.token in SENTENCE_MARKS)
        marked = [list(words) for is_mark, words in groups if not is_mark]
        sentences = []
        for words in marked:
            texts = [text for text in map(str.strip, self._sentences(words, spacing)) if text]
            if len(marked) > 1 and texts and not has_final_stop(texts[-1]):
                texts[-1] = texts[-1].rstrip(",;:") + ("。" if _UNSPACED.match(texts[-1][-1]) else ".")
            sentences += texts
        if self._recase:
            sentences = self._recase(sentences, source.text)
        line = "".join(text if _UNSPACED.match(text[-1]) else text + " " for text in sentences)
        return " ".join(line.split())

    def _words(self, tokens: Sequence[str], filled: Mapping[int, str]) -> Iterator[_Word]:
        token = text = ""
        for index, piece in enumerate(tokens):
            if piece in SENTENCE_MARKS:
                yield from [_Word(token, text)] * bool(text) + [_Word(piece, piece)]
                token = text = ""
                continue
            goes_on = self._pieces and piece.endswith(JOINER)
            piece = piece[: -len(JOINER)] if goes_on else piece
            lost = piece == UNKNOWN or (self._masked and "#" in piece)
            token, text = token + piece, text + filled.get(index, "" if lost else "#" if piece == HASH else piece)
            if not goes_on or index + 1 == len(tokens):
                if text:
                    yield _Word(token, _FROM_TREEBANK.get(text, text) if self._tokenizer == "ptb" else text)
                token = text = ""

    def _spacing(self, source: Source) -> dict[tuple[str, str], bool]:
        """For each pair of neighbouring words in the input, whether a space ever came between them."""
        words, inside = [], False
        for token, word, spaced in zip(source.tokens, source.words, source.spaced, strict=True):
            if not inside:
                words.append((word.lower().replace("’", "'"), spaced))
            inside = self._pieces and token.endswith(JOINER)
        spacing: dict[tuple[str, str], bool] = {}
        for (left, _), (right, spaced) in pairwise(words):
            spacing[left, right] = spaced or spacing.get((left, right), False)
        return spacing

    def _sentences(self, words: list[_Word], spacing: Mapping[tuple[str, str], bool]) -> Iterator[str]:
        """The words joined, and cut where a capital is due."""
        if self._tokenizer == "char":
            yield from _STOP_AFTER_WORD.split("".join(word.text for word in words).replace(SPACE, " "))
            return
        text, ended, previous = "", False, ""
        for word, gap in zip(words, self._gaps(words, spacing), strict=True):
            if ended and gap:
                yield text
                text, ended = "", False
            if word.text != "." or not previous.endswith("."):  # an abbreviation's stop ends the sentence too
                text += " " * gap + word.text
            ended = word.text in (".", "!", "?") or (ended and previous == "." and word.text in ('"', "'"))
            previous = word.text
        yield text

    def _gaps(self, words: list[_Word], spacing: Mapping[tuple[str, str], bool]) -> list[bool]:
        """Whether a space comes before each word."""
        texts = [word.text for word in words]
        gaps = self._moses_gaps(words)
        for index, (left, right) in enumerate(pairwise(texts), 1):
            before, after = texts[max(index - 2, 0)], texts[min(index + 1, len(texts) - 1)]
            if (
                "/" in (left, right)
                or (left == "<" and ">" in texts[index + 1 : index + 6])
                or (right == ">" and "<" in texts[max(index - 6, 0) : index])
                or (left == ":" and before[-1].isdigit() and right[0].isdigit())
                or (left == "#" and right[0].isdigit())
                or (left == "&" and len(before) <= 2 and len(right) == 1)
                or (right == "&" and len(left) <= 2 and len(after) == 1)
                or _UNSPACED.search(left[-1] + right[0])
            ):
                gaps[index] = False
            elif gaps[index] and '"' not in (left, right):  # the input can only close a gap: C#, US$5, 3.5%-4%
                gaps[index] = spacing.get((left.lower(), right.lower()), True)
        return gaps

    def _moses_gaps(self, words: list[_Word]) -> list[bool]:
        shown = [_STAND_INS.get(word.token, word.text.replace("@", "a")) for word in words]
        line, position, gaps = self._moses.detokenize(shown, unescape=False), 0, []
        for word in shown:
            gaps.append(line[position : position + 1] == " ")
            position += gaps[-1] + len(word)
        return gaps
