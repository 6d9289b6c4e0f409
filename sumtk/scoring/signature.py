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


def sign(scorer: Scorer | None, references: list[list[str]], count: int, digest: str, **method: object) -> str:
    """Without a `scorer` no ROUGE is computed, and only the test set and the `method` of resampling are left."""
    test_set = {"count": count, "hash": digest, **method}
    if scorer is None:
        return signature_line({"refs": count_references(references), **test_set})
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
    }
    return signature_line(parts | test_set)


def count_references(references: list[list[str]]) -> str:
    fewest = min(map(len, references), default=0)
    most = max(map(len, references), default=0)
    return str(most) if fewest == most else f"{fewest}-{most}"


def signature_line(parts: Mapping[str, object]) -> str:
    return "|".join(f"{name}:{value}" for name, value in {**parts, "sumtk": __version__}.items())
