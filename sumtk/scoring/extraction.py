"""What summaries take from their sources: the lead baseline, and statistics that ROUGE does not show."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from sumtk.scoring.measures import ngrams, ratio
from sumtk.scoring.scorer import Scorer
from sumtk.scoring.sentences import marked_sentences, split_sentences
from sumtk.scoring.tokens import UNKNOWN, UNSPACED, characters, unicode_pattern, unicode_words

NOVEL_ORDERS = (1, 2, 3)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*|(?<![A-Za-z#])#+(?:[.,]#+)*(?![#\d])")
_THOUSANDS = re.compile(r",(?=[\d#]{3}(?![\d#]))")


def lead_baseline(sources: Sequence[str], references: Sequence[Sequence[str]], scorer: Scorer) -> tuple[str, list[str]]:
    """The baseline's name and its summaries: the start of each source, about as long as the references."""
    settings = scorer.settings
    if limit := settings.byte_limit:
        encoded = (_one_line(source).encode("utf-8", "replace") for source in sources)
        return f"lead-{limit}-bytes", [line[:limit].decode("utf-8", "ignore") for line in encoded]
    if limit := settings.word_limit:
        return f"lead-{limit}-words", [" ".join(_one_line(source).split()[:limit]) for source in sources]
    texts = [text for row in references for text in row]
    count = 3 if scorer.protocol == "cnndm" else round(fmean(len(scorer.sentences(text)) for text in texts))
    if count > 1:
        leads = [_source_sentences(source, settings.language)[:count] for source in sources]
        return f"lead-{count}-sentences", [" ".join(f"<t> {each} </t>" for each in lead) for lead in leads]
    count = max(1, round(fmean(len(_word_ends(_one_line(text), scorer)) for text in texts)))
    starts = [line[: max(_word_ends(line, scorer)[:count], default=0)] for line in map(_one_line, sources)]
    return f"lead-{count}-{'characters' if settings.tokens == 'characters' else 'words'}", starts


def describe(summaries: Sequence[str], sources: Sequence[str], scorer: Scorer) -> dict[str, float]:
    """The mean length, and shares in percent. N-grams are of unstemmed words or of characters, pooled over the set."""
    tokens_of = characters if scorer.settings.tokens == "characters" else unicode_words
    totals: Counter[str] = Counter()
    for summary, source in zip(map(_one_line, summaries), map(_one_line, sources), strict=True):
        tokens, source_tokens = tokens_of(summary), tokens_of(source)
        for n in NOVEL_ORDERS:
            own, known = ngrams(tokens, n), set(ngrams(source_tokens, n))
            totals[f"{n}grams"] += len(own)
            totals[f"novel_{n}grams"] += sum(ngram not in known for ngram in own)
        trigrams = ngrams(tokens, 3)
        totals["repeated"] += len(trigrams) - len(set(trigrams))
        totals["length"] += len(_word_ends(summary, scorer))
        totals["unknown"] += len(UNKNOWN.findall(summary))
        totals["unsupported"] += _has_unsupported_number(summary, source)
    return {
        "length": totals["length"] / len(summaries),
        **{f"novel_{n}grams": 100 * ratio(totals[f"novel_{n}grams"], totals[f"{n}grams"]) for n in NOVEL_ORDERS},
        "repeated_trigrams": 100 * ratio(totals["repeated"], totals["3grams"]),
        "unk_rate": 100 * ratio(totals["unknown"], totals["length"]),
        "unsupported_numbers": 100 * totals["unsupported"] / len(summaries),
    }


def _source_sentences(source: str, language: str) -> list[str]:
    # Line breaks in an article part paragraphs, so only tags settle its sentences.
    return marked_sentences(source) if "<t>" in source else split_sentences(source, language)


def _one_line(text: str) -> str:
    return " ".join(marked_sentences(text))


def _word_ends(line: str, scorer: Scorer) -> list[int]:
    """Where each unit of length ends: words as spaces part them, or characters where a script has no spaces."""
    word = r"\S" if scorer.settings.tokens == "characters" else rf"{UNSPACED}\p{{M}}*|[\S--{UNSPACED}]+"
    return [found.end() for found in unicode_pattern(f"{UNKNOWN.pattern}|{word}").finditer(line)]


def _numbers(text: str) -> set[str]:
    return {_THOUSANDS.sub("", number) for number in _NUMBER.findall(unicodedata.normalize("NFKC", text))}


def _has_unsupported_number(summary: str, source: str) -> bool:
    known = _numbers(source)
    shapes = {re.sub(r"\d", "#", number) for number in known}  # all that a masked number can be checked against
    return bool(_numbers(summary) - known - shapes)
