"""Signs that a score, though computed correctly, is not the one the user is after."""

import re
import unicodedata
from collections.abc import Iterator

from sumtk.scoring.rouge.scorer import Scorer
from sumtk.scoring.rouge.tokens import Text
from sumtk.text.alphabet import is_foreign, is_other_script
from sumtk.text.markup import COLOUR_CODE, TAG
from sumtk.text.sentences import seems_several_sentences

_LONGEST_SENTENCE = 50  # words; a longer one in most summaries means that their punctuation is gone
_MASKED_NUMBER = re.compile(r"#(?<![\w#]#)[#.,]{0,30}(?!\S)")  # a pattern that starts with # is found quickly
_DIGIT = re.compile(r"[0-9]")
_LEFTOVER = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{1,6}|#x[\dA-Fa-f]{1,6});|@@(?= )|\[(?:CLS|SEP|PAD)\]")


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
        lost = sum(map(is_other_script, texts))
        if lost or (side == "references" and is_foreign(texts)):
            harm = f"discards most of {lost:,} of the {len(texts):,}" if lost else "breaks the accented words of the"
            yield (
                f"The {scorer.protocol} protocol reads only a-z and 0-9, and {harm} {side}. "
                "--protocol unicode reads any script."
            )
            return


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
