"""Invented texts with the figures that ROUGE-1.5.5 printed, and under `scores_wordnet` with its irregular forms."""

import getopt
import json
from pathlib import Path

import pytest

from sumtk import score
from sumtk.scoring import Scorer
from sumtk.scoring.rouge.stemmer import irregular_forms, stem

GOLDEN = Path(__file__).parent / "golden"
LETTERS = {"p": "precision", "r": "recall", "f": "f1"}


def cases(name):
    return [json.loads(line) for line in (GOLDEN / name).read_bytes().splitlines()]


def settings_of(options):
    flags = dict(getopt.getopt(options.split(), "amuUc:r:n:w:2:b:l:f:p:")[0])
    return {
        "stem": "-m" in flags,
        "byte_limit": int(flags.get("-b", 0)),
        "word_limit": int(flags.get("-l", 0)),
        "multi_ref": "best" if flags.get("-f") == "B" else "pooled",
        "alpha": float(flags.get("-p", 0.5)),
    }


def figures(hypothesis, references, measures, protocol="gigaword", **settings):
    result = score([hypothesis], [references], protocol, measures=list(measures), resamples=0, warn=False, **settings)
    return {
        measure: {letter: round(getattr(found, name) / 100, 5) for letter, name in LETTERS.items()}
        for measure, found in result.items()
    }


@pytest.mark.parametrize("name", ["cnndm", "duc2004", "edge", "gigaword", "lcsts", "nostem", "options"])
def test_every_case_matches_to_five_decimals(name):
    assert len(cases(f"{name}.jsonl")) >= 20
    for case in cases(f"{name}.jsonl"):
        for key in {"scores", "scores_wordnet"} & set(case):
            settings = settings_of(case["options"]) | {"wordnet": key == "scores_wordnet"}
            assert figures(case["hyp"], case["refs"], case[key], **settings) == case[key], case


@pytest.mark.parametrize(
    ("protocol", "key", "letter"),
    [
        ("gigaword", "scores", "f"),
        ("duc2004", "scores", "r"),
        ("cnndm", "scores_wordnet", "f"),
        ("lcsts", "scores", "f"),
    ],
)
def test_a_protocol_alone_gives_its_papers_settings(protocol, key, letter):
    scorer = Scorer(protocol)
    for case in cases(f"{protocol}.jsonl"):
        texts = case.get("hyp_text", case["hyp"]), case.get("refs_text", case["refs"])
        assert figures(*texts, case[key], protocol) == case[key], case
        for measure in ("rouge1", "rouge2", "rougeL"):
            assert scorer.pair(*texts, measure) == case[key][measure][letter]


def test_bootstrap_averages_and_intervals_are_the_scripts():
    for name, tables in json.loads((GOLDEN / "averages.json").read_text()).items():
        found = cases(name)
        for key, expected in tables.items():
            settings = settings_of(found[0]["options"]) | {"wordnet": key == "scores_wordnet"}
            texts = [case["hyp"] for case in found], [case["refs"] for case in found]
            bootstrap = score(*texts, measures=list(expected), warn=False, **settings).to_dict()["bootstrap"]
            for measure, letters in expected.items():
                for letter, wanted in letters.items():
                    got = bootstrap[measure][LETTERS[letter]]
                    assert {part: round(value / 100, 5) for part, value in got.items()} == wanted


def test_stems_that_set_the_script_apart_from_porter():
    words = "agreement document environmental professional international money dying possibly technology says 1990s"
    assert (
        " ".join(map(stem, words.split())) == "agreem docum environ profess intern monei dy possibl technolog sai 1990"
    )


def test_irregular_forms_are_final():
    assert len(irregular_forms()) == 5593
    assert [stem(word, True) for word in ("best", "comics", "ashes", "was")] == ["well", "comic_strip", "ash", "was"]
