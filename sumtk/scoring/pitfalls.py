"""Signs that a score, though computed correctly, is not the one the user is after."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate

from sumtk.scoring.rouge.scorer import Scorer
from sumtk.scoring.rouge.tokens import Text
from sumtk.text.markup import COLOUR_CODE, TAG
from sumtk.text.sentences import seems_several_sentences

_LONGEST_SENTENCE = 50  # words; a longer one in most summaries means that their punctuation is gone
_MASKED_NUMBER = re.compile(r"#(?<![\w#]#)[#.,]{0,30}(?!\S)")  # a pattern that starts with # is found quickly
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())
_DIGIT = re.compile(r"[0-9]")
_LEFTOVER = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{1,6}|#x[\dA-Fa-f]{1,6});|@@(?= )|\[(?:CLS|SEP|PAD)\]")
_WORD = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f])+")  # letters, and accents that are written apart from them
_PIECE = re.compile(r"[A-Za-z]+")


def find_pitfalls(scorer: Scorer, hypotheses: list[Text], references: list[list[Text]], rouge: bool) -> Iterator[str]:
    """Without `rouge`, only those that any measure suffers from. There may then be no references."""
    sides = {"hypotheses": hypotheses}
    if references:
        sides["references"] = [text for row in references for text in row]
    joined = {side: [" ".join(text) for text in texts] for side, texts in sides.items()}
    if rouge:
        yield from _unread_letters(scorer, joined)
        yield from _missing_sentence_ends(scorer, sides)
    if references:
        yield from _masked_digits(joined)
        yield from _unlike_accents(scorer, joined)
    for side, texts in joined.items():
        empty = [number for number, text in enumerate(texts, start=1) if not text.strip()]
        if empty:
            where = f" (the first is number {empty[0]:,})" if len(texts) == len(hypotheses) else ""
            yield f"{len(empty):,} of the {len(texts):,} {side} are empty{where}. They score 0 and stay in the mean."
        yield from _markup(side, texts)
    if scorer.protocol == "duc2004" and (odd := sum(len(row) != 4 for row in references)):
        yield f"DUC scores use four references, and {odd:,} examples have another number. Give one --ref for each."


def _share(pattern: re.Pattern[str], texts: list[str]) -> float:
    return sum(1 for text in texts if pattern.search(text)) / len(texts)


def _markup(side: str, texts: list[str]) -> Iterator[str]:
    # Published test sets hold the odd escape, so it takes a share of those to be worth a warning.
    for pattern, tolerated in ((TAG, 0), (COLOUR_CODE, 0), (_LEFTOVER, 0.05)):
        found = [match[0] for match in map(pattern.search, texts) if match]
        if len(found) > tolerated * len(texts):
            shown = "colour codes" if pattern is COLOUR_CODE else repr(found[0][:40])[1:-1]
            yield (
                f"The {side} hold {shown} or the like in {len(found):,} of {len(texts):,} texts, and it is scored as "
                "text. Remove markup, undo escapes and subwords, and mark sentences with <t> ... </t>."
            )


def _unread_letters(scorer: Scorer, sides: dict[str, list[str]]) -> Iterator[str]:
    if scorer.settings.tokens != "ascii":
        return
    for side, texts in sides.items():
        if (share := share_beyond_ascii(texts)) > 0.1:
            yield (
                f"The {scorer.protocol} protocol reads only a-z and 0-9, and discards {share:.0%} of the letters in "
                f"the {side}. Use --protocol unicode, or --protocol lcsts to score Chinese by character."
            )
            return
    for side, texts in sides.items():
        if broken := _broken_words(texts):
            yield (
                f"The {scorer.protocol} protocol reads only a-z and 0-9, and breaks words of the {side} at their other "
                f"letters, as in '{broken[0][:40]}'. Use --protocol unicode, with the texts' --language."
            )
            return


def share_beyond_ascii(texts: Sequence[str]) -> float:
    """Of all letters, the share that is not from a to z."""
    beyond = sum(each.isalpha() for text in texts if not text.isascii() for each in _NOT_ASCII.findall(text))
    within = sum(len(text.encode("ascii", "ignore").translate(None, _NOT_LETTERS)) for text in texts)
    return beyond / max(beyond + within, 1)


def _broken_words(texts: list[str]) -> list[str]:
    """The words with letters beyond a-z, if there are more than the odd name or `café` of an English text."""
    chunks = [chunk for text in texts if not text.isascii() for chunk in text.split() if not chunk.isascii()]
    broken = [word for chunk in chunks for word in _WORD.findall(chunk) if not word.isascii()]
    if any(len(broken) <= 0.01 * words for words in accumulate(len(text.split()) for text in texts)):
        return []
    split = [word for word in broken if len(_PIECE.findall(word)) > 1]
    return split or (broken if len(set(broken)) > 1 else [])


def _missing_sentence_ends(scorer: Scorer, sides: dict[str, list[Text]]) -> Iterator[str]:
    split = scorer.settings.split_sentences
    cure = "Mark them with <t> ... </t> or line breaks" + ("." if split else ", or pass --split-sentences.")
    for side, texts in sides.items():
        whole = [text[0] for text in texts if len(text) == 1]
        suspects = len([text for text in whole if _seems_several(text, split)])
        if suspects > len(texts) / 3:
            yield (
                f"{suspects:,} of the {len(texts):,} {side} seem to hold several sentences but are scored as one, "
                f"which lowers ROUGE-L. {cure}"
            )
            return


def _seems_several(text: str, was_split: bool) -> bool:
    return len(text.split()) > _LONGEST_SENTENCE or (not was_split and seems_several_sentences(text))


def _unlike_accents(scorer: Scorer, sides: dict[str, list[str]]) -> Iterator[str]:
    """Like the script, all tokens but the unicode ones tell `é` from `e` followed by an accent."""
    if scorer.settings.tokens == "unicode":
        return
    for apart, composed in (("hypotheses", "references"), ("references", "hypotheses")):
        has_apart = not all(unicodedata.is_normalized("NFC", text) for text in sides[apart])
        if has_apart and not all(unicodedata.is_normalized("NFD", text) for text in sides[composed]):
            yield (
                f"The {apart} are not all in Unicode's composed form (NFC), so some of their accented letters cannot "
                f"match those of the {composed}. Convert them, or use --protocol unicode."
            )
            return


def _masked_digits(sides: dict[str, list[str]]) -> Iterator[str]:
    for masked, plain in (("hypotheses", "references"), ("references", "hypotheses")):
        masks = _share(_MASKED_NUMBER, sides[masked])
        if masks > 0.02 and _share(_MASKED_NUMBER, sides[plain]) < masks / 10 and _share(_DIGIT, sides[plain]) > 0.02:
            yield (
                f"The {masked} write digits as # and the {plain} do not, so numbers cannot match. "
                "Score texts that treat digits alike."
            )
