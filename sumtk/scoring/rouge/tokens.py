"""From sentences to the tokens that ROUGE counts: limits, tokenizing and stemming."""

import re
from typing import NamedTuple

from sumtk.scoring.rouge.protocols import RougeSettings
from sumtk.scoring.rouge.stemmer import stemmer
from sumtk.text.cleaning import normalize
from sumtk.text.sentences import unicode_pattern

UNKNOWN_WORD = re.compile(r"<unk>|<UNK>|(?<![A-Za-z0-9])UNK(?![A-Za-z0-9])")
# A table for bytes.translate: letters in lower case, digits as they are, and a space for all else.
_ASCII_WORDS = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256)).lower()
_CHARACTER = re.compile(r"<unk>|\S")
_ASCII_SPACE = re.compile(r"\s+", re.ASCII)
# Scripts that put no space between words. Line-break class SA is Thai, Lao, Khmer, Burmese and their kin.
UNSPACED_LETTER = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]&&[\p{L}\p{N}]]"
Text = list[str]  # its sentences


class Tokens(NamedTuple):
    """The script's two views of a text. They hold the same tokens unless there is a byte limit."""

    flat: list[str]
    sentences: list[list[str]]


def ascii_words(text: str) -> list[str]:
    return text.encode("ascii", "replace").translate(_ASCII_WORDS).decode("ascii").split()


def characters(text: str) -> list[str]:
    return _CHARACTER.findall(UNKNOWN_WORD.sub("<unk>", text))


def fold_case(text: str, language: str = "en") -> str:
    """Unicode's caseless form. `İ` is always the capital of `i`, and in Turkic languages `I` is that of `ı`."""
    text = normalize("NFKC", text)
    if has_dotless_i(language):
        text = text.replace("I", "ı")
    return normalize("NFKC", text.casefold().replace("i\u0307", "i"))


def has_dotless_i(language: str) -> bool:
    return re.split("[-_]", language)[0].lower() in ("tr", "az")  # the languages that Unicode's SpecialCasing names


def unicode_words(text: str, language: str = "en") -> list[str]:
    letter = rf"[[\p{{L}}\p{{N}}]--{UNSPACED_LETTER}]"
    pattern = unicode_pattern(rf"{UNSPACED_LETTER}\p{{M}}*|{letter}[{letter}\p{{M}}\p{{Join_Control}}]*")
    return pattern.findall(fold_case(text, language))


def words_of(sentence: str, settings: RougeSettings) -> list[str]:
    if settings.tokens == "unicode":
        return unicode_words(sentence, settings.language)
    return ascii_words(sentence) if settings.tokens == "ascii" else characters(sentence)


def tokenize(sentences: list[str], settings: RougeSettings) -> Tokens:
    def tokens_of(sentence: str) -> list[str]:
        words = words_of(sentence, settings)
        return list(map(stemmer(settings.wordnet), words)) if settings.stem else words

    if settings.byte_limit:
        flat, cut = _limit_bytes(sentences, settings.byte_limit)
        return Tokens(tokens_of(flat), list(map(tokens_of, cut)))
    if settings.word_limit:
        sentences = limit_words(sentences, settings.word_limit)
    split = list(map(tokens_of, sentences))
    return Tokens([token for sentence in split for token in sentence], split)


def limit_words(sentences: list[str], budget: int) -> list[str]:
    kept = []
    for sentence in sentences:
        # As in Perl's split, a leading space gives an empty word that uses up budget.
        words = _ASCII_SPACE.split(sentence)
        while words and not words[-1]:
            words.pop()
        kept.append(" ".join(words[:budget]))
        budget -= len(words)
        if budget <= 0:
            break
    return kept


def _limit_bytes(sentences: list[str], limit: int) -> tuple[str, list[str]]:
    """The flat view's text and the sentence view's. The script never reduces the budget of the second."""
    flat = []
    cut = []
    budget = limit
    for sentence in sentences:
        encoded = sentence.encode("utf-8", "replace")
        if budget > 0:
            flat.append(encoded[:budget].decode("utf-8", "ignore"))
            budget -= len(encoded)
        cut.append(encoded[:limit].decode("utf-8", "ignore"))
        if len(encoded) >= limit:
            break
    return " ".join(flat), cut


def word_ends(line: str, settings: RougeSettings) -> list[int]:
    """Where each unit of length ends: words as spaces part them, or characters where a script has no spaces."""
    word = r"\S" if settings.tokens == "characters" else rf"{UNSPACED_LETTER}\p{{M}}*|[\S--{UNSPACED_LETTER}]+"
    return [found.end() for found in unicode_pattern(f"{UNKNOWN_WORD.pattern}|{word}").finditer(line)]
