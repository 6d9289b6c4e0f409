"""The search that a new model stores follows from its corpus. All pairs here are synthetic."""

import json
import random
import shlex
import shutil
from pathlib import Path

import places
import pytest
from runs import SMALL, events

from sumtk.training.search_defaults import ngram_to_block

NAMES = [first + second + third for first in "bcdfg" for second in "aeiou" for third in "klmnprst"]
UNTRAINED = "--max-update", 0, "--valid-summaries", 0
MARKS = START, END = 90, 91


def stored(run="checkpoints"):
    return json.loads(Path(run, "last/model.json").read_text())["search"]


def prepare(sumtk, summarize, *flags, length=8):
    chance = random.Random(1)
    sources = [chance.sample(NAMES, length) for _ in range(60)]
    Path("a.src").write_text("".join(" ".join(source) + "\n" for source in sources))
    Path("a.tgt").write_text("".join(" ".join(summarize(source, chance)) + "\n" for source in sources))
    sumtk("preprocess", "--train", "a", "--valid", "a", "--tokenizer", "none", "--workers", 1, *flags)
    sumtk("binarize")


def headline(source, chance):
    """Three words of the source, and one that it lacks."""
    return [*source[:2], chance.choice([name for name in NAMES if name not in source]), source[5]]


@pytest.mark.parametrize(
    ("usual", "tenth", "size"),
    [
        ([4, 5, 6, 7], [4, 5, 4, 7], 1),
        ([4, 5, 6, 7], [4, 4, 6, 7], 2),  # a doubled token is a part of this language
        ([4, 5, 6, 7], [1, 1, 6, 7], 1),  # two unknown words
        ([4, 5, 4, 7], [4, 5, 4, 5], 2),
        ([START, 4, 5, 9, END, START, 4, 5, 6, 9, END, START, 7, 9, END], [4], 3),
        ([4, 5, 4, 5, 4, 5], [4], 0),
        ([4, 4, 5, 6], [4], 0),
    ],
)
def test_the_shortest_ngram_that_rarely_recurs_is_blocked(usual, tenth, size):
    assert ngram_to_block([usual] * 9 + [tenth], MARKS) == size


def test_headlines_get_their_cures_and_the_log_gives_them_as_flags(sumtk):
    prepare(sumtk, headline, "--min-count", 1)
    log = sumtk("train", *SMALL, *UNTRAINED, "--copy", "--vocab-size", 30).err
    papers = {"beam": 12, "min_len": 4, "max_len": 4}
    cures = {"no_repeat_ngram_size": 1, "unkpen": 10, "extractive_weights": [0.5, 0.5, 0, 0]}
    assert stored() == events("checkpoints", "start")[0]["search"] == papers | cures
    sumtk("train", *SMALL, *UNTRAINED, "--copy", "--vocab-size", 30, "--search-defaults", "paper", "--save-dir", "p")
    assert stored("p") == papers

    flags = shlex.split(log.partition("defaults for generate: ")[2].splitlines()[0])
    by_default = sumtk("generate", "--input", "a.src").out
    assert by_default == sumtk("generate", "p", "--input", "a.src", *flags).out
    assert by_default != sumtk("generate", "p", "--input", "a.src").out
    assert all(len(set(line.split())) == 4 for line in by_default.splitlines()) and "UNK" not in by_default


def test_unk_goes_unpunished_where_it_stands_for_a_word_of_the_source(sumtk):
    prepare(sumtk, headline)
    sumtk("train", *SMALL, *UNTRAINED, "--no-copy")
    assert "unkpen" not in stored()


@pytest.mark.parametrize(
    "summarize",
    [lambda source, chance: source[::-1], lambda source, chance: [name[::-1] for name in source[:4]]],
    ids=["all copied", "none copied"],
)
def test_no_bonus_unless_summaries_copy_in_part(sumtk, summarize):
    prepare(sumtk, summarize, "--min-count", 1)
    sumtk("train", *SMALL, *UNTRAINED, "--copy")
    assert "extractive_weights" not in stored()


@pytest.mark.parametrize(
    ("summarize", "size"),
    [
        (headline, 1),
        (lambda source, chance: [*source[:2], source[3], *source[:2]], 3),
        (lambda source, chance: [source[0]] * 5, 0),
    ],
)
def test_a_papers_ban_is_tightened_kept_or_lifted(sumtk, summarize, size):
    prepare(sumtk, summarize, "--min-count", 1)
    sumtk("train", "--arch", "intra_attention", "--embed-dim", 8, "--hidden-dim", 8, *UNTRAINED)
    assert stored()["no_repeat_ngram_size"] == size and stored()["beam"] == 5


def test_a_run_of_the_release_keeps_its_search_when_resumed(sumtk):
    release = places.STORED / "format-1"
    shutil.copytree(release / "run", "checkpoints")
    before = stored()
    sumtk("train", release / "data-bin", "--resume", "--max-update", 5)
    assert events("checkpoints", "end")[0]["update"] == 5 and stored() == before
    sumtk("train", release / "data-bin", "--init-from", "checkpoints", *UNTRAINED, "--save-dir", "new")
    assert stored("new") != before


@pytest.mark.parametrize(("source", "summary", "shortens"), [(30, 12, True), (30, 4, False), (12, 12, False)])
def test_a_model_of_long_summaries_leaves_a_short_text_alone(sumtk, source, summary, shortens):
    prepare(sumtk, lambda words, chance: words[:summary], length=source)
    sumtk("train", *SMALL, *UNTRAINED)
    Path("short").write_text("bak cel dim\n")
    assert (sumtk("generate", "--input", "short").out == "bak cel dim\n") == shortens
