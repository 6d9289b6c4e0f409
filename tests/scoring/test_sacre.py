import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

from sumtk import SumtkError, score
from sumtk.scoring import SeedGroup

sacrebleu = pytest.importorskip("sacrebleu")
MEASURES = ("bleu", "chrf")


def texts(count, seed):
    draw = random.Random(seed)
    return [" ".join(draw.choices(["The", "boats", "left,", "port."], k=draw.randint(1, 9))) for _ in range(count)]


def test_figures_and_signatures_are_sacrebleus_with_unequal_numbers_of_references():
    hypotheses = ["", *texts(509, 1)]
    streams = [texts(510, 2), [*texts(100, 3), *[None] * 410]]
    rows = [[text for text in row if text] for row in zip(*streams, strict=True)]
    result = score(hypotheses, rows, measures=MEASURES, resamples=0, warn=False)
    for measure, metric in (("bleu", sacrebleu.BLEU()), ("chrf", sacrebleu.CHRF())):
        assert result[measure].score == metric.corpus_score(hypotheses, streams).score
        assert result.signature_of(measure) == str(metric.get_signature())
    alone = [sacrebleu.sentence_bleu(*example).score for example in zip(hypotheses[:20], rows, strict=False)]
    assert result.headlines("bleu")[:20] == pytest.approx(alone)
    assert pickle.loads(pickle.dumps(result))["bleu"] == result["bleu"]


def test_sentence_tags_are_not_words():
    result = score(["<t> a b c d </t> <t> e </t>"], ["a b c\nd e"], measures=MEASURES)
    assert [result[measure].score for measure in MEASURES] == [100, 100]


@pytest.mark.parametrize("measure", MEASURES)
def test_intervals_and_tests_resample_the_counts(measure):
    references = texts(80, 1)
    poor, good = (score([*references[:n], *texts(80 - n, 2)], references, measures=[measure]) for n in (10, 60))
    low, high = poor.interval(measure)
    assert low < poor.headline(measure) < high < good.interval(measure)[0]
    assert good.p_value(poor, measure) < 0.01
    assert poor.p_value(poor, measure) == 1
    # Two like seeds leave only the examples' variation, which the bootstrap and the jackknife must agree on.
    assert np.ptp(SeedGroup([poor, poor]).interval(measure)) == pytest.approx(high - low, rel=0.15)


def test_each_has_a_column_a_key_and_a_signature(sumtk):
    Path("hyp").write_text("\n".join(texts(20, 1)))
    Path("ref").write_text("\n".join(texts(20, 2)))
    command = ["score", "--hyp", "hyp", "--ref", "ref", *(f"--measure={name}" for name in ("chrf", "rouge2", "bleu"))]
    found = json.loads(sumtk(*command, "--json", "--per-example", "each").out)
    assert found["rouge2"]["f1"] == score(texts(20, 1), texts(20, 2))["rouge2"].f1
    assert set(json.loads(Path("each").read_text().splitlines()[0])["bleu"]) == {"score"}
    for format in ("table", "markdown", "latex"):
        out = sumtk(*command, "--format", format).out
        assert out.index("chrF") < out.index("ROUGE-2") < out.index("BLEU")
        for measure in MEASURES:
            assert f"{found[measure]['score']:.2f}" in out and found[measure]["signature"] in out
            assert "{low:.2f} to {high:.2f}".format(**found["bootstrap"][measure]["score"]) in out


@pytest.mark.parametrize(
    ("hypothesis", "reference", "tokenizer"),
    [("渔船今天离开港口", "渔船今天离开码头", "zh"), ("ふねはみなとをさ", "ふねはみなとにい", "char")],
)
def test_bleu_has_a_tokenizer_that_suits_the_script(hypothesis, reference, tokenizer):
    result = score([hypothesis], [reference], measures=["bleu"])
    assert result["bleu"].score == pytest.approx(100 * (6 / 8 * 5 / 7 * 4 / 6 * 3 / 5) ** 0.25)
    assert f"tok:{tokenizer}" in result.signature_of("bleu")
    assert score([hypothesis], [reference], measures=["bleu"], bleu_tokenizer="13a")["bleu"].score == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"measures": ["bleu"], "stem": False}, "--stem has no effect without a ROUGE measure"),
        ({"measures": ["bleu"], "engine": "pyrouge"}, "--engine has no effect"),
        ({"bleu_tokenizer": "zh"}, "no effect without --measure bleu"),
        ({"measures": ["bleu"], "device": "cpu"}, "--measure bertscore or faithfulness"),
        ({"measures": ["faithfulness"]}, "Give --source"),
        ({"measures": ["faithfulness"], "sources": ["a", "b"]}, "1 hypotheses but 2 sources"),
        ({"measures": ["BLEU"]}, "bleu, chrf, bertscore or faithfulness"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(SumtkError, match=message):
        score(["a"], ["a"], **settings)
