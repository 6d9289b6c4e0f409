import tracemalloc

import pytest

from sumtk.core.caching import cached
from sumtk.scoring import Scorer, score
from sumtk.text.finishing.offers import split_masked
from sumtk.text.pipeline import Pipeline

LETTERS = 20_000
USERS = {
    "words": Pipeline(tokenizer="none").encode,
    "pieces": Pipeline(tokenizer="none", codes="#version: 0.2\nx y\n").encode,
    "stems": lambda word: Scorer().pair(word, "a", "rouge1"),
    "masks": lambda word: split_masked("#" + word),
}


@pytest.mark.parametrize("use", USERS.values(), ids=USERS)
def test_a_huge_word_is_not_kept(use):
    use("warm")
    tracemalloc.start()
    try:
        for letter in "bcdf":
            use(letter * LETTERS)
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert kept < LETTERS


def test_bleu_keeps_no_text():
    test_a_huge_word_is_not_kept(lambda word: score([word], ["a"], measures=["bleu"], resamples=0))


def test_a_cache_remembers_until_it_is_full():
    asked = []
    length = cached(lambda text: asked.append(text[0]) or len(text), longest=1_000_000)
    assert [length(letter * 900_000) for letter in "abaca"] == [900_000] * 5
    assert asked == ["a", "b", "c", "a"]
