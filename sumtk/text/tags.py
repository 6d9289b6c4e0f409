"""Part-of-speech and entity tags, from side files or from spaCy.

Both give a tag to every character but the spaces, so that any tokenizer's words can look theirs up.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sumtk.core.errors import SumtkError, import_extra
from sumtk.text.cleaning import clean
from sumtk.text.tokens import SENTENCE_MARKS

KINDS = ("pos", "ner")


def given_tags(text: str, tags: Mapping[str, Sequence[str]], marks: bool) -> dict[str, list[str]]:
    """Spread one tag per word over the characters. Where the text has `marks`, they may have tags or not."""
    words = text.split()
    lengths = [0 if marks and word in SENTENCE_MARKS else len(clean(word)) for word in words]
    unmarked = [length for word, length in zip(words, lengths, strict=True) if not (marks and word in SENTENCE_MARKS)]
    spread = {}
    for kind, values in tags.items():
        if len(values) not in (len(lengths), len(unmarked)):
            raise SumtkError(f"{len(unmarked)} words have {len(values)} {kind} tags. Give one tag for each word.")
        sizes = lengths if len(values) == len(lengths) else unmarked
        spread[kind] = [tag for tag, size in zip(values, sizes, strict=True) for _ in range(size)]
    return spread


@cache
def spacy_model(language: str) -> Any:
    spacy = import_extra("spacy", "spacy", "--tags spacy")
    name = f"{language}_core_{'web' if language in ('en', 'zh') else 'news'}_sm"
    try:
        return spacy.load(name, exclude=["parser", "lemmatizer"])
    except OSError:
        raise SumtkError(f"--tags spacy needs the model {name}: run python -m spacy download {name}.") from None


def spacy_tags(text: str, language: str) -> dict[str, list[str]]:
    spread: dict[str, list[str]] = {kind: [] for kind in KINDS}
    model = spacy_model(language)
    with model.memory_zone():  # or its vocabulary would keep every word that it has seen
        for token in model(text):
            size = len(token.text.replace(" ", ""))
            spread["pos"] += ["_".join((token.tag_ or token.pos_ or "X").split())] * size
            spread["ner"] += [token.ent_type_ or "O"] * size
    return spread
