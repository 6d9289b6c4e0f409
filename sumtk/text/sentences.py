"""Where a sentence ends. No other module decides that.

- `number_sentences` is the rule for a model's tokens. Stored corpora and models depend on it, so it never changes.
- `split_sentences` is the rule for whole texts, raw or tokenized, in preprocessing and in scoring.
  `split_finely` goes on to split long quotations and brackets, for the baselines, long texts and limits.
- `is_stop`, `ends_sentence` and `has_final_stop` serve finished text. For all three, a stop is what Unicode calls a
  sentence terminal, and closing quotes and brackets may follow it.
- `seems_several_sentences` is a quick guess, good enough for a warning.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import groupby, pairwise
from typing import Any

from sumtk.text.tokenizers import is_unspaced
from sumtk.text.tokens import SENTENCE_END, SENTENCE_MARKS, SENTENCE_START

FULL_STOPS = frozenset(".!?。！？")
_TAG = re.compile(r"</?t>")
_CLOSING_TAG = re.compile(r"\s*</t>")
_SPACED_STOP = re.compile(r"\s[.!?]+(?!\S)")
_ATTACHED_COMMA = re.compile(r"[^\W\d][,;]\s")
_ATTACHED_STOP = re.compile(r"[^\W\d]{5}[.!?](?!\S)")
_STOP = r"\p{Sentence_Terminal}"
_QUOTE = r"\p{Quotation_Mark}"
_CLOSERS = rf"(?:\s?(?:{_QUOTE}|\p{{Close_Punctuation}}))*"
_OPENERS = rf"(?:(?:{_QUOTE}|[\p{{Open_Punctuation}}¿¡])\s?)*"
_CHINESE_OR_JAPANESE = r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uff65ー]"
_LONGEST_ENDING = 12  # a stop, with the marks between it and the next word
_LONGEST_ABBREVIATION = 4
_LONG_SENTENCE = 300  # characters
_INNER_END = re.compile(r"(?:\s[.!?]|\w{4}[.!?])\s+(?:\S+\s+){3}|[。！？].{8}")
_ANNOUNCING = re.compile(
    r"(?i)(?<![\w.])(?:approx|appr|incl|excl|esp|viz|cf|vs|e\.g|i\.e|avg|abt|attn|prof|mrs?|dr|bzw|inkl|zzgl|ggf|vgl)\.$"
    r"|(?<![\w.])(?-i:Ms|Mx|Hon|Rev|Sen|Rep|Gov|Gen|Capt|Lt|Sgt|Col)\.$"
)
_BEFORE_AMOUNT = re.compile(
    r"(?i)(?<![\w.])(?:est|ca|c|max|min|nos|nr|tel|ext|figs?|vol|ch|sec|para|pp?|ref|eq|rs|env"
    r"|jan|feb|aug|sept?|oct|nov|dec)\.$"
)
_TOKENIZED_END = re.compile(r"(?<!\S)[.!?。！？](?:\s+(?:[.!?。！？)\]”’»」]|''?|-[rR][rRsS][bB]-))*(?!\S)")


def number_sentences(tokens: Iterable[str]) -> tuple[list[str], list[int]]:
    """A source's tokens without sentence marks, and the number of each one's sentence, from 0.

    In a source with no marks, a sentence ends at a token that is a full stop, `!` or `?`.
    """
    tokens = list(tokens)
    marked = SENTENCE_START in tokens
    words = []
    numbers = []
    number = -1
    ended = True
    for token in tokens:
        if token in SENTENCE_MARKS:
            ended = True
            continue
        if ended:
            number += 1
        words.append(token)
        numbers.append(number)
        ended = not marked and token in FULL_STOPS
    return words, numbers


def marked_sentences(text: str) -> list[str]:
    """The pieces between `<t>` tags and line breaks."""
    if SENTENCE_START in text or SENTENCE_END in text:
        lines = text.replace(SENTENCE_START, "\n").replace(SENTENCE_END, "\n").split("\n")
        return list(filter(None, map(str.strip, lines)))
    return [line for line in text.split("\n") if line]  # not stripped: the script's limits count the spaces


def unmarked(text: str) -> str:
    """The text on one line, without its tags."""
    return " ".join(marked_sentences(text))


def sentences_of(text: str, split: bool, language: str = "en") -> list[str]:
    """The marked sentences, or with `split` those found in a text that has no marks."""
    marked = marked_sentences(text)
    return split_sentences(text, language) if split and len(marked) == 1 and not _TAG.search(text) else marked


def split_sentences(text: str, language: str = "en") -> list[str]:
    """Split raw or tokenized text. Only white space and `<t>` tags are lost, and marked boundaries are kept."""
    sentences = []
    for line in marked_sentences(text):
        ends = _tokenized_ends(line) if _is_tokenized(line) else _raw_ends(line, language)
        sentences += [line[start:end].strip() for start, end in zip([0, *ends], [*ends, len(line)], strict=True)]
    return [sentence for sentence in sentences if sentence]


def split_finely(text: str, language: str = "en") -> list[str]:
    """As `split_sentences`, but also inside long quotations and brackets. One stray mark can enclose many pages.

    It knows more abbreviations too, which `split_sentences` cannot learn without changing stored pipelines.
    """
    sentences = []
    for sentence in split_sentences(text, language):
        ends = _raw_ends(_without_pairs(sentence), language) if len(sentence) > _LONG_SENTENCE else []
        sentences += [sentence[start:end].strip() for start, end in pairwise([0, *ends, len(sentence)])]
    groups: list[list[str]] = []
    position = 0
    for sentence in filter(None, sentences):
        start = text.index(sentence, position)
        gap = text[position:start]
        if groups and gap == " " and _goes_on(groups[-1][-1], sentence):
            groups[-1].append(sentence)
        else:
            groups.append([sentence])
        position = start + len(sentence)
    return [" ".join(group) for group in groups]


def ends_in_abbreviation(text: str) -> bool:
    """Whether its final stop is that of a word which announces another, such as `approx.`"""
    return bool(_ANNOUNCING.search(text[-_LONGEST_ENDING:]))


def _goes_on(sentence: str, following: str) -> bool:
    is_amount = following[0].isdigit() or unicodedata.category(following[0]) == "Sc"
    return ends_in_abbreviation(sentence) or (is_amount and bool(_BEFORE_AMOUNT.search(sentence[-_LONGEST_ENDING:])))


def sentence_ends(text: str, sentences: Iterable[str]) -> list[int]:
    """Where each of the `sentences` that `text` was split into ends in it, after its closing tag if it has one."""
    ends = []
    position = 0
    for sentence in sentences:
        position = text.index(sentence, position) + len(sentence)
        if tag := _CLOSING_TAG.match(text, position):
            position = tag.end()
        ends.append(position)
    return ends


def joined_sentences(sentences: Iterable[str]) -> str:
    """With a space between them, unless their script has none."""
    return "".join(each if is_unspaced(each[-1]) else each + " " for each in sentences).rstrip()


def is_stop(word: str) -> bool:
    """Whether a tokenizer's word ends a sentence. The tokenizer has left an abbreviation's stop on its word."""
    return bool(unicode_pattern(_STOP).fullmatch(word))


def ends_sentence(word: str, following: str) -> bool:
    """Whether a sentence ends in what is `following` a word of running text, up to the next word."""
    if following[:1] == "." and following[1:].isspace() and _may_be_abbreviation(word):
        return False
    return bool(unicode_pattern(rf"{_STOP}{_CLOSERS}\s{_OPENERS}$").search(following[-_LONGEST_ENDING:]))


def opens_quotation_or_aside(preceding: str) -> bool:
    """Whether the next word may have a capital as if it began a sentence: after `said, "` or after a dash."""
    return bool(unicode_pattern(rf"[:,]\s{_QUOTE}\s?$|(?:--|[—–]|\s-)\s*$").search(preceding[-_LONGEST_ENDING:]))


def has_final_stop(sentence: str) -> bool:
    return bool(unicode_pattern(rf"(?:{_STOP}|…){_CLOSERS}$").search(sentence[-_LONGEST_ENDING:]))


def full_stop_for(sentence: str, example: str) -> str:
    """The stop that a sentence lacks: the one that the text `example` uses most, or else that of its script."""
    stops = Counter(unicode_pattern(rf"(?!\.){_STOP}|(?<=\p{{Cased}}{{2}})\.(?!\S)").findall(example))
    last = sentence[-1:]
    for stop, _ in stops.most_common():
        if not re.search("QUESTION|EXCLAMATION|INTERROBANG", unicodedata.name(stop, "")):
            return stop
    if unicode_pattern(r"\p{Line_Break=SA}").match(last):  # Thai and its kin end a sentence with a space
        return ""
    return "。" if unicode_pattern(_CHINESE_OR_JAPANESE).match(last) else "."


def with_stops_for_marks(tokens: Iterable[str]) -> list[str]:
    """The words without their sentence marks. Where there are several sentences, each ends in a stop."""
    sentences = [list(words) for is_mark, words in groupby(tokens, SENTENCE_MARKS.__contains__) if not is_mark]
    if len(sentences) > 1:
        endings = " ".join(words[-1] for words in sentences)
        for words in sentences:
            if not has_final_stop(" ".join(words[-2:])):
                words[-1] += full_stop_for(words[-1], endings)
    return [word for words in sentences for word in words]


def seems_several_sentences(text: str) -> bool:
    """Whether a stop is followed by a few more words."""
    return bool(_INNER_END.search(text))


@cache
def unicode_pattern(pattern: str) -> Any:
    import regex  # slow to import, and the English protocols of ROUGE do without

    return regex.compile(pattern, regex.VERSION1)


def _may_be_abbreviation(word: str) -> bool:
    return "." in word or (word.istitle() and len(word) <= _LONGEST_ABBREVIATION)


def _is_tokenized(line: str) -> bool:
    attached = len(_ATTACHED_COMMA.findall(line)) + len(_ATTACHED_STOP.findall(line))
    return len(_SPACED_STOP.findall(line)) > attached


def _tokenized_ends(line: str) -> list[int]:
    # The tokenizer has already told full stops from abbreviations. The library, made for raw text, would take
    # the stretch between two apostrophe tokens for a quotation and miss every end inside it.
    return [end.end() for end in _TOKENIZED_END.finditer(line)]


def _raw_ends(line: str, language: str) -> list[int]:
    from sentencex import get_sentence_boundaries

    # Both changes keep every position: `#.#` is a number, and the library refuses lone surrogates.
    plain = line.replace("#", "0").encode("utf-8", "replace").decode("utf-8")
    starts = [found["start_index"] for found in get_sentence_boundaries(re.split("[-_]", language)[0].lower(), plain)]
    return [start for start in starts if 0 < start < len(line) and not _inside_word(line, start)]


def _without_pairs(text: str) -> str:
    """No quotes or brackets, with every position kept. One before a word becomes a capital, so stays with that word."""
    mark = rf"[{_QUOTE}\p{{Open_Punctuation}}\p{{Close_Punctuation}}`<>]"
    text = unicode_pattern(rf"(?<!\S){mark}+(?=\w)|(?<=\w){mark}(?=\w)").sub(lambda found: "A" * len(found[0]), text)
    return str(unicode_pattern(mark).sub(" ", text))


def _inside_word(line: str, position: int) -> bool:
    around = line[position - 1 : position + 1]
    return around.isascii() and not any(character.isspace() for character in around)
