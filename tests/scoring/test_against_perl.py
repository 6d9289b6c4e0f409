"""The native engine beside the real script."""

import os
import random
import re
import shutil
import subprocess
import tempfile

import pytest

from sumtk import SumtkError, score
from sumtk.scoring.rouge.stemmer import irregular_forms

ROOTS = ["a", "by", "say", "hop", "agree", "nation", "control", "rel", "yy", "19", "Top", "technolog", "feed", "siz"]
SUFFIXES = (
    "s ies sses ss eed ed ing y e ll at bl iz ational tional enci anci izer bli alli entli eli ousli ization ation "
    "ator alism iveness fulness ousness aliti iviti biliti logi icate alize iciti ical ative ful ness al ance ence "
    "er ic able ible ant ement ment ent sion tion ion ou ism ate iti ous ive ize t p"
)
ODD = [
    "<unk>",
    "UNK",
    "#.#",
    "well-known",
    "naïve",
    "港口",
    "\u212a",
    "İ",
    "$",
    "--",
    "&amp;",
    "u.s.",
    "a\u2028b",
    "\u00a0",
]
GAPS = [" "] * 12 + ["\n", "\n", "  ", "\t", " \n ", "\n\n", "\r\n", "\f", "\v", ","]
MEASURES = ["rouge1", "rouge2", "rouge3", "rougeL", "rougeW"]


def random_examples(rng, count):
    irregular = sorted(irregular_forms().items())
    suffixes = SUFFIXES.split()
    examples = []
    for _ in range(count):
        roots = rng.sample(ROOTS, 2)
        words = [rng.choice(roots) + "".join(rng.choices(suffixes, k=rng.randint(0, 3))) for _ in range(7)]
        words += [*rng.choice(irregular), *rng.sample(ODD, 2), *roots]

        def text(start, words=words):
            return start + "".join(rng.choice(words) + rng.choice(GAPS) for _ in range(rng.randint(0, 25)))

        # ROUGE-W stops the script at a reference with no token, so each one starts with a word.
        examples.append(
            (text(rng.choice(["", " "])), [text(rng.choice(["a ", " a "])) for _ in range(rng.randint(1, 4))])
        )
    return examples


def random_settings(rng, stem):
    limit = rng.choice([{}, {"byte_limit": rng.randint(3, 90)}, {"word_limit": rng.randint(2, 15)}])
    choices = {"multi_ref": rng.choice(["pooled", "best"]), "alpha": rng.choice([0.5, 0.5, 0.2, 0.0, 1.0])}
    return {"stem": stem, "wordnet": stem and rng.random() < 0.5, **choices, **limit}


def run_script(home, folder, examples, settings, gap):
    """Per-example figures from the script's plain-text reader, with none of sumtk's code in between."""
    with (folder / "list").open("w") as listing:
        for number, (hypothesis, references) in enumerate(examples):
            for index, text in enumerate([hypothesis, *references]):
                (folder / f"{number}.{index}").write_bytes(text.encode())
            print(*(f"{number}.{index}" for index in range(len(references) + 1)), file=listing)
    options = f"-n 3 -w 1.2 -2 {gap.replace('*', '-1')} -U -d -r 3 -p {settings['alpha']}".split()
    options += ["-f", "B" if settings["multi_ref"] == "best" else "A", *["-m"] * settings["stem"]]
    for flag, name in (("-b", "byte_limit"), ("-l", "word_limit")):
        options += [flag, str(settings[name])] if name in settings else []
    data = home / ("data-wordnet" if settings["wordnet"] else "data")
    command = ["perl", home / "ROUGE-1.5.5.pl", "-e", data, *options, "-z", "SPL", "list", "1"]
    output = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.decode()
    lines = re.findall(r"ROUGE-(\S+?)(?:-1\.2)? Eval (\d+)\.1 R:(\S+) P:(\S+) F:(\S+)", output)
    return {(f"rouge{name}", int(number)): tuple(figures) for name, number, *figures in lines}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SUMTK_ROUGE_SEEDS", "16"))))
def test_random_texts_under_random_settings_match_the_script(rouge_home, tmp_path, seed):
    rng = random.Random(seed)
    examples, settings = random_examples(rng, 50), random_settings(rng, stem=seed % 4 > 0)
    gap = rng.choice(["0", "2", "4", "*"])
    measures = [*MEASURES, f"rougeS{gap}", f"rougeSU{gap}"]
    result = score(*zip(*examples, strict=True), "gigaword", measures=measures, resamples=0, warn=False, **settings)
    native = {
        (measure, number): tuple(f"{value / 100:.5f}" for value in (each.recall, each.precision, each.f1))
        for measure in measures
        for number, each in enumerate(result.examples(measure), start=1)
    }
    assert native == run_script(rouge_home, tmp_path, examples, settings, gap)


def assert_engines_agree(home, *texts, **settings):
    native = score(*texts, resamples=130, warn=False, **settings)
    official = score(*texts, resamples=130, warn=False, engine="pyrouge", rouge_home=home, **settings)
    assert official.to_dict()["bootstrap"] == native.to_dict()["bootstrap"]
    for measure in native:
        assert official.examples(measure) == native.examples(measure)
    assert official.signature == native.signature.replace("engine:native", "engine:pyrouge")


@pytest.mark.parametrize(
    "settings",
    [
        {"protocol": "gigaword", "measures": [*MEASURES, "rougeSU*"]},
        {"protocol": "duc2004", "measures": ["rouge2", "rougeS4"]},
        {"protocol": "duc2004", "multi_ref": "mean"},
        {"protocol": "cnndm"},
        {"protocol": "lcsts"},
        {"protocol": "gigaword", "word_limit": 6, "multi_ref": "best", "alpha": 0.2},
    ],
    ids=str,
)
def test_the_engines_agree(rouge_home, settings):
    assert_engines_agree(rouge_home, *zip(*random_examples(random.Random(1), 25), strict=True), **settings)


def test_pyrouge_leaves_nothing_behind_and_needs_only_the_bare_script(rouge_home, tmp_path, monkeypatch):
    copy, home, temporary = tmp_path / "the script", tmp_path / "home", tmp_path / "temporary files"
    shutil.copytree(rouge_home, copy, ignore=shutil.ignore_patterns("*.db"))
    (copy / "ROUGE-1.5.5.pl").chmod(0o644)
    for name, folder in (("HOME", home), ("TMPDIR", temporary)):
        folder.mkdir()
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    result = score(["children <unk> went", ""], ["child UNK go", "<b"], "cnndm", engine="pyrouge", rouge_home=copy)
    assert [each.f1 for each in result.examples("rouge2")] == [100, 0]
    assert [*home.iterdir(), *temporary.iterdir()] == []


def test_a_broken_script_is_reported(rouge_home, tmp_path):
    (tmp_path / "ROUGE-1.5.5.pl").write_text('die "out of order\\n";')
    with pytest.raises(SumtkError, match="failed: out of order"):
        score(["a"], ["a"], engine="pyrouge", rouge_home=tmp_path)


def test_a_missing_script_is_explained(rouge_home, tmp_path, monkeypatch):
    monkeypatch.delenv("SUMTK_ROUGE_HOME")
    for home in (None, tmp_path):
        with pytest.raises(SumtkError, match=r"install_rouge\.sh"):
            score(["a"], ["a"], engine="pyrouge", rouge_home=home)


def test_without_perl_only_pyrouge_stops(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert score(["a b"], ["a c"])["rouge1"].f1 == 50
    with pytest.raises(SumtkError, match="apt-get install perl"):
        score(["a"], ["a"], engine="pyrouge")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stem": False}, "always stems"),
        ({"protocol": "unicode"}, "unicode tokens"),
        ({"protocol": "lcsts", "byte_limit": 9}, "length limit"),
        ({"measures": ["rougeS4", "rougeSU2"]}, "one gap"),
        ({"measures": ["rougeW"]}, "Example 2 has a reference with no words"),
    ],
)
def test_what_pyrouge_cannot_do_is_refused(settings, message):
    with pytest.raises(SumtkError, match=message):
        score(["a", "b"], ["a", "--"], engine="pyrouge", **settings)
