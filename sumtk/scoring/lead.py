"""The lead baseline: the start of each source."""

from collections.abc import Sequence
from statistics import fmean

from sumtk.scoring.rouge.scorer import Scorer
from sumtk.scoring.rouge.tokens import word_ends
from sumtk.text.sentences import marked_sentences, split_sentences, unmarked


def lead_baseline(sources: Sequence[str], references: Sequence[Sequence[str]], scorer: Scorer) -> tuple[str, list[str]]:
    """The baseline's name and its summaries: the start of each source, about as long as the references."""
    settings = scorer.settings
    if limit := settings.byte_limit:
        encoded = (unmarked(source).encode("utf-8", "replace") for source in sources)
        return f"lead-{limit}-bytes", [line[:limit].decode("utf-8", "ignore") for line in encoded]
    if limit := settings.word_limit:
        return f"lead-{limit}-words", [" ".join(unmarked(source).split()[:limit]) for source in sources]
    texts = [text for row in references for text in row]
    count = 3 if scorer.protocol == "cnndm" else round(fmean(len(scorer.sentences(text)) for text in texts))
    if count > 1:
        leads = [_source_sentences(source, settings.language)[:count] for source in sources]
        return f"lead-{count}-sentences", [" ".join(f"<t> {each} </t>" for each in lead) for lead in leads]
    count = max(1, round(fmean(len(word_ends(unmarked(text), settings)) for text in texts)))
    starts = [line[: max(word_ends(line, settings)[:count], default=0)] for line in map(unmarked, sources)]
    return f"lead-{count}-{'characters' if settings.tokens == 'characters' else 'words'}", starts


def _source_sentences(source: str, language: str) -> list[str]:
    # Line breaks in an article part paragraphs, so only tags settle its sentences.
    return marked_sentences(source) if "<t>" in source else split_sentences(source, language)
