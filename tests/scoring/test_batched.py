"""Counting many pairs at once must give what counting each alone gives."""

import random

import pytest

from sumtk import score
from sumtk.scoring import Scorer
from sumtk.scoring.rouge.tokens import ascii_words

MEASURES = ("rouge1", "rouge2", "rouge4", "rougeL", "rougeSU4")
WORDS = ["a", "b", "c", "boat", "boats", "went", "go", "."]


def text(draw, most_sentences, lengths):
    words = WORDS[: draw.randint(2, len(WORDS))]
    sentences = range(draw.randint(0, most_sentences))
    return "\n".join(" ".join(draw.choices(words, k=draw.choice(lengths))) for _ in sentences)


def assert_same_alone(hypotheses, references, **settings):
    for report in ("precision", "recall"):
        result = score(hypotheses, references, measures=MEASURES, resamples=0, warn=False, report=report, **settings)
        scorer = Scorer(report=report, **settings)
        for measure in MEASURES:
            alone = [100 * scorer.pair(*example, measure) for example in zip(hypotheses, references, strict=True)]
            assert result.headlines(measure) == pytest.approx(alone, abs=1e-8)


@pytest.mark.parametrize("settings", [{}, {"multi_ref": "best", "wordnet": True}, {"word_limit": 9, "stem": False}])
def test_short_texts_over_several_batches(settings):
    draw = random.Random(1)
    hypotheses = [text(draw, 4, range(9)) for _ in range(130)]
    references = [[text(draw, 4, range(9)) for _ in range(draw.randint(1, 3))] for _ in hypotheses]
    assert_same_alone(hypotheses, references, **settings)


def test_texts_on_both_sides_of_what_a_batch_holds():
    draw = random.Random(2)
    hypotheses = [text(draw, 3, [3, 70, 260]) for _ in range(30)]
    references = [text(draw, 2, [33, 63, 64, 65]) for _ in range(20)] + ["a b\nc\n" * 8, "a b\nc\n" * 9] * 5
    assert_same_alone(hypotheses, references)


def test_a_batch_with_no_words():
    assert score(["", "."], ["", ""], warn=False).headline("rougeL") == 0


def test_ascii_words_end_at_every_other_character():
    assert ascii_words("Niño_2's \u212a9\ud800X\x1cy") == ["ni", "o", "2", "s", "9", "x", "y"]
