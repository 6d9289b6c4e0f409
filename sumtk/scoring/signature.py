"""The line that says what a score was computed on, and how."""

import hashlib
import json
from collections.abc import Mapping

from sumtk import __version__
from sumtk.scoring.rouge.scorer import Scorer
from sumtk.scoring.rouge.tokens import has_dotless_i
from sumtk.text.sentences import marked_sentences


def hash_references(references: list[list[str]]) -> str:
    """The same for the same sentences, whether tags or line breaks mark them."""
    digest = hashlib.sha256()
    for row in references:
        digest.update(json.dumps([marked_sentences(text) for text in row]).encode("ascii"))
    return digest.hexdigest()[:8]


def sign(scorer: Scorer, references: list[list[str]], digest: str, engine: str, resamples: int) -> str:
    settings = scorer.settings
    limit = f"{settings.byte_limit}b" if settings.byte_limit else f"{settings.word_limit}w"
    turkic = settings.tokens == "unicode" and has_dotless_i(settings.language)
    parts = {
        "protocol": scorer.protocol,
        "report": settings.report,
        "tokens": "unicode-turkic" if turkic else settings.tokens,
        "stem": "wordnet" if settings.wordnet else "yes" if settings.stem else "no",
        "limit": limit if settings.byte_limit or settings.word_limit else "no",
        "split": settings.language if settings.split_sentences else "no",
        "alpha": settings.alpha,
        "refs": count_references(references),
        "multi": settings.multi_ref,
        "count": len(references),
        "hash": digest,
        "resamples": resamples,
        "engine": engine,
        "sumtk": __version__,
    }
    return signature_line(parts)


def sign_test_set(references: list[list[str]], count: int, digest: str, resamples: int) -> str:
    """What is left of the signature where no ROUGE is computed."""
    parts = {"refs": count_references(references), "count": count, "hash": digest, "resamples": resamples}
    return signature_line(parts | {"sumtk": __version__})


def count_references(references: list[list[str]]) -> str:
    fewest = min(map(len, references), default=0)
    most = max(map(len, references), default=0)
    return str(most) if fewest == most else f"{fewest}-{most}"


def signature_line(parts: Mapping[str, object]) -> str:
    return "|".join(f"{name}:{value}" for name, value in parts.items())
